//! Lowers an elementwise kernel to its signature and an instantiation for each row.

use heck::ToSnakeCase;
use kernsmith_plan::lowering::{
    Instantiation, Interface, Lowered, LoweredRow, Lowering, ONE_INSTANCE,
};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, Dispatch, Key, KeyKind, KeyValue, Output, Param, Signature, Steps, names,
};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::{Kernel, wording};

use super::ops::{Implementation, Op};
use super::{Elementwise, axes};
use crate::common::formula::{Formula, Function, Term};
use crate::common::launcher::{self, call_fields};
use crate::common::{fused, instantiation, matrix, problems};

const MAX_INPUTS: usize = 4;

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let problems = problems::shapes(kernel, "an elementwise", &["shape", "n"], diagnostics);
    let is_fused = kernel.expr.is_some() || kernel.inputs.is_some();
    axes::check_matrix(kernel, is_fused, diagnostics);
    let mut lowered = if is_fused {
        lower_fused(lowering, kernel, rows, diagnostics)?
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
    let library = &lowering.spec.name.value;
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
            &Formula { input: shared, ..formula.clone() },
        );
        instantiation.headers.push("elementwise/ops.cuh");
        let keys = vec![names::name_key(library, "op", op.name), names::dtype_key(dtype)];
        Some(lowered_row(row, keys, instantiation, formula, &uses))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    for op in Op::all() {
        diagnostics.take(lowering.label(op.name, kernel.name.span));
    }
    let op = lowering.param("op", Op::all().map(|op| op.name));
    let summary = "Computes `out = op(a, b)` element by element; add and sub scale `b` by `alpha`.";
    signature(kernel, rows, summary.into(), Some(op), &["a".into(), "b".into()], lowered_rows)
}

fn lower_fused<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let (Some(inputs), Some(expr)) = (&kernel.inputs, &kernel.expr) else {
        if !kernel.damaged {
            let (has, lacks) =
                if kernel.expr.is_some() { ("expr", "inputs") } else { ("inputs", "expr") };
            let message = format!("`{}` has `{has}` but no `{lacks}`", kernel.name.value);
            let remedy = wording!(
                "give both, as in {} and {}",
                example("inputs: [a, b]"),
                example("expr: a * b + 1")
            );
            diagnostics.push(Diagnostic::error(kernel.name.span, message, remedy));
        }
        return None;
    };
    let arguments = diagnostics.take(argument_names(inputs))?;
    let lower_row = |row: &'r Row| {
        let dtype = diagnostics.take(axes::dtype(row.get("dtype")?))?;
        let scope = rows.vocabulary.of(row);
        let formula = fused::check(expr, &inputs.value, dtype, &scope, diagnostics)?;
        let shared = fused::shared(&formula);
        let (name, definition) =
            lowering.shared::<fused::Functors>().define(&shared, &kernel.name.value);
        let mut instantiation =
            instantiate(&format!("ks::fused::{name}"), format!("fused_{name}"), &shared);
        instantiation.support = vec![definition.into()];
        Some(lowered_row(row, vec![names::dtype_key(dtype)], instantiation, formula, &[]))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    let summary =
        format!("Computes the fused expression `{}` element by element.", kernel.name.value);
    Some(signature(kernel, rows, summary, None, &arguments, lowered_rows))
}

fn argument_names(inputs: &Spanned<Vec<Spanned<String>>>) -> Result<Vec<String>, Diagnostic> {
    if !(1..=MAX_INPUTS).contains(&inputs.value.len()) {
        let message =
            format!("an expression takes 1 to {MAX_INPUTS} inputs, not {}", inputs.value.len());
        return Err(Diagnostic::error(
            inputs.span,
            message,
            "put constants in `let`, or split the kernel in two",
        ));
    }
    let mut arguments = Vec::new();
    for input in &inputs.value {
        let name = names::argument(&input.value);
        if arguments.contains(&name) {
            let message = format!("two inputs would both be called `{name}` in the bindings");
            return Err(Diagnostic::error(
                input.span,
                message,
                format!("rename `{}`", input.value),
            ));
        }
        arguments.push(name);
    }
    Ok(arguments)
}

