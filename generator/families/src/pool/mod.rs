//! The pool family: the maximum or the average of a window that slides over channels-last images.

#[cfg(feature = "check")]
mod check;
mod geometry;
mod lower;

use kernsmith_plan::{Computation, Family, Problem};
use kernsmith_spec::dtype::Dtype;

use self::geometry::Geometry;

#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub is_average: bool,
    pub dtype: Dtype,
}

impl Pool {
    pub const FAMILY: Family =
        Family { name: "pool", known_as: &["max_pool", "avg_pool"], lower: lower::lower };
}

impl Computation for Pool {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.dtype, self.dtype)
    }

    fn suits(&self, problem: &Problem) -> bool {
        !self.is_average || Geometry::of(problem).motions.iter().all(|it| it.dilation == 1)
    }
}
