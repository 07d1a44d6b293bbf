//! Lowers a scan kernel to its signature and an instantiation for each row.

use std::sync::Arc;

use kernsmith_plan::lowering::{
    Instantiation, Interface, Lowered, LoweredRow, Lowering, ONE_INSTANCE,
};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, ArgKind, Handwritten, Output, Param, RustOptions, Signature, names,
};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{Kernel, wording};

use super::ops::{Op, Operator, Scan};
use crate::common::launcher::Launcher;
use crate::common::matrix::{self, Rules};
use crate::common::own_operator::{OwnKeys, widened_output};
use crate::common::{instantiation, problems};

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

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let is_own = kernel.inputs.is_some() || kernel.expr.is_some();
    check_matrix(kernel, is_own, diagnostics);
    let (mut lowered_rows, mut param) = (Vec::new(), None);
    if is_own {
        let keys = OwnKeys::of(kernel, "scan", diagnostics)?;
        for row in &rows.kept {
            let Some((own, input, output)) = keys.check("scan", row, rows, diagnostics) else {
                continue;
            };
            let scan = Scan { operator: Operator::Own(own), input, output };
            lowered_rows.push(lowered_row(lowering, kernel, row, scan));
        }
    } else {
        matrix::refuse_keys(kernel, &["identity"], "a built-in `op`", diagnostics);
        for row in &rows.kept {
            let scans = built_in_scans(row, diagnostics).into_iter().flatten();
            lowered_rows.extend(scans.map(|scan| lowered_row(lowering, kernel, row, scan)));
        }
        for (name, _) in Op::ALL {
            diagnostics.take(lowering.label(name, kernel.name.span));
        }
        param = Some(lowering.param("op", Op::ALL.iter().map(|(name, _)| *name)));
    }
    let mut interface = interface(kernel, rows, param);
    interface.problems = problems::shapes(kernel, "a scan", &["shape", "n", "axis"], diagnostics);
    Some(Lowered { interface: Some(interface), lowered_rows })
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

fn built_in_scans(row: &Row, diagnostics: &mut Diagnostics) -> Option<Vec<Scan>> {
    let op = row.get("op").and_then(|value| diagnostics.take(op(value)));
    let input = diagnostics.take(matrix::dtype("scan", row.get("dtype")?))?;
    let op = op?;
    diagnostics.take(matrix::check_pair(op.name(), |dtype| op.takes(dtype), input, row))?;
    let written = diagnostics.take(widened_output("scan", "scan", row, input))?;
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

fn lowered_row<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    row: &'r Row,
    scan: Scan,
) -> LoweredRow<'r> {
    let Scan { input, output, .. } = scan;
    let mut keys = Vec::new();
    let mut support = Vec::new();
    let (functor, stem, element) = match &scan.operator {
        Operator::BuiltIn(op) => {
            keys.push(names::name_key(&lowering.spec.name.value, "op", op.name()));
            let (op, element) = op.shared(output);
            (format!("{op:?}<{}>", element.cpp()), format!("{}_{element}", op.name()), element)
        }
        Operator::Own(own) => {
            let defined = own.define(lowering, kernel);
            support = defined.support;
            (defined.functor, defined.stem, output)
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
    LoweredRow {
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

const LAUNCHER: Launcher = Launcher {
    header: "scan/launch.h",
    namespace: "ks::scanning",
    dtype_keys: &[("dtype", "x"), ("out", "out")],
    sizes: &[r#"ks_sizes.shape("shape", x);"#, r#"ks_sizes.integer("axis", axis);"#],
};

const RUST_BUILDER: RustOptions = RustOptions {
    name: "how",
    rust_type: "::kernsmith_runtime::Scan<impl ::kernsmith_runtime::OptionalOutput<S>, impl ::kernsmith_runtime::Workspace<S>>",
    replaces: &["total", "axis", "flags", "workspace"],
    unpack: "how.into_parts()",
};

fn interface(kernel: &Kernel, rows: &Rows, op: Option<Param>) -> Interface {
    let params = Vec::from_iter(op);
    let args = vec![
        Arg::output("out", Output::ChosenDtype),
        Arg::output("total", Output::Optional),
        Arg::input("x", Accepts::Tensor),
        Arg::with_default("axis", Dtype::I32, -1),
        Arg::new("flags", ArgKind::Flags(&["exclusive", "reverse", "deterministic"])),
    ];
    Interface {
        doc: vec![
            "Scans `x` along an axis into `out`, which has the same shape and may be `x` itself."
                .into(),
            "`total` is optional, and gets the result of each whole line.".into(),
        ],
        dispatch: LAUNCHER.dispatch(&params, &args),
        params,
        signature: Signature {
            has_workspace: true,
            handwritten: Handwritten { rust_options: vec![RUST_BUILDER], ..Handwritten::default() },
            ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
        },
        helpers: vec!["scan/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: Vec::new(),
    }
}
