//! Runs built libraries on a GPU: `verify`, `bench` and `tune`. It names no family.
//!
//! This crate serves the `kernsmith` command, and changes without notice.

pub mod bench;
mod compare;
mod cuda;
mod median;
mod random_data;
mod slots;
mod stopwatch;
pub mod supervise;
mod template;
pub mod tune;
pub mod verify;

pub use cuda::Gpu;
pub use template::Templates;
