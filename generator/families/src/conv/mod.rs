//! The conv family computes convolutions in one to three dimensions, and their gradients.

#[cfg(feature = "check")]
mod check;
mod lower;
mod signature;

use kernsmith_plan::{Computation, Family, Problem};
use kernsmith_spec::dtype::Dtype;

pub use crate::common::correlation::{Convolution, Direction, Geometry};
use crate::common::product::outputs;

impl Convolution {
    pub const FAMILY: Family = Family { name: "conv", known_as: &[], lower: lower::lower };
}

impl Computation for Convolution {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.product.a, self.product.out)
    }

    fn usual_output(&self) -> Dtype {
        outputs(self.product.a)[0]
    }

    fn suits(&self, problem: &Problem) -> bool {
        problem.details::<Geometry>().is_some_and(|geometry| geometry.rank() == self.rank)
    }
}
