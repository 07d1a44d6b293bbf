//! The operations of a reduction, the dtypes that each takes and gives, and the C++ for each.

use kernsmith_plan::rows::Row;
use kernsmith_spec::diagnostic::Diagnostic;
use kernsmith_spec::dtype::Dtype::{self, *};

use crate::common::fold::FoldOp;
use crate::common::matrix::arithmetic_dtype;
use crate::common::own_operator::{widens, written_output};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Sum,
    Prod,
    Min,
    Max,
    Mean,
    Var,
    Argmin,
    Argmax,
    Any,
    All,
    Logsumexp,
}

/// An operator of templates/kernels/reduce/ops.cuh.
pub struct Functor {
    pub cpp: String,
    /// The operator computes in this dtype.
    pub value: Dtype,
    pub state_bytes: u8,
}

fn is_whole(dtype: Dtype) -> bool {
    dtype == Bool || dtype.is_integer()
}

impl FoldOp for Op {
    const FAMILY: &str = "reduce";
    const NOUN: &str = "reduction";
    const USUAL_NAMES: &[(&str, &str)] = &[
        ("add", "sum"),
        ("mul", "prod"),
        ("product", "prod"),
        ("amin", "min"),
        ("amax", "max"),
        ("average", "mean"),
        ("variance", "var"),
        ("or", "any"),
        ("and", "all"),
    ];
    const ALL: &[(&str, Op)] = &[
        ("sum", Op::Sum),
        ("prod", Op::Prod),
        ("min", Op::Min),
        ("max", Op::Max),
        ("mean", Op::Mean),
        ("var", Op::Var),
        ("argmin", Op::Argmin),
        ("argmax", Op::Argmax),
        ("any", Op::Any),
        ("all", Op::All),
        ("logsumexp", Op::Logsumexp),
    ];

    fn name(self) -> &'static str {
        Op::ALL[self as usize].0
    }

    fn takes(self, dtype: Dtype) -> bool {
        match self {
            Op::Sum | Op::Prod | Op::Mean => true,
            Op::Logsumexp => dtype.is_float(),
            _ => !dtype.is_complex(),
        }
    }

    fn outputs(self, row: &Row, input: Dtype) -> Result<Vec<Dtype>, Diagnostic> {
        let refusal = |output| format!("the `{}` of {input} cannot be {output}", self.name());
        let written =
            written_output(Self::FAMILY, row, |output| self.gives(input, output), refusal)?;
        Ok(written.map_or_else(|| self.default_outputs(input), |output| vec![output]))
    }
}

impl Op {
    pub fn gives_position(self) -> bool {
        matches!(self, Op::Argmin | Op::Argmax)
    }

    /// These have no identity, and so no result for an empty axis.
    pub fn needs_elements(self) -> bool {
        matches!(self, Op::Min | Op::Max) || self.gives_position()
    }

    pub fn gives(self, input: Dtype, output: Dtype) -> bool {
        match self {
            Op::Argmin | Op::Argmax => output == I64,
            Op::Any | Op::All => output == Bool,
            Op::Sum | Op::Prod if output == Bool => false,
            Op::Mean | Op::Var if is_whole(input) => matches!(output, F32 | F64),
            _ => widens(input, output),
        }
    }

    /// A row without an `out` axis builds these, which share one instance. The first is the default.
    /// A sum or a product of integers would soon wrap in their own dtype, so it is i64, as in PyTorch.
    pub fn default_outputs(self, input: Dtype) -> Vec<Dtype> {
        let mut outputs = match self {
            Op::Argmin | Op::Argmax => vec![I64],
            Op::Any | Op::All => vec![Bool],
            Op::Sum | Op::Prod if input == Bool => vec![I64],
            Op::Sum | Op::Prod if input.is_integer() && input.bits() < 64 => vec![I64, input],
            // An f32 holds every integer of up to 16 bits.
            Op::Mean | Op::Var if is_whole(input) => {
                vec![if input.bits() <= 16 { F32 } else { F64 }]
            }
            _ => vec![input, arithmetic_dtype(input)],
        };
        outputs.dedup();
        outputs
    }

    pub fn functor(self, input: Dtype, output: Dtype) -> Functor {
        let value = match self {
            // The low bits of a sum or a product do not depend on the width or the sign.
            Op::Sum | Op::Prod if output.is_integer() => U64,
            Op::Argmin | Op::Argmax => arithmetic_dtype(input),
            _ => arithmetic_dtype(output),
        };
        let (name, bytes) = (value.cpp(), value.bits() / 8);
        let (cpp, state_bytes) = match self {
            Op::Mean => (format!("Mean<{name}>"), bytes),
            Op::Var => (format!("Var<{name}>"), 3 * bytes),
            Op::Logsumexp => (format!("Logsumexp<{name}>"), 2 * bytes),
            Op::Argmin | Op::Argmax => (format!("{self:?}<{name}>"), 16),
            Op::Any => (format!("Fold<ks::scanning::Or<{name}>>"), bytes),
            Op::All => (format!("Fold<ks::scanning::And<{name}>>"), bytes),
            _ => (format!("Fold<ks::scanning::{self:?}<{name}>>"), bytes),
        };
        Functor { cpp, value, state_bytes }
    }
}
