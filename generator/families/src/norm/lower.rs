//! Lowers a norm kernel: its signature, and an instantiation for each row.

use kernsmith_plan::lowering::{Instantiation, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{Accepts, Arg, Handwritten, Output, Problem, RustOptions, Signature, names};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel};

use super::{Norm, Op};
use crate::common::launcher::{self, Launcher};
use crate::common::matrix::{self, Rules};
use crate::common::{instantiation, problems};

const LAUNCHER: Launcher = Launcher {
    header: "norm/launch.h",
    definitions: "norm/launch_impl.h",
    namespace: "ks::norms",
    dtype_keys: &[("dtype", "x"), ("out", "out")],
    sizes: &[r#"ks_sizes.shape("shape", x);"#],
};

const RULES: Rules = Rules {
    needed: &["op", "dtype"],
    optional: &["out"],
    arguments: &["weight", "bias", "residual", "eps", "mask", "scale", "causal"],
    example: "{op: [softmax, rms_norm], dtype: [bf16, f32]}",
    has_expressions: false,
    check: |axis, value| match axis {
        "op" => op(value).map(drop),
        "out" => output_dtype(value).map(drop),
        _ => dtype(value).map(drop),
    },
};

const RUST_BUILDER: RustOptions = RustOptions {
    name: "how",
    rust_type: "::kernsmith_runtime::Norm<impl ::kernsmith_runtime::OptionalOutput<S>, \
        impl ::kernsmith_runtime::OptionalInput<S>, impl ::kernsmith_runtime::OptionalInput<S>, \
        impl ::kernsmith_runtime::OptionalInput<S>, impl ::kernsmith_runtime::OptionalInput<S>, \
        impl ::kernsmith_runtime::Workspace<S>>",
    replaces: &["sum", "weight", "bias", "residual", "eps", "mask", "scale", "causal", "workspace"],
    unpack: "how.into_parts()",
};

fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation("norm", value, &Op::ALL, &[("rms", "rms_norm"), ("layer", "layer_norm")])
}

fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::dtype_among("norm", value, takes)
}

fn output_dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::output_dtype("norm", value, takes)
}

fn takes(dtype: Dtype) -> bool {
    matches!(dtype, Dtype::F16 | Dtype::Bf16 | Dtype::F32)
}

fn problem(written: &spec::Problem) -> Result<Problem, Diagnostic> {
    let problem = problems::shape_among(written, "a norm", &["shape", "n"])?;
    match problem.shape.split_last() {
        Some((&length, rows)) if length.max(rows.iter().product()) <= 1 << 30 => Ok(problem),
        _ => Err(Diagnostic::error(
            written.span,
            "a norm cannot take this shape",
            "give it a last axis, and at most 2^30 rows of 2^30 elements",
        )),
    }
}

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    matrix::check(kernel, &RULES, diagnostics);
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a norm", diagnostics);
    let lower_row = |row: &'r Row| {
        let (op, input) =
            (diagnostics.take(op(row.get("op")?)), diagnostics.take(dtype(row.get("dtype")?)));
        let output = row.get("out").map_or(input, |out| diagnostics.take(output_dtype(out)));
        Some(lowered_row(
            &lowering.spec.name.value,
            row,
            Norm { op: op?, input: input?, output: output? },
        ))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    let op =
        launcher::named_param(lowering, kernel, "op", &Op::ALL.map(|(name, _)| name), diagnostics);
    let doc = [
        "Normalises each row of `x`, along its last axis. `out` may be `x` itself.",
        "softmax and log_softmax work on `scale * x + mask`. With `causal`, the last row of each",
        "matrix sees every column, and each earlier row one less.",
        "layer_norm and rms_norm work on `x + residual`, which `sum` gets. They add `eps`, by default",
        "1e-5, to the variance. They multiply the result by `weight`, and add `bias`.",
    ];
    let problems = kernel.problems.iter().filter_map(|it| diagnostics.take(problem(it))).collect();
    let interface = LAUNCHER.interface(
        doc.map(String::from).into(),
        vec![op],
        signature(kernel, rows),
        problems,
    );
    Some(Lowered { interface: Some(interface), lowered_rows })
}

fn lowered_row<'r>(library: &str, row: &'r Row, norm: Norm) -> LoweredRow<'r> {
    let Norm { op, input, output } = norm;
    let functor = match op.is_softmax() {
        true => format!("Exponentials<{}, {}>", op == Op::LogSoftmax, output.cpp()),
        false => format!("{op:?}"),
    };
    let cpp = format!("ks::normalize<ks::norms::{functor}, {}, {}>", input.cpp(), output.cpp());
    let stem = format!("norm_{}_{input}_to_{output}", op.name());
    let instantiation = Instantiation {
        cost: 3,
        compression_order: Some((input.bits(), input)),
        ..instantiation::of_kernel(cpp, "ks::norms::Params", stem, &["norm/kernel.cuh"])
    };
    let keys = vec![
        names::name_key(library, "op", op.name()),
        names::dtype_key(input),
        names::dtype_key(output),
    ];
    launcher::lowered_row(row, keys, instantiation, format!("{{{}}}", op.is_softmax()), norm)
}

/// The order of the args must agree with `ks::norms::Call`.
fn signature(kernel: &Kernel, rows: &Rows) -> Signature {
    let (tensor, scalar) = (
        |name| Arg::optional_input(name, Accepts::Tensor),
        |name| Arg::optional_input(name, Accepts::HostScalar),
    );
    let args = vec![
        Arg::output("out", Output::ChosenDtype),
        Arg::output("sum", Output::Optional),
        Arg::input("x", Accepts::Tensor),
        tensor("weight"),
        tensor("bias"),
        tensor("residual"),
        scalar("eps"),
        tensor("mask"),
        scalar("scale"),
        Arg::with_default("causal", Dtype::Bool, 0),
    ];
    Signature {
        has_workspace: true,
        handwritten: Handwritten { rust_options: vec![RUST_BUILDER], ..Handwritten::default() },
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    }
}