fn instantiate(functor: &str, stem: String, formula: &Formula) -> Instantiation {
    let dtype = formula.input;
    let math =
        if dtype.is_complex() { "common/elements/complex.cuh" } else { "common/elements/math.cuh" };
    let long_calls: u32 = formula.locals.iter().chain([&formula.result]).map(long_calls).sum();
    let cpp = format!("ks::elementwise<{functor}>");
    let parameter = format!("ks::ew::Params<{}>", formula.inputs);
    Instantiation {
        cost: 1 + long_calls * if dtype.is_complex() { 3 } else { 1 },
        compression_order: Some((dtype.bits(), dtype)),
        ..instantiation::of_kernel(cpp, &parameter, stem, &["elementwise/kernel.cuh", math])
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

fn lowered_row<'r>(
    row: &'r Row,
    keys: Vec<KeyValue>,
    instantiation: Instantiation,
    formula: Formula,
    uses: &[&str],
) -> LoweredRow<'r> {
    let uses: Vec<String> = if uses.is_empty() { &["kPlain"] } else { uses }
        .iter()
        .map(|name| format!("ks::ew::{name}"))
        .collect();
    let detail = format!("{{{}, {}}}", names::dtype_constant(formula.output), uses.join(" | "));
    launcher::lowered_row(row, keys, instantiation, detail, Elementwise(formula))
}

/// A kernel with an `op` also takes `alpha`.
fn signature<'r>(
    kernel: &Kernel,
    rows: &Rows,
    summary: String,
    op: Option<Param>,
    inputs: &[String],
    lowered_rows: Vec<LoweredRow<'r>>,
) -> Lowered<'r> {
    let out = [Arg::output("out", Output::FixedDtype)];
    let input = |name: &String| Arg::input(name, Accepts::TensorOrHostScalar);
    let inputs: Vec<Arg> = inputs.iter().map(input).collect();
    let alpha: Vec<Arg> =
        op.iter().map(|_| Arg::optional_input("alpha", Accepts::HostScalar)).collect();
    let call = format!(
        "const ks::ew::Call call = {{{}, {}, {{{}}}, {}}};",
        call_fields(&out),
        inputs.len(),
        call_fields(&inputs),
        if op.is_some() { call_fields(&alpha) } else { "{}".into() },
    );
    let args = [&out[..], &inputs, &alpha].concat();
    let key = |name: &str, kind| Key { name: name.into(), kind };
    let op_key = op.as_ref().map(|op| key(&op.name, KeyKind::Name));
    let keys: Vec<Key> = op_key.into_iter().chain([key("dtype", KeyKind::Dtype)]).collect();
    let key_names: Vec<&str> = keys.iter().map(|key| key.name.as_str()).collect();
    let steps = Steps::Delegated {
        call,
        outputs: "ks::ew::outputs(call, ks_query)".into(),
        force: None,
        setup: vec![
            "ks_dtype dtype;".into(),
            "KS_TRY(ks::ew::input_dtype(call, &dtype));".into(),
            format!("const std::int64_t keys[] = {{{}}};", key_names.join(", ")),
        ],
        launch: "ks::ew::launch(call, dtype, choice, detail, stream)".into(),
        workspace: "ks::ew::workspace(call, dtype, choice, detail, workspace_bytes)".into(),
    };
    let interface = Interface {
        doc: vec![
            summary,
            "Inputs broadcast to the shape of `out`, and may be host scalars.".into(),
        ],
        params: op.into_iter().collect(),
        signature: Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows)),
        dispatch: Dispatch {
            header: "elementwise/launch.h",
            keys,
            speed_keys: 0,
            detail_type: "ks::ew::Detail".into(),
            sizes: vec![r#"ks_sizes.shape("shape", out);"#.into()],
            steps,
            compilation: None,
            stages: None,
        },
        helpers: vec!["elementwise/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: Vec::new(),
    };
    Lowered { interface: Some(interface), lowered_rows }
}
