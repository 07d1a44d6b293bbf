//! Expands a spec into every instance, unit, symbol and dispatch table. A pure function.

mod cuts;
pub(crate) mod declarations;
mod entries;
mod exports;
mod fates;
mod includes;
mod instances;
mod joins;
pub(crate) mod lowering;
mod model;
pub mod names;
mod narrow;
mod planner;
pub mod rows;
mod signature;
mod template;
pub mod text;
mod units;

pub use fates::{Fate, Outcome};
pub use model::*;
pub use planner::plan;
pub use signature::*;
