//! Expands a spec into every instance, unit, symbol and dispatch table. Planning is a pure function.
//!
//! This crate serves the `kernsmith` crate, macros and command, and changes without notice.

mod cuts;
pub mod declarations;
mod entries;
mod exports;
mod family;
mod fates;
mod includes;
mod instances;
mod joins;
pub mod lowering;
mod model;
pub mod names;
mod narrow;
mod planner;
pub mod rows;
mod signature;
mod template;
pub mod text;
mod units;

pub use family::{Computation, Family};
pub use fates::{Fate, Outcome};
pub use model::*;
pub use planner::{Planned, plan};
pub use signature::*;
