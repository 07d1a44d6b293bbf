//! The compact family keeps the items that pass a test, in their order.

#[cfg(feature = "check")]
mod check;
mod lower;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

#[derive(Debug)]
pub struct Compaction {
    pub op: Op,
    pub dtype: Dtype,
}

impl Compaction {
    pub const FAMILY: Family =
        Family { name: "compact", known_as: &["nonzero", "argwhere"], lower: lower::lower };
}

impl Computation for Compaction {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.dtype, self.op.output(self.dtype))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Argwhere,
    Select,
    Count,
    Valid,
}

impl Op {
    pub const ALL: [(&str, Op); 4] = [
        ("argwhere", Op::Argwhere),
        ("select", Op::Select),
        ("count", Op::Count),
        ("valid", Op::Valid),
    ];

    pub fn name(self) -> &'static str {
        Op::ALL[self as usize].0
    }

    pub fn output(self, input: Dtype) -> Dtype {
        if matches!(self, Op::Select | Op::Valid) { input } else { Dtype::I64 }
    }

    fn takes(self, dtype: Dtype) -> bool {
        self != Op::Valid || dtype.is_integer() || dtype.is_float()
    }
}
