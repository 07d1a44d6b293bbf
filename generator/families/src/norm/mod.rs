//! The norm family: softmax and the norms, along the last axis.

#[cfg(feature = "check")]
mod check;
mod lower;

use kernsmith_plan::{Computation, Family};
use kernsmith_spec::dtype::Dtype;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Softmax,
    LogSoftmax,
    LayerNorm,
    RmsNorm,
}

impl Op {
    const ALL: [(&str, Op); 4] = [
        ("softmax", Op::Softmax),
        ("log_softmax", Op::LogSoftmax),
        ("layer_norm", Op::LayerNorm),
        ("rms_norm", Op::RmsNorm),
    ];

    fn name(self) -> &'static str {
        Op::ALL[self as usize].0
    }

    fn is_softmax(self) -> bool {
        matches!(self, Op::Softmax | Op::LogSoftmax)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub op: Op,
    pub input: Dtype,
    pub output: Dtype,
}

impl Norm {
    pub const FAMILY: Family = Family {
        name: "norm",
        known_as: &["softmax", "log_softmax", "layer_norm", "layernorm", "rms_norm", "rmsnorm"],
        lower: lower::lower,
    };
}

impl Computation for Norm {
    fn dtypes(&self) -> (Dtype, Dtype) {
        (self.input, self.output)
    }
}
