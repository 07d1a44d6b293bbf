//! Explains the size of CUDA binaries, and writes smaller copies. It needs neither a spec nor a toolkit.
//!
//! Everything here serves `kernsmith audit` and `kernsmith slim`, and changes without notice.
//!
//! `kernsmith-binary` finds the device code in files and looks inside it. The analyses here turn
//! that into the parts of a `report`.

#![doc(hidden)]

pub mod budget;
pub mod diff;
mod driver_choice;
pub mod estimate;
pub mod group;
mod manifest;
pub mod names;
pub mod report;
pub mod slim;
pub mod summary;
pub mod tree;
pub mod usage;
pub mod waste;
pub mod what_if;
mod wording;
