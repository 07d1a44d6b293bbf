//! Lowers an elementwise kernel to an instantiation for each row.

use heck::ToSnakeCase;
use kernsmith_plan::lowering::{Instantiation, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{KeyValue, Problem, names};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, example};
use kernsmith_spec::expr::{Expr, Kind};
use kernsmith_spec::{Kernel, wording};

use super::interface::{Combination, interface};
use super::operands::{FILL_FROM_COORDINATES, Operand, Operands};
use super::ops::{Implementation, Op};
use super::{Elementwise, axes};
use crate::common::formula::{Formula, Function, Term};
use crate::common::{fused, instantiation, launcher, matrix, problems};

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let problems = problems::shapes(kernel, "an elementwise", &["shape", "n"], diagnostics);
    let is_fused = kernel.expr.is_some() || kernel.inputs.is_some() || kernel.outputs.is_some();
    axes::check_matrix(kernel, is_fused, diagnostics);
    let mut lowered = if is_fused {
        lower_fused(lowering, kernel, rows, &problems, diagnostics)?
    } else {
        lower_ops(lowering, kernel, rows, diagnostics)
    };
    lowered.interface.as_mut()?.problems = problems;
    Some(lowered)
}

fn lower_ops<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Lowered<'r> {
    let (library, operands) = (&lowering.spec.name.value, Operands::of_built_in(kernel));
    let lower_row = |row: &'r Row| {
        let op = row.get("op").and_then(|value| diagnostics.take(axes::op(value)));
        let dtype = diagnostics.take(axes::dtype(row.get("dtype")?))?;
        let op = op?;
        diagnostics.take(matrix::check_pair(op.name, |dtype| op.takes(dtype), dtype, row))?;
        let Implementation { functor, dtype: shared, uses } = op.implementation(dtype);
        let formula = op.formula(dtype);
        let mut instantiation = instantiate(
            &format!("ks::op::{functor}<{}>", shared.cpp()),
            format!("{}_{shared}", functor.to_snake_case()),
            &op.formula(shared),
        );
        instantiation.headers.push("elementwise/ops.cuh");
        let keys = vec![names::name_key(library, "op", op.name), names::dtype_key(dtype)];
        Some(lowered_row(row, keys, instantiation, &operands, formula, &uses))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    let names: Vec<&str> = Op::all().map(|op| op.name).collect();
    let op = launcher::named_param(lowering, kernel, "op", &names, diagnostics);
    let interface = interface(kernel, rows, Some(op), &operands, Vec::new());
    Lowered { interface: Some(interface), lowered_rows }
}

fn lower_fused<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    problems: &[Problem],
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let (Some(inputs), Some(expr)) = (&kernel.inputs, &kernel.expr) else {
        if !kernel.damaged {
            let (has, lacks) = match (&kernel.expr, &kernel.inputs) {
                (Some(_), _) => ("expr", "inputs"),
                (_, Some(_)) => ("inputs", "expr"),
                _ => ("outputs", "expr"),
            };
            let message = format!("`{}` has `{has}` but no `{lacks}`", kernel.name.value);
            let mut remedy = wording!(
                "give both, as in {} and {}",
                example("inputs: [a, b]"),
                example("expr: a * b + 1")
            );
            let is_index =
                |part: &Expr| matches!(&part.kind, Kind::Call(name, _) if name.value == "index");
            if kernel.expr.iter().any(|expr| expr.descendants().any(is_index)) {
                remedy += &format!("; {FILL_FROM_COORDINATES}");
            }
            diagnostics.push(Diagnostic::error(kernel.name.span, message, remedy));
        }
        return None;
    };
    // A damaged kernel may have lost the axis that an operand names.
    let operands = Operands::of_fused(kernel, inputs, expr, rows);
    let operands = if kernel.damaged { operands.ok() } else { diagnostics.take(operands) }?;
    let mut combinations = Vec::new();
    let lower_row = |row: &'r Row| {
        // The check of the matrix has reported a missing `dtype`.
        if kernel.input_dtypes.is_empty() {
            row.get("dtype")?;
        }
        let keys = diagnostics.take(operands.key_dtypes(row, rows))?;
        let declared = fused::Operands {
            names: &inputs.value,
            inputs: operands.inputs.iter().filter_map(|input| input.dtype(&keys)).collect(),
            outputs: operands.outputs.iter().map(|output| output.dtype(&keys)).collect(),
        };
        let formula =
            fused::check_elementwise(expr, &declared, &rows.vocabulary.of(row), diagnostics)?;
        diagnostics.take(check_ranks(problems, &formula));
        let shared = fused::shared(&formula);
        let (name, definition) =
            lowering.shared::<fused::Functors>().define(&shared, &kernel.name.value);
        let mut instantiation =
            instantiate(&format!("ks::fused::{name}"), format!("fused_{name}"), &shared);
        instantiation.support = vec![definition.into()];

        let key_values = keys.iter().copied().map(names::dtype_key).collect();
        if row.trimmed.is_none() {
            let (inputs, outputs) = (declared.inputs, formula.outputs.clone());
            combinations.push(Combination { keys, inputs, outputs });
        }
        let uses: &[&str] = if formula.is_mixed() { &["kMixed"] } else { &[] };
        Some(lowered_row(row, key_values, instantiation, &operands, formula, uses))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    let interface = interface(kernel, rows, None, &operands, combinations);
    Some(Lowered { interface: Some(interface), lowered_rows })
}

