//! The chain family computes two products in a row, where it pays in one kernel.

mod axes;
#[cfg(feature = "check")]
mod check;
mod fused;
mod lower;
mod problems;
mod separate;
mod signature;

use kernsmith_plan::{Computation, Family, Problem};
use kernsmith_spec::dtype::Dtype;

pub use self::fused::Tile;
use self::problems::Sizes;
use crate::common::product::{Activation, Product, outputs};

#[derive(Clone, Debug)]
pub struct Chain {
    /// This product gives the middle, which the second takes.
    pub first: Product,
    pub second: Product,
    /// The middle is the first product times another, which has no activation.
    pub is_gated: bool,
    /// The first product is a convolution with this many spatial axes, or with 0 a GEMM.
    pub rank: usize,
    /// This is `None` for the separate kernels.
    pub tile: Option<Tile>,
}

impl Chain {
    pub const FAMILY: Family = Family { name: "chain", known_as: &["mlp"], lower: lower::lower };

    /// Gives the gated form's other product.
    fn third(&self) -> Option<Product> {
        let linear =
            Product { activation: Activation::None, expression: None, ..self.first.clone() };
        self.is_gated.then_some(linear)
    }
}

impl Computation for Chain {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.first.a, self.second.out)
    }

    fn usual_output(&self) -> Dtype {
        outputs(self.first.a)[0]
    }

    fn note(&self) -> Option<String> {
        let Tile { middle, n, .. } = self.tile?;
        Some(format!(
            "fuses a middle of any width, {middle} columns at a time, with up to {n} output columns; \
             it computes the middle again for each further {n}"
        ))
    }

    fn suits(&self, problem: &Problem) -> bool {
        Sizes::of(problem).rank() == self.rank
    }
}
