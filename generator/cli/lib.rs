//! Exposes the `kernsmith` binary's parts to its tests. This is not a public interface.
#![doc(hidden)]

pub mod args;
pub mod audit;
pub mod bench;
pub mod build;
pub mod cache;
mod cargo_package;
pub mod cmake;
pub mod compile;
pub mod completions;
mod depfile;
mod failure;
pub mod generate;
pub mod init;
pub mod output;
pub mod plan;
pub mod record;
mod session;
mod sizes;
pub mod slim;
mod spec_file;
pub mod toolchain;
mod trim;
pub mod tune;
pub mod verify;

pub use failure::Failure;