/// Refuses a problem of the spec that lacks an axis which the formula takes a coordinate along.
fn check_ranks(problems: &[Problem], formula: &Formula) -> Result<(), Diagnostic> {
    let rank = formula.least_rank();
    let is_short = |it: &&Problem| it.written.calls.is_empty() && it.shape.len() < rank;
    problems.iter().find(is_short).map_or(Ok(()), |problem| {
        let message = "this problem lacks an axis that the expression's `index` reads";
        let remedy = format!("give it a `shape` of at least {rank} extents");
        Err(Diagnostic::error(problem.written.span, message, remedy))
    })
}

fn instantiate(functor: &str, stem: String, formula: &Formula) -> Instantiation {
    let casts = formula.terms().filter_map(|term| match term {
        Term::Cast(dtype, _) => Some(dtype),
        _ => None,
    });
    let mut dtypes = formula.inputs.iter().chain(&formula.outputs).chain(casts);
    let is_complex = dtypes.any(|dtype| dtype.is_complex());
    let math = if is_complex { "common/elements/complex.cuh" } else { "common/elements/math.cuh" };
    let mut headers = vec!["elementwise/kernel.cuh", math];
    headers.extend(formula.is_mixed().then_some("elementwise/mixed_functor.cuh"));

    let long_calls = formula.terms().filter(|term| is_long_call(term)).count() as u32;
    let cpp = format!("ks::elementwise<{functor}>");
    let others = formula.inputs.len() + formula.outputs.len() + formula.coordinates.len() - 1;
    Instantiation {
        cost: 1 + long_calls * if is_complex { 3 } else { 1 },
        compression_order: Some((formula.dtype.bits(), formula.dtype)),
        ..instantiation::of_kernel(cpp, &format!("ks::ew::Params<{others}>"), stem, &headers)
    }
}

/// Says whether the term expands to a routine rather than to a few instructions.
fn is_long_call(term: &Term) -> bool {
    use Function::*;
    let Term::Call(function, _) = term else { return false };
    let is_arithmetic = matches!(function, Add | Sub | Mul | Fma | Neg | Abs | Min | Max);
    let is_logic = matches!(function, And | Or | Xor | Not | Shl | Shr | Select);
    !is_arithmetic && !is_logic && !matches!(function, Eq | Ne | Lt | Le | Gt | Ge)
}

fn lowered_row<'r>(
    row: &'r Row,
    keys: Vec<KeyValue>,
    instantiation: Instantiation,
    operands: &Operands,
    formula: Formula,
    uses: &[&str],
) -> LoweredRow<'r> {
    let uses: Vec<String> = if uses.is_empty() { &["kPlain"] } else { uses }
        .iter()
        .map(|name| format!("ks::ew::{name}"))
        .collect();
    let outputs: Vec<String> = formula.outputs.iter().copied().map(names::dtype_constant).collect();
    let axes: Vec<String> = formula.coordinates.iter().map(i8::to_string).collect();
    let (outputs, uses, count) = (outputs.join(", "), uses.join(" | "), axes.len());
    let detail = format!("{{{{{outputs}}}, {uses}, {count}, {{{}}}}}", axes.join(", "));
    let input_keys = operands.inputs.iter().map(Operand::key).collect();
    launcher::lowered_row(row, keys, instantiation, detail, Elementwise { formula, input_keys })
}
