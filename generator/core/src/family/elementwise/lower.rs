//! Lowers an elementwise kernel: its signature, and an instantiation for each row.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use heck::ToSnakeCase;

use super::ops::{Implementation, Op};
use super::{Formula, Function, Term, axes};
use crate::diagnostic::{Diagnostic, Diagnostics, Spanned};
use crate::dtype::Dtype;
use crate::family::{Instantiation, Lowered, Lowering, Request, Semantics};
use crate::plan::rows::{Row, RowScope};
use crate::plan::{Arg, Dispatch, Key, KeyValue, Param, Role, names};
use crate::spec::Kernel;

#[derive(Default)]
pub struct Functors {}

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r [Row],
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let problems = kernel
        .problems
        .iter()
        .filter_map(|problem| diagnostics.take(axes::shape(problem)))
        .collect();
    axes::check_matrix(kernel, &["op", "dtype"], diagnostics);
    let lowered = lower_ops(lowering, rows, diagnostics);
    Some(Lowered { problems, ..lowered })
}

fn lower_ops<'r>(
    lowering: &mut Lowering,
    rows: &'r [Row],
    diagnostics: &mut Diagnostics,
) -> Lowered<'r> {
    let library = &lowering.spec.name.value;
    let request_for = |row: &'r Row| {
        let op = row.get("op").and_then(|value| diagnostics.take(axes::op(value)));
        let dtype = diagnostics.take(axes::dtype(row.get("dtype")?))?;
        let op = op?;
        diagnostics.take(axes::check_pair(op, dtype, row))?;
        let Implementation { functor, dtype: shared, uses } = op.implementation(dtype);
        let formula = op.formula(dtype);
        let mut instantiation = instantiate(
            &format!("ks::op::{functor}<{}>", shared.cpp()),
            format!("{}_{shared}", functor.to_snake_case()),
            &Formula { input: shared, ..formula.clone() },
        );
        instantiation.includes.push("elementwise/ops.cuh");
        let keys = vec![names::name_key(library, "op", op.name), names::dtype_key(dtype)];
        Some(request(row, keys, instantiation, formula, &uses))
    };
    let requests = rows.iter().filter_map(request_for).collect();
    let op = lowering.param("op", Op::all().map(|op| op.name));
    let summary = "Computes `out = op(a, b)` element by element; add and sub scale `b` by `alpha`.";
    signature(summary.into(), Some(op), &["a".into(), "b".into()], requests)
}

fn instantiate(functor: &str, stem: String, formula: &Formula) -> Instantiation {
    let dtype = formula.input;
    let math = if dtype.is_complex() { "elementwise/complex.cuh" } else { "elementwise/math.cuh" };
    let long_calls: u32 = formula.locals.iter().chain([&formula.result]).map(long_calls).sum();
    Instantiation {
        cpp: format!("ks::elementwise<{functor}>"),
        parameters: format!("ks::ew::Params<{}>", formula.inputs),
        stem,
        includes: vec!["elementwise/kernel.cuh", math],
        definition: None,
        cost: 1 + long_calls * if dtype.is_complex() { 3 } else { 1 },
        likeness: (dtype.bits(), dtype),
    }
}

/// Counts the calls that expand to a routine rather than to a few instructions.
fn long_calls(term: &Term) -> u32 {
    use Function::*;
    let Term::Call(function, arguments) = term else { return 0 };
    let is_short = matches!(
        function,
        Add | Sub
            | Mul
            | Fma
            | Neg
            | Abs
            | Min
            | Max
            | And
            | Or
            | Xor
            | Not
            | Shl
            | Shr
            | Eq
            | Ne
            | Lt
            | Le
            | Gt
            | Ge
            | Select
    );
    u32::from(!is_short) + arguments.iter().map(long_calls).sum::<u32>()
}

fn request<'r>(
    row: &'r Row,
    keys: Vec<KeyValue>,
    instantiation: Instantiation,
    formula: Formula,
    uses: &[&str],
) -> Request<'r> {
    let (input, output): (Dtype, Dtype) = (formula.input, formula.output);
    let uses: Vec<String> = if uses.is_empty() { &["kPlain"] } else { uses }
        .iter()
        .map(|name| format!("ks::ew::{name}"))
        .collect();
    let detail = format!("{{{}, {}}}", names::dtype_constant(output), uses.join(" | "));
    Request {
        row,
        keys,
        instantiation,
        detail,
        input,
        output,
        semantics: Semantics::Elementwise(Arc::new(formula)),
    }
}

/// A kernel with an `op` also takes `alpha`.
fn signature<'r>(
    summary: String,
    op: Option<Param>,
    inputs: &[String],
    requests: Vec<Request<'r>>,
) -> Lowered<'r> {
    let arg = |name: &str, role| Arg { name: name.into(), role };
    let mut args = vec![arg("out", Role::Output)];
    args.extend(inputs.iter().map(|name| arg(name, Role::Input)));
    args.extend(op.as_ref().map(|_| arg("alpha", Role::OptionalScalar)));

    let named = |name: &str| format!("{{\"{name}\", {name}}}");
    let call = format!(
        "const ks::ew::Call call = {{{}, {}, {{{}}}, {}}};",
        named("out"),
        inputs.len(),
        inputs.iter().map(|name| named(name)).collect::<Vec<_>>().join(", "),
        if op.is_some() { named("alpha") } else { "{}".into() },
    );
    let key = |name: &str, enum_index| Key { name: name.into(), cpp: name.into(), enum_index };
    let op_key = op.as_ref().map(|op| key(&op.name, Some(op.enum_index)));
    Lowered {
        doc: vec![
            summary,
            "Inputs broadcast to the shape of `out`, and may be host scalars.".into(),
        ],
        params: op.into_iter().collect(),
        args,
        dispatch: Dispatch {
            header: "elementwise/launch.h",
            setup: vec![
                call,
                "ks_dtype dtype;".into(),
                "KS_TRY(ks::ew::input_dtype(call, &dtype));".into(),
            ],
            keys: op_key.into_iter().chain([key("dtype", None)]).collect(),
            detail_type: "ks::ew::Detail",
            launch: "ks::ew::launch(call, dtype, choice, detail, stream)".into(),
            workspace: "ks::ew::workspace(call, dtype, choice, detail, workspace_bytes)".into(),
        },
        helper: "elementwise/launch_impl.h",
        requests,
        problems: Vec::new(),
    }
}
