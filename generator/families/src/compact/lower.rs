//! Lowers a compact kernel to its signature and an instantiation for each row.

use kernsmith_plan::lowering::{Instantiation, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, Handwritten, Output, PythonFunction, RustFunction, Signature, names,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::expr::Value;

use super::{Compaction, Op};
use crate::common::launcher::{self, Launcher};
use crate::common::matrix::{self, Rules};
use crate::common::{instantiation, problems};

const USUAL_NAMES: [(&str, &str); 5] = [
    ("nonzero", "argwhere"),
    ("where", "argwhere"),
    ("masked_select", "select"),
    ("count_nonzero", "count"),
    ("get_valid_counts", "valid"),
];

const LAUNCHER: Launcher = Launcher {
    header: "compact/launch.h",
    definitions: "compact/launch_impl.h",
    namespace: "ks::compaction",
    dtype_keys: &[("dtype", "x")],
    sizes: &[r#"ks_sizes.shape("shape", x);"#],
};

/// Each operation is a method of `kernsmith_runtime::Compact`, and some of those size their result.
const RUST_FUNCTION: RustFunction = RustFunction {
    signature: "<S, X>(stream: &S, x: X) -> ::kernsmith_runtime::Compact<'_, S, X>
where
    S: ::kernsmith_runtime::Stream,
    X: ::kernsmith_runtime::Source<S, Element: self::$bound>,",
    body:
        "let _ops = [self::Op::Argwhere, self::Op::Select, self::Op::Count, self::Op::Valid];
// SAFETY: the functions are one kernel's, and the codes are in the order asked for.
unsafe { _abi::compact(stream, x, _ops.map(|op| op as i32), _entry, _size, _outputs, _last_error) }",
};

const PYTHON_FUNCTION: &str = r#"def $name(
    op: _py.str,
    x: _Tensor,
    by: _Tensor | None = None,
    threshold: _Operand | None = None,
    *,
    capacity: _py.int | None = None,
    out: _Tensor | None = None,
    indices: _Tensor | _py.bool | None = None,
    count: _Tensor | None = None,
    stream: _Stream | None = None,
) -> _typing.Any:
    """$doc

    With `capacity`, `out` or a tensor as `indices`, nothing waits and the result is `(out, count)`.
    Otherwise the call waits for the count, and the result is `out`, of just that size. With
    `indices`, a tensor or True, they follow `out`. valid gives `(out, indices, count)` by
    default, and count gives `count`.
    """
    return $entry.call((op, x, by, threshold, capacity, out, indices, count, stream))"#;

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
    let rules =
        Rules { needed, optional: &[], arguments: &[], example, has_expressions: false, check };
    matrix::check(kernel, &rules, diagnostics);
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a compact kernel", diagnostics);

    let library = &lowering.spec.name.value;
    let lowered_rows =
        rows.kept.iter().filter_map(|row| lowered_row(library, row, diagnostics)).collect();
    let params = vec![launcher::named_param(
        lowering,
        kernel,
        "op",
        &Op::ALL.map(|(name, _)| name),
        diagnostics,
    )];
    let args = vec![
        Arg::output("out", Output::Optional),
        Arg::output("indices", Output::Optional),
        Arg::output("count", Output::FixedDtype),
        Arg::input("x", Accepts::Tensor),
        Arg::optional_input("by", Accepts::Tensor),
        Arg::optional_input("threshold", Accepts::HostScalar),
    ];
    let handwritten = Handwritten {
        python_modules: vec![include_str!("compaction.py")],
        python_function: Some(PythonFunction { class: "_Compaction", text: PYTHON_FUNCTION }),
        rust_function: Some(RUST_FUNCTION),
        ..Handwritten::default()
    };
    let doc = DOC.map(String::from).into();
    let signature = Signature {
        has_workspace: true,
        handwritten,
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    };
    let problems = problems::shapes(kernel, "a compact", &["shape", "n"], diagnostics);
    let interface = LAUNCHER.interface(doc, params, signature, problems);
    Some(Lowered { interface: Some(interface), lowered_rows })
}

fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation("compact", value, &Op::ALL, &USUAL_NAMES)
}

/// An instance depends only on its test, since what it then writes is chosen at run time.
fn lowered_row<'r>(
    library: &str,
    row: &'r Row,
    diagnostics: &mut Diagnostics,
) -> Option<LoweredRow<'r>> {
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
    Some(launcher::lowered_row(
        row,
        vec![names::name_key(library, "op", op.name()), names::dtype_key(dtype)],
        Instantiation { cost: 4, ..kernel },
        format!("ks::compaction::k{op:?}"),
        Compaction { op, dtype },
    ))
}
