//! Lowers a compact kernel: its signature, and an instantiation for each row.

use std::sync::Arc;

use kernsmith_plan::lowering::{
    Instantiation, Interface, Lowered, Lowering, ONE_INSTANCE, Request,
};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Convention, Dispatch, Key, KeyKind, Role, Signature, Steps, TensorArg, Tensors, names,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::expr::Value;

use super::{Compaction, Op};
use crate::common::matrix::{self, Rules};
use crate::common::{instantiation, problems};

const USUAL_NAMES: [(&str, &str); 5] = [
    ("nonzero", "argwhere"),
    ("where", "argwhere"),
    ("masked_select", "select"),
    ("count_nonzero", "count"),
    ("get_valid_counts", "valid"),
];

const ARGS: [(&str, Role); 6] = [
    ("out", Role::Output),
    ("indices", Role::Output),
    ("count", Role::Output),
    ("x", Role::Input),
    ("by", Role::Input),
    ("threshold", Role::OptionalScalar),
];

const DOC: [&str; 3] = [
    "Keeps some items of `x` in order: their coordinates (argwhere), the elements under the mask",
    "`by` (select), or the rows whose score in `by` is above `threshold` (valid). `count` gets their",
    "true number; `out` and `indices` are optional, and get as many as they have room for.",
];

pub(super) fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "op" => op(value).map(drop),
        _ => matrix::dtype("compact", value).map(drop),
    };
    let (needed, example) = (&["op", "dtype"], "{op: [argwhere, select], dtype: [bool, f32]}");
    let rules = Rules { needed, optional: &[], example, has_expressions: false, check };
    matrix::check(kernel, &rules, diagnostics);
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a compact kernel", diagnostics);

    let library = &lowering.spec.name.value;
    let requests = rows.kept.iter().filter_map(|row| request(library, row, diagnostics)).collect();
    for (name, _) in Op::ALL {
        diagnostics.take(lowering.label(name, kernel.name.span));
    }
    let interface = Interface {
        doc: DOC.map(String::from).into(),
        params: vec![lowering.param("op", Op::ALL.iter().map(|(name, _)| *name))],
        signature: Signature::Tensors(Tensors {
            args: ARGS.map(|(name, role)| TensorArg { name: name.into(), role }).into(),
            declared: matrix::declared_dtypes(kernel, rows),
            convention: Convention::Compact,
            extras: Vec::new(),
            workspace_symbol: names::workspace_symbol(library, &kernel.name.value),
        }),
        dispatch: dispatch(),
        helpers: vec!["compact/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: problems::shapes(kernel, "a compact", &["shape", "n"], diagnostics),
    };
    Some(Lowered { interface: Some(interface), requests })
}

fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation("compact", value, &Op::ALL, &USUAL_NAMES)
}

/// An instance is known by its test alone: what it then writes is chosen at run time.
fn request<'r>(library: &str, row: &'r Row, diagnostics: &mut Diagnostics) -> Option<Request<'r>> {
    let op = row.get("op").and_then(|value| diagnostics.take(op(value)));
    let dtype = diagnostics.take(matrix::dtype("compact", row.get("dtype")?))?;
    let op = op?;
    diagnostics.take(matrix::check_pair(op.name(), |dtype| op.takes(dtype), dtype, row))?;
    let bytes = if op == Op::Select { 1 } else { dtype.bits() / 8 };
    let (test, stem) = match op {
        Op::Valid => (format!("Above<{}>", dtype.cpp()), format!("above_{dtype}")),
        _ => (format!("Nonzero<{bytes}>"), format!("nonzero_{bytes}")),
    };
    let cpp = format!("ks::compact<ks::compaction::{test}>");
    let (stem, headers) = (format!("compact_{stem}"), ["compact/kernel.cuh"]);
    let kernel = instantiation::of_kernel(cpp, "ks::compaction::Params", stem, &headers);
    Some(Request {
        row,
        archs: row.archs.clone(),
        keys: vec![names::name_key(library, "op", op.name()), names::dtype_key(dtype)],
        instantiation: Instantiation { cost: 4, ..kernel },
        detail: format!("ks::compaction::k{op:?}"),
        computation: Some(Arc::new(Compaction { op, dtype })),
        unreachable: None,
        is_only_for_tuning: false,
    })
}

fn dispatch() -> Dispatch {
    let named = ARGS.map(|(name, _)| format!("{{\"{name}\", {name}}}")).join(", ");
    let steps = Steps::Delegated {
        setup: vec![
            format!("const ks::compaction::Call call = {{{named}}};"),
            "KS_TRY(ks::compaction::check_call(call));".into(),
            "const std::int64_t keys[] = {op, x->dtype};".into(),
        ],
        launch:
            "ks::compaction::launch(call, choice, detail, {workspace, workspace_bytes}, stream)"
                .into(),
        workspace: "ks::compaction::workspace(call, choice, detail, workspace_bytes)".into(),
    };
    let keys = [("op", KeyKind::Name), ("dtype", KeyKind::Dtype)];
    Dispatch {
        header: "compact/launch.h",
        keys: keys.map(|(name, kind)| Key { name: name.into(), kind }).into(),
        speed_keys: 0,
        detail_type: "ks::compaction::Detail",
        sizes: vec![r#"ks_sizes.shape("shape", x);"#.into()],
        steps,
        compilation: None,
    }
}
