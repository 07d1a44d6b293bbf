//! The elementwise family applies built-in operations and users' expressions, on inputs that
//! broadcast.

mod axes;
#[cfg(feature = "check")]
mod check;
mod lower;
pub mod ops;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

use crate::common::formula::Formula;

#[derive(Debug)]
pub struct Elementwise(pub Formula);

impl Elementwise {
    pub const FAMILY: Family =
        Family { name: "elementwise", known_as: &["pointwise"], lower: lower::lower };
}

impl Computation for Elementwise {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.0.input, self.0.output)
    }
}
