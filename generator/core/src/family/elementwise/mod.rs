//! The elementwise family.

mod axes;
mod formula;
pub mod fused;
mod lower;
pub mod ops;

pub use formula::*;
pub(super) use lower::{Functors, lower};
