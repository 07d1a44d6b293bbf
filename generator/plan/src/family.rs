//! What the planner knows of a built-in family. The families themselves are in a later crate.

use std::any::Any;
use std::fmt::Debug;

use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::dtype::Dtype;

use crate::Problem;
use crate::lowering::{Lowered, Lowering};
use crate::rows::Rows;

pub struct Family {
    /// The value of a kernel's `family` key.
    pub name: &'static str,
    /// Gives a kernel's entry point, and the code for each of its rows. `None` follows an error.
    pub lower:
        for<'r> fn(&mut Lowering, &Kernel, &'r Rows, &mut Diagnostics) -> Option<Lowered<'r>>,
}

/// What one route of a family computes. Each family has a type for it, which its host reference reads.
pub trait Computation: Any + Debug + Send + Sync {
    /// The dtype of the inputs, and that of the output.
    fn dtypes(&self) -> (Dtype, Dtype);

    /// The output dtype that a caller who names none would expect for these inputs.
    fn usual_output(&self) -> Dtype {
        self.dtypes().0
    }

    /// Whether the route can run this one of its kernel's problems.
    fn suits(&self, _problem: &Problem) -> bool {
        true
    }
}
