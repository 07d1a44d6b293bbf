//! Reads and writes CUDA binaries: ELF and PE files, fat binaries, cubins, PTX, archives and packages.
//!
//! A build needs only `compiled`. With the feature `files`, `inventory` finds the device code in
//! any file, `scan` looks inside it, and `rewrite` writes copies with less of it.
//!
//! This crate serves the `kernsmith` crate and command, and changes without notice.

pub mod compiled;
pub mod fatbin;

#[cfg(feature = "files")]
pub mod blob;
#[cfg(feature = "files")]
pub mod cubin;
#[cfg(feature = "files")]
pub mod error;
#[cfg(feature = "files")]
pub mod inventory;
#[cfg(feature = "files")]
pub mod layout;
#[cfg(feature = "files")]
pub mod limits;
#[cfg(feature = "files")]
pub mod model;
#[cfg(feature = "files")]
pub mod ptx;
#[cfg(feature = "files")]
pub mod rewrite;
#[cfg(feature = "files")]
pub mod scan;
#[cfg(feature = "files")]
mod source_name;
