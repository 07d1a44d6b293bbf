//! Lists the operators of a scan, and the dtypes that each takes.

use kernsmith_plan::rows::Row;
use kernsmith_spec::diagnostic::{Diagnostic, example};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::wording;

use crate::common::fold::FoldOp;
use crate::common::own_operator::widened_output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Sum,
    Prod,
    Min,
    Max,
    And,
    Or,
    Xor,
    Logsumexp,
}

impl FoldOp for Op {
    const FAMILY: &str = "scan";
    const NOUN: &str = "scan";
    const USUAL_NAMES: &[(&str, &str)] = &[
        ("add", "sum"),
        ("cumsum", "sum"),
        ("mul", "prod"),
        ("cumprod", "prod"),
        ("cummin", "min"),
        ("cummax", "max"),
        ("logaddexp", "logsumexp"),
        ("logcumsumexp", "logsumexp"),
    ];
    const ALL: &[(&str, Op)] = &[
        ("sum", Op::Sum),
        ("prod", Op::Prod),
        ("min", Op::Min),
        ("max", Op::Max),
        ("and", Op::And),
        ("or", Op::Or),
        ("xor", Op::Xor),
        ("logsumexp", Op::Logsumexp),
    ];

    fn name(self) -> &'static str {
        Op::ALL[self as usize].0
    }

    fn takes(self, dtype: Dtype) -> bool {
        match self {
            Op::Sum | Op::Prod => true,
            Op::Min | Op::Max => !dtype.is_complex(),
            Op::And | Op::Or | Op::Xor => dtype == Dtype::Bool || dtype.is_integer(),
            Op::Logsumexp => dtype.is_float(),
        }
    }

    fn outputs(self, row: &Row, input: Dtype) -> Result<Vec<Dtype>, Diagnostic> {
        let written = widened_output(Self::FAMILY, Self::NOUN, row, input)?;
        if let (Some(out), Some(Dtype::Bool), Op::Sum | Op::Prod) = (row.get("out"), written, self)
        {
            let message = format!("the `{}` of bools is an integer", self.name());
            let remedy =
                wording!("give {}, or use the operation `or` or `and`", example("out: i64"));
            return Err(Diagnostic::error(out.span, message, remedy));
        }
        Ok(written.map_or_else(|| self.default_outputs(input), |output| vec![output]))
    }
}

impl Op {
    /// Returns the output dtype for a caller who names none. Sums and products of bools and of
    /// narrow integers would soon wrap, so they are i64, as in PyTorch.
    pub(super) fn usual_output(self, input: Dtype) -> Dtype {
        let is_narrow = input == Dtype::Bool || input.is_integer() && input.bits() < 32;
        if is_narrow && matches!(self, Op::Sum | Op::Prod) { Dtype::I64 } else { input }
    }

    /// Returns the outputs that a row without an `out` axis builds. An integer keeps its own dtype
    /// among them, for a caller who passes such an output.
    pub(super) fn default_outputs(self, input: Dtype) -> Vec<Dtype> {
        match self.usual_output(input) {
            usual if usual == input || input == Dtype::Bool => vec![usual],
            usual => vec![input, usual],
        }
    }

    /// Returns the operator and the output dtype whose machine code serves this pair.
    pub(super) fn shared(self, output: Dtype) -> (Op, Dtype) {
        match self {
            Op::Min if output == Dtype::Bool => (Op::And, output),
            Op::Max if output == Dtype::Bool => (Op::Or, output),
            Op::Min | Op::Max => (self, output),
            _ if output.class() == Class::Signed => (self, output.unsigned()),
            _ => (self, output),
        }
    }
}
