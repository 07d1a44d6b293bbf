//! Explains the size of CUDA binaries. It needs neither a spec nor a toolkit.
//!
//! Everything here serves `kernsmith audit`, and changes without notice.
//!
//! `inventory` finds the device code in files, `scan` looks inside it, and the analyses turn that
//! into the parts of a `report`.

#[doc(hidden)]
pub mod blob;
mod cubin;
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod estimate;
#[doc(hidden)]
pub mod group;
#[doc(hidden)]
pub mod inventory;
#[doc(hidden)]
pub mod layout;
#[doc(hidden)]
pub mod limits;
mod manifest;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod names;
mod ptx;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod scan;
mod source_name;
#[doc(hidden)]
pub mod summary;
#[doc(hidden)]
pub mod tree;
#[doc(hidden)]
pub mod waste;
#[doc(hidden)]
pub mod what_if;
mod wording;
