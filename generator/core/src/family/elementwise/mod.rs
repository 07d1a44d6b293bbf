//! The elementwise family.

mod axes;
mod formula;
mod lower;
pub mod ops;

pub use formula::*;
pub(super) use lower::{Functors, lower};
