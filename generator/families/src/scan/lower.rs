//! Lowers a scan kernel: its signature, and an instantiation for each row.

use std::sync::Arc;

use kernsmith_plan::lowering::{
    Instantiation, Interface, Lowered, Lowering, ONE_INSTANCE, Request,
};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Convention, Dispatch, Key, KeyKind, Param, Role, Signature, Steps, TensorArg, Tensors, names,
};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Expr, Value};
use kernsmith_spec::{Kernel, wording};

use super::ops::{Op, Operator, Scan, widens};
use crate::common::formula::Formula;
use crate::common::matrix::{self, Rules, has_arithmetic};
use crate::common::{fused, instantiation, problems};

const USUAL_NAMES: [(&str, &str); 8] = [
    ("add", "sum"),
    ("cumsum", "sum"),
    ("mul", "prod"),
    ("cumprod", "prod"),
    ("cummin", "min"),
    ("cummax", "max"),
    ("logaddexp", "logsumexp"),
    ("logcumsumexp", "logsumexp"),
];

/// The keys of a user's operator.
struct Own<'a> {
    inputs: &'a [Spanned<String>],
    expr: &'a Expr,
    identity: &'a Expr,
}

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let is_own = kernel.inputs.is_some() || kernel.expr.is_some();
    check_matrix(kernel, is_own, diagnostics);
    let (mut requests, mut param) = (Vec::new(), None);
    if is_own {
        let own = own_keys(kernel, diagnostics)?;
        for row in &rows.kept {
            let scan = own_scan(&own, row, rows, diagnostics);
            requests.extend(scan.map(|scan| request(lowering, kernel, row, scan)));
        }
    } else {
        matrix::refuse_keys(kernel, &["identity"], "a built-in `op`", diagnostics);
        for row in &rows.kept {
            let scans = built_in_scans(row, diagnostics).into_iter().flatten();
            requests.extend(scans.map(|scan| request(lowering, kernel, row, scan)));
        }
        for (name, _) in Op::ALL {
            diagnostics.take(lowering.label(name, kernel.name.span));
        }
        param = Some(lowering.param("op", Op::ALL.iter().map(|(name, _)| *name)));
    }
    let mut interface = interface(&lowering.spec.name.value, kernel, rows, param);
    interface.problems = problems::shapes(kernel, "a scan", &["shape", "n", "axis"], diagnostics);
    Some(Lowered { interface: Some(interface), requests })
}

fn check_matrix(kernel: &Kernel, is_own: bool, diagnostics: &mut Diagnostics) {
    let (needed, example): (&[_], _) = match is_own {
        true => (&["dtype"], "{dtype: [i32, f32]}"),
        false => (&["op", "dtype"], "{op: [sum, max], dtype: [i32, f32]}"),
    };
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "op" => op(value).map(drop),
        _ => matrix::dtype("scan", value).map(drop),
    };
    let rules = Rules { needed, optional: &["out"], example, has_expressions: true, check };
    matrix::check(kernel, &rules, diagnostics);
}

fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation("scan", value, &Op::ALL, &USUAL_NAMES)
}

/// The row's `out`, if it has one.
fn output(row: &Row, input: Dtype) -> Result<Option<Dtype>, Diagnostic> {
    let Some(written) = row.get("out") else { return Ok(None) };
    let output = matrix::dtype("scan", written)?;
    if widens(input, output) {
        return Ok(Some(output));
    }
    let wider = Dtype::all().filter(|wide| has_arithmetic(*wide) && widens(input, *wide));
    Err(Diagnostic::error(
        written.span,
        format!("a scan cannot widen {input} to {output}"),
        format!("its `out` is one of: {}; split `matrix` into a list of maps", matrix::list(wider)),
    ))
}

fn built_in_scans(row: &Row, diagnostics: &mut Diagnostics) -> Option<Vec<Scan>> {
    let op = row.get("op").and_then(|value| diagnostics.take(op(value)));
    let input = diagnostics.take(matrix::dtype("scan", row.get("dtype")?))?;
    let op = op?;
    diagnostics.take(matrix::check_pair(op.name(), |dtype| op.takes(dtype), input, row))?;
    let written = diagnostics.take(output(row, input))?;
    if written == Some(Dtype::Bool) && matches!(op, Op::Sum | Op::Prod) {
        let message = format!("the `{}` of bools is an integer", op.name());
        let remedy = wording!("give {}, or use the operation `or` or `and`", example("out: i64"));
        diagnostics.push(Diagnostic::error(row.get("out")?.span, message, remedy));
        return None;
    }
    let outputs = written.map_or_else(|| op.default_outputs(input), |output| vec![output]);
    let scan = |output| Scan { operator: Operator::BuiltIn(op), input, output };
    Some(outputs.into_iter().map(scan).collect())
}

fn own_keys<'a>(kernel: &'a Kernel, diagnostics: &mut Diagnostics) -> Option<Own<'a>> {
    let remedy = || {
        wording!(
            "give all of {}, {} and {}, with your own operator",
            example("inputs: [a, b]"),
            example("expr: a + b"),
            example("identity: 0")
        )
    };
    let (span, message) = match (&kernel.inputs, &kernel.expr, &kernel.identity) {
        (Some(inputs), Some(expr), Some(identity)) if inputs.value.len() == 2 => {
            return Some(Own { inputs: &inputs.value, expr, identity });
        }
        _ if kernel.damaged => return None,
        (Some(inputs), _, _) if inputs.value.len() != 2 => {
            (inputs.span, format!("a scan's operator has 2 inputs, not {}", inputs.value.len()))
        }
        (inputs, expr, _) => {
            let lacks = match (inputs, expr) {
                (None, _) => "inputs",
                (_, None) => "expr",
                _ => "identity",
            };
            (kernel.name.span, format!("the operator of `{}` has no `{lacks}`", kernel.name.value))
        }
    };
    diagnostics.push(Diagnostic::error(span, message, remedy()));
    None
}

