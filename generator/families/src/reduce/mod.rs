//! The reduce family: sums, extremes and other results over any set of a tensor's axes.

#[cfg(feature = "check")]
mod check;
mod lower;
mod ops;
mod problems;

use kernsmith_plan::{Computation, Family, Problem};
use kernsmith_spec::dtype::Dtype;

pub use self::ops::Op;
use self::problems::ReducedAxes;
use crate::common::fold::{Fold, Operator};

pub type Reduction = Fold<Op>;

impl Reduction {
    pub const FAMILY: Family =
        Family { name: "reduce", known_as: &["sum", "argmax"], lower: lower::lower };
}

impl Computation for Reduction {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.input, self.output)
    }

    fn usual_output(&self) -> Dtype {
        match self.operator {
            Operator::BuiltIn(op) => op.default_outputs(self.input)[0],
            Operator::Own(_) => self.input,
        }
    }

    fn suits(&self, problem: &Problem) -> bool {
        let axes = problem.details::<ReducedAxes>();
        let is_reduced = |axis: &usize| axes.is_none_or(|axes| axes.0.contains(axis));
        let is_empty = (0..problem.shape.len()).filter(is_reduced).any(|it| problem.shape[it] == 0);
        !(is_empty && self.op().is_some_and(Op::needs_elements))
    }
}
