//! The gather family: reads or writes the rows of a table, by an index on the device.

#[cfg(feature = "check")]
mod check;
mod lower;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

#[derive(Clone, Copy, Debug)]
pub struct Gather {
    pub dtype: Dtype,
    pub scatters: bool,
}

/// A problem has this many indices. Its shape is the table's.
pub struct IndexCount(pub i64);

impl Gather {
    pub const FAMILY: Family = Family {
        name: "gather",
        known_as: &["embedding", "index_select", "take"],
        lower: lower::lower,
    };
}

impl Computation for Gather {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.dtype, self.dtype)
    }
}