fn own_scan(own: &Own, row: &Row, rows: &Rows, diagnostics: &mut Diagnostics) -> Option<Scan> {
    let input = diagnostics.take(matrix::dtype("scan", row.get("dtype")?))?;
    let output = diagnostics.take(output(row, input))?.unwrap_or(input);
    let scope = rows.vocabulary.of(row);
    let mut check = |key: &str, expr: &Expr, inputs| {
        let formula = fused::check(expr, inputs, output, &scope, diagnostics)?;
        if formula.output != output {
            let message =
                format!("this `{key}` gives {}, but the scan is of {output}", formula.output);
            let remedy = "each result is an input of the next step, so keep the dtype";
            diagnostics.push_once(Diagnostic::error(expr.span, message, remedy));
            return None;
        }
        Some(formula)
    };
    let (combine, identity) =
        (check("expr", own.expr, own.inputs), check("identity", own.identity, &[]));
    Some(Scan { operator: Operator::Own { combine: combine?, identity: identity? }, input, output })
}

fn request<'r>(lowering: &mut Lowering, kernel: &Kernel, row: &'r Row, scan: Scan) -> Request<'r> {
    let Scan { input, output, .. } = scan;
    let mut keys = Vec::new();
    let mut support = Vec::new();
    let (functor, stem, element) = match &scan.operator {
        Operator::BuiltIn(op) => {
            keys.push(names::name_key(&lowering.spec.name.value, "op", op.name()));
            let (op, element) = op.shared(output);
            (format!("{op:?}<{}>", element.cpp()), format!("{}_{element}", op.name()), element)
        }
        Operator::Own { combine, identity } => {
            let mut define = |formula: &Formula, name: &str| {
                let (name, definition) = lowering.shared::<fused::Functors>().define(formula, name);
                support.push(definition.into());
                name
            };
            let combine = define(combine, &kernel.name.value);
            let identity = define(identity, &format!("{}_identity", kernel.name.value));
            let functor = format!("Own<ks::fused::{combine}, ks::fused::{identity}>");
            (functor, format!("{combine}_{identity}"), output)
        }
    };
    keys.extend([input, output].map(names::dtype_key));
    let loaded = if input == output { element } else { input };
    let cpp = format!("ks::scan<ks::scanning::{functor}, {}>", loaded.cpp());
    let stem = format!("scan_{stem}_of_{loaded}");
    let mut instantiation = Instantiation {
        support,
        cost: 4,
        compression_order: Some((element.bits(), element)),
        ..instantiation::of_kernel(cpp, "ks::scanning::Params", stem, &["scan/kernel.cuh"])
    };
    instantiation.headers.extend(output.is_complex().then_some("common/elements/complex.cuh"));
    let value_bytes = if output.is_float() { output.bits().max(32) } else { output.bits() } / 8;
    Request {
        row,
        archs: row.archs.clone(),
        keys,
        instantiation,
        detail: format!("{{{value_bytes}}}"),
        computation: Some(Arc::new(scan)),
        unreachable: None,
        is_only_for_tuning: false,
    }
}

fn interface(library: &str, kernel: &Kernel, rows: &Rows, op: Option<Param>) -> Interface {
    let key = |name: &str, kind| Key { name: name.into(), kind };
    let keys = op.iter().map(|op| key(&op.name, KeyKind::Name));
    let keys = keys.chain([key("dtype", KeyKind::Dtype), key("out", KeyKind::Dtype)]).collect();
    let op_key = if op.is_some() { "op, " } else { "" };
    let steps = Steps::Delegated {
        setup: vec![
            r#"const ks::scanning::Call call = {{"out", out}, {"total", total}, {"x", x}, axis, flags};"#.into(),
            "KS_TRY(ks::scanning::check_call(call));".into(),
            format!("const std::int64_t keys[] = {{{op_key}x->dtype, out->dtype}};"),
        ],
        launch: "ks::scanning::launch(call, choice, detail, {workspace, workspace_bytes}, stream)".into(),
        workspace: "ks::scanning::workspace(call, choice, detail, workspace_bytes)".into(),
    };
    let args = [
        ("out", Role::Output),
        ("total", Role::Output),
        ("x", Role::Input),
        ("axis", Role::Integer),
        ("flags", Role::Integer),
    ];
    Interface {
        doc: vec![
            "Scans `x` along an axis into `out`, which has the same shape and may be `x` itself."
                .into(),
            "`total` is optional, and gets the result of each whole line.".into(),
        ],
        params: op.into_iter().collect(),
        signature: Signature::Tensors(Tensors {
            args: args.map(|(name, role)| TensorArg { name: name.into(), role }).into(),
            declared: matrix::declared_dtypes(kernel, rows),
            convention: Convention::Scan,
            extras: Vec::new(),
            workspace_symbol: names::workspace_symbol(library, &kernel.name.value),
        }),
        dispatch: Dispatch {
            header: "scan/launch.h",
            keys,
            speed_keys: 0,
            detail_type: "ks::scanning::Detail",
            sizes: [r#"ks_sizes.shape("shape", x);"#, r#"ks_sizes.integer("axis", axis);"#]
                .map(String::from)
                .into(),
            steps,
            compilation: None,
        },
        helpers: vec!["scan/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: Vec::new(),
    }
}
