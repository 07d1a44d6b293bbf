//! Expands a spec into every instance, unit, symbol and dispatch table. A pure function.

mod model;
pub mod rows;

pub use model::*;
