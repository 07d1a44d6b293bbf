//! Explains the size of CUDA binaries. It needs neither a spec nor a toolkit.
//!
//! Everything here serves `kernsmith audit`, and changes without notice.
//!
//! `kernsmith-binary` finds the device code in files and looks inside it. The analyses here turn
//! that into the parts of a `report`.

#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod estimate;
#[doc(hidden)]
pub mod group;
mod manifest;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod summary;
#[doc(hidden)]
pub mod tree;
#[doc(hidden)]
pub mod waste;
#[doc(hidden)]
pub mod what_if;
mod wording;
