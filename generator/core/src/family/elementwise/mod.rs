//! The elementwise family.

mod formula;

pub use formula::*;
