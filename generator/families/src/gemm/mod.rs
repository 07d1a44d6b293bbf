//! The gemm family computes products of matrices, or of batches of them.

#[cfg(feature = "check")]
mod check;
mod lower;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

pub use crate::common::product::matrices::Gemm;
use crate::common::product::outputs;

impl Gemm {
    pub const FAMILY: Family =
        Family { name: "gemm", known_as: &["matmul", "linear"], lower: lower::lower };
}

impl Computation for Gemm {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.product.a, self.product.out)
    }

    fn usual_output(&self) -> Dtype {
        outputs(self.product.a)[0]
    }
}
