//! Reads the rows of a family that folds elements with an operator, as scans and reductions do.

use kernsmith_plan::Param;
use kernsmith_plan::lowering::Lowering;
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;

use super::launcher::named_param;
use super::matrix::{self, Rules};
use super::own_operator::{OwnKeys, OwnOperator};

/// A family implements this for the enum of its built-in operations.
pub trait FoldOp: Copy + 'static {
    const FAMILY: &str;
    /// Messages call a kernel of the family this.
    const NOUN: &str;
    const ALL: &[(&str, Self)];
    /// This pairs other libraries' names for the operations with ours, for suggestions.
    const USUAL_NAMES: &[(&str, &str)];

    fn name(self) -> &'static str;
    fn takes(self, dtype: Dtype) -> bool;
    /// Gives the outputs that a row builds: its `out`, or else the operation's defaults.
    fn outputs(self, row: &Row, input: Dtype) -> Result<Vec<Dtype>, Diagnostic>;
}

#[derive(Clone, Debug)]
pub enum Operator<Op> {
    BuiltIn(Op),
    Own(Box<OwnOperator>),
}

/// What one route computes. Each input is converted to the output's dtype before it is combined.
#[derive(Clone, Debug)]
pub struct Fold<Op> {
    pub operator: Operator<Op>,
    pub input: Dtype,
    pub output: Dtype,
}

impl<Op: Copy> Fold<Op> {
    pub fn op(&self) -> Option<Op> {
        if let Operator::BuiltIn(op) = self.operator { Some(op) } else { None }
    }
}

pub struct Folds<'r, Op> {
    /// A kernel with a user's own operator has none, and any other has `op`.
    pub params: Vec<Param>,
    /// A row appears once for each of its outputs.
    pub rows: Vec<(&'r Row, Fold<Op>)>,
}

pub fn read<'r, Op: FoldOp>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Folds<'r, Op>> {
    let is_own = kernel.inputs.is_some() || kernel.expr.is_some();
    check_matrix::<Op>(kernel, is_own, diagnostics);
    if is_own {
        let keys = OwnKeys::of(kernel, Op::NOUN, diagnostics)?;
        let fold = |row: &'r Row| {
            let (own, input, output) = keys.check(Op::FAMILY, row, rows, diagnostics)?;
            Some((row, Fold { operator: Operator::Own(own.into()), input, output }))
        };
        return Some(Folds {
            params: Vec::new(),
            rows: rows.kept.iter().filter_map(fold).collect(),
        });
    }
    matrix::refuse_keys(kernel, &["identity"], "a built-in `op`", diagnostics);
    let mut folds = Vec::new();
    for row in &rows.kept {
        folds.extend(built_in(row, diagnostics).into_iter().flatten().map(|fold| (row, fold)));
    }
    let names: Vec<_> = Op::ALL.iter().map(|(name, _)| *name).collect();
    let op = named_param(lowering, kernel, "op", &names, diagnostics);
    Some(Folds { params: vec![op], rows: folds })
}

fn check_matrix<Op: FoldOp>(kernel: &Kernel, is_own: bool, diagnostics: &mut Diagnostics) {
    let (needed, example): (&[_], _) = match is_own {
        true => (&["dtype"], "{dtype: [i32, f32]}"),
        false => (&["op", "dtype"], "{op: [sum, max], dtype: [i32, f32]}"),
    };
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "op" => operation::<Op>(value).map(drop),
        "out" => matrix::output_dtype(Op::FAMILY, value, matrix::has_arithmetic).map(drop),
        _ => matrix::dtype(Op::FAMILY, value).map(drop),
    };
    let rules = Rules {
        needed,
        optional: &["out"],
        arguments: &["axis", "axes"],
        example,
        has_expressions: true,
        check,
    };
    matrix::check(kernel, &rules, diagnostics);
}

fn operation<Op: FoldOp>(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation(Op::FAMILY, value, Op::ALL, Op::USUAL_NAMES)
}

fn built_in<Op: FoldOp>(row: &Row, diagnostics: &mut Diagnostics) -> Option<Vec<Fold<Op>>> {
    let op = row.get("op").and_then(|value| diagnostics.take(operation::<Op>(value)));
    let input = diagnostics.take(matrix::dtype(Op::FAMILY, row.get("dtype")?))?;
    let op = op?;
    diagnostics.take(matrix::check_pair(op.name(), |dtype| op.takes(dtype), input, row))?;
    let fold = |output| Fold { operator: Operator::BuiltIn(op), input, output };
    Some(diagnostics.take(op.outputs(row, input))?.into_iter().map(fold).collect())
}
