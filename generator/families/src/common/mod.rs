//! Holds what several families share, since no family may use another.

pub mod correlation;
pub mod fold;
pub mod formula;
pub mod fused;
pub(crate) mod instantiation;
pub(crate) mod launcher;
pub(crate) mod matrix;
pub mod own_operator;
pub(crate) mod problems;
pub mod product;
#[cfg(feature = "check")]
pub mod reference;

/// The geometries of convolution and pooling share this part of a Python module.
pub const PER_AXIS_PYTHON: &str = include_str!("per_axis.py");
