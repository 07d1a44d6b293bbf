//! The `kernsmith` binary's parts, visible to its tests. Not a public interface.
#![doc(hidden)]

mod failure;
pub mod output;

pub use failure::Failure;
