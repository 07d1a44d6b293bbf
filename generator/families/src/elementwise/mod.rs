//! The elementwise family applies built-in operations and users' expressions, on inputs that
//! broadcast.

mod axes;
#[cfg(feature = "check")]
mod check;
mod interface;
mod lower;
mod operands;
pub mod ops;

use kernsmith_plan::{Computation, Family, Problem};
use kernsmith_spec::dtype::Dtype;

use crate::common::formula::Formula;

#[derive(Debug)]
pub struct Elementwise {
    pub formula: Formula,
    /// For each input, this has the number of the dispatch key that its dtype sets, if there is one.
    pub input_keys: Vec<Option<usize>>,
}

impl Elementwise {
    pub const FAMILY: Family =
        Family { name: "elementwise", known_as: &["pointwise"], lower: lower::lower };
}

impl Computation for Elementwise {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.formula.inputs[0], self.formula.outputs[0])
    }

    fn suits(&self, problem: &Problem) -> bool {
        problem.shape.len() >= self.formula.least_rank()
    }
}
