//! Expands a spec into every instance, unit, symbol and dispatch table. A pure function.

mod entries;
mod instances;
mod model;
pub mod names;
mod planner;
pub mod rows;
mod signature;
mod units;

pub use model::*;
pub use planner::plan;
pub use signature::*;
