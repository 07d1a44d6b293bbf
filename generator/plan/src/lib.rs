//! Expands a spec into every instance, unit, symbol and dispatch table. Planning is a pure function.
//!
//! This crate serves the `kernsmith` crate, macros and command, and changes without notice.

pub mod declarations;
mod entries;
mod explain;
mod exported;
mod exports;
mod family;
mod handwritten;
mod includes;
mod instances;
mod listings;
pub mod lowering;
mod model;
mod modules;
pub mod names;
mod narrow;
mod planner;
pub mod rows;
mod signature;
mod template;
pub mod text;
mod unit_merging;
mod unit_splitting;
mod units;

pub use explain::{Outcome, RowOutcome};
pub use exported::{Exported, Stub};
pub use family::{Computation, Family};
pub use handwritten::*;
pub use model::*;
pub use modules::{Module, ModuleKernel};
pub use planner::{Planned, plan};
pub use signature::*;
