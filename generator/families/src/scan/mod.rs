//! The scan family computes running sums, products and other folds along one axis.

#[cfg(feature = "check")]
mod check;
mod lower;
mod ops;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

pub use self::ops::Op;
use crate::common::fold::{Fold, Operator};

pub type Scan = Fold<Op>;

impl Scan {
    pub const FAMILY: Family = Family { name: "scan", known_as: &["cumsum"], lower: lower::lower };
}

impl Computation for Scan {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.input, self.output)
    }

    fn usual_output(&self) -> Dtype {
        match self.operator {
            Operator::BuiltIn(op) => op.usual_output(self.input),
            Operator::Own(_) => self.input,
        }
    }
}
