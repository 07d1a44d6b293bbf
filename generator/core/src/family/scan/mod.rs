//! The scan family.

mod lower;
mod ops;

pub(super) use lower::lower;
pub use ops::{Op, Operator, Scan};
