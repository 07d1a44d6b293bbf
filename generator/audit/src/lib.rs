//! Explains the size of CUDA binaries. It needs neither a spec nor a toolkit.
//!
//! Everything here serves `kernsmith audit`, and changes without notice.
//!
//! `kernsmith-binary` finds the device code in files and looks inside it. The analyses here turn
//! that into the parts of a `report`.

#![doc(hidden)]

pub mod budget;
pub mod diff;
pub mod estimate;
pub mod group;
mod manifest;
pub mod names;
pub mod report;
pub mod summary;
pub mod tree;
pub mod waste;
pub mod what_if;
mod wording;
