//! The reduce family: sums, extremes and other results over any set of a tensor's axes.

#[cfg(feature = "check")]
mod check;
mod lower;
mod ops;
mod problems;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

pub use self::ops::{Op, Operator};

/// What one route computes.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub operator: Operator,
    pub input: Dtype,
    pub output: Dtype,
}

impl Reduction {
    pub const FAMILY: Family = Family { name: "reduce", lower: lower::lower };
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
}
