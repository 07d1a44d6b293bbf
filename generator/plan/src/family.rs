//! Defines what the planner knows of a built-in family. The families themselves are in a later
//! crate.

use std::any::Any;
use std::fmt::Debug;

use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::dtype::Dtype;

use crate::Problem;
use crate::lowering::{Lowered, Lowering};
use crate::rows::Rows;

pub struct Family {
    /// A kernel's `family` key has this value.
    pub name: &'static str,
    /// Other libraries have these names for what the family does. They only serve to suggest it.
    pub known_as: &'static [&'static str],
    /// This function gives a kernel's entry point, and the code for each of its rows. It returns
    /// `None` after reporting an error.
    pub lower:
        for<'r> fn(&mut Lowering, &Kernel, &'r Rows, &mut Diagnostics) -> Option<Lowered<'r>>,
}

/// Says what one route of a family computes. Each family has a type for it, which its host
/// reference reads.
pub trait Computation: Any + Debug + Send + Sync {
    /// Returns the dtype of the inputs, and that of the output. Where there are several of either,
    /// it is the first one's.
    fn dtypes(&self) -> (Dtype, Dtype);

    /// Returns the output dtype that a caller who names none would expect for these inputs.
    fn usual_output(&self) -> Dtype {
        self.dtypes().0
    }

    /// Says what `plan` should tell of the route's instance, beyond its name.
    fn note(&self) -> Option<String> {
        None
    }

    /// Returns whether the route can run one of its kernel's problems.
    fn suits(&self, _problem: &Problem) -> bool {
        true
    }
}
