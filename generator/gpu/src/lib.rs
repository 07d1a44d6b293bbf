//! Runs built libraries on a GPU: `verify`, `bench` and `tune`. It names no family.
//!
//! This crate serves the `kernsmith` command, and changes without notice.

pub mod bench;
mod cuda;
mod median;
mod stopwatch;
pub mod tune;
pub mod verify;

pub use cuda::Gpu;
