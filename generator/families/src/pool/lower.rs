//! Lowers a pool kernel: its signature, and an instantiation for each row.

use kernsmith_plan::lowering::{Instantiation, Lowered, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, ArgKind, Fields, Handwritten, Output, Problem, RustOptions, Signature, names,
};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel};

use super::{Geometry, Pool, geometry};
use crate::common::launcher::{self, Launcher};
use crate::common::matrix::{self, Rules};
use crate::common::{PER_AXIS_PYTHON, instantiation};

const LAUNCHER: Launcher = Launcher {
    header: "pool/launch.h",
    definitions: "pool/launch_impl.h",
    namespace: "ks::pooling",
    dtype_keys: &[("dtype", "x")],
    sizes: &["ks::pooling::note_sizes(call, ks_sizes);"],
};

const RULES: Rules = Rules {
    needed: &["op", "dtype"],
    optional: &[],
    arguments: &["window", "stride", "padding", "dilation", "ceil_mode"],
    example: "{op: [max, avg], dtype: [f16, f32]}",
    has_expressions: false,
    check: |axis, value| {
        if axis == "op" { is_average(value).map(drop) } else { dtype(value).map(drop) }
    },
};

const OPS: [&str; 2] = ["max", "avg"];

const GEOMETRY: Fields = Fields {
    c_type: "ks_pool",
    rust_type: "_abi::Window",
    python_class: "_Window",
    keywords: &[
        ["window", "_PerAxis | None", "None"],
        ["stride", "_PerAxis | None", "None"],
        ["padding", "_Padding", "0"],
        ["dilation", "_PerAxis", "1"],
        ["ceil_mode", "_py.bool", "False"],
        ["count_include_pad", "_py.bool", "True"],
    ],
};

const RUST_BUILDER: RustOptions = RustOptions {
    name: "pool",
    rust_type: "::kernsmith_runtime::Pool<'_>",
    replaces: &["geometry"],
    unpack: "_abi::window::<S>(pool, &x)?",
};

fn is_average(value: &Spanned<Value>) -> Result<bool, Diagnostic> {
    matrix::operation(
        "pool",
        value,
        &[(OPS[0], false), (OPS[1], true)],
        &[("average", "avg"), ("mean", "avg")],
    )
}

fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::dtype_among("pool", value, |it| {
        matrix::has_arithmetic(it) && !it.is_complex() && it != Dtype::Bool
    })
}

fn declared_problem(
    kernel: &Kernel,
    rows: &Rows,
    written: &spec::Problem,
) -> Result<Problem, Diagnostic> {
    let problem = geometry::problem(written)?;
    let has_max = rows.declared(kernel, "op").iter().any(|it| !is_average(it).unwrap_or(false));
    if has_max
        || !written.calls.is_empty()
        || Geometry::of(&problem).motions.iter().all(|it| it.dilation == 1)
    {
        return Ok(problem);
    }
    Err(Diagnostic::error(
        written.span,
        "only max takes a `dilation`",
        "remove it, or add max to `op`",
    ))
}

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    matrix::check(kernel, &RULES, diagnostics);
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a pooling", diagnostics);
    let lower_row = |row: &'r Row| {
        let (is_average, dtype) = (
            diagnostics.take(is_average(row.get("op")?)),
            diagnostics.take(dtype(row.get("dtype")?)),
        );
        let pool @ Pool { is_average, dtype } = Pool { is_average: is_average?, dtype: dtype? };
        let op = OPS[usize::from(is_average)];
        diagnostics.take(matrix::check_pair(
            op,
            |it| !is_average || (it.is_float() && !it.is_complex()),
            dtype,
            row,
        ))?;
        let cpp = format!(
            "ks::pool<ks::pooling::{}, {}>",
            if is_average { "Average" } else { "Max" },
            dtype.cpp()
        );
        let instantiation = Instantiation {
            cost: 2,
            compression_order: Some((dtype.bits(), dtype)),
            ..instantiation::of_kernel(
                cpp,
                "ks::pooling::Params",
                format!("pool_{op}_{dtype}"),
                &["pool/kernel.cuh"],
            )
        };
        let keys =
            vec![names::name_key(&lowering.spec.name.value, "op", op), names::dtype_key(dtype)];
        Some(launcher::lowered_row(row, keys, instantiation, format!("{{{is_average}}}"), pool))
    };
    let lowered_rows = rows.kept.iter().filter_map(lower_row).collect();
    let op = launcher::named_param(lowering, kernel, "op", &OPS, diagnostics);
    let doc = [
        "Takes the maximum or the average of each window of `x`, whose channels are last.",
        "Without a `window` it pools each whole image. The `stride` is by default that of the window.",
    ];
    let args = vec![
        Arg::output("out", Output::FixedDtype),
        Arg::input("x", Accepts::Tensor),
        Arg::new("geometry", ArgKind::Fields(&GEOMETRY)),
    ];
    let handwritten = Handwritten {
        python_modules: vec![PER_AXIS_PYTHON, include_str!("window.py")],
        rust_options: vec![RUST_BUILDER],
        ..Handwritten::default()
    };
    let signature = Signature {
        handwritten,
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    };
    let read = |written| diagnostics.take(declared_problem(kernel, rows, written));
    let problems = kernel.problems.iter().filter_map(read).collect();
    Some(Lowered {
        interface: Some(LAUNCHER.interface(
            doc.map(String::from).into(),
            vec![op],
            signature,
            problems,
        )),
        lowered_rows,
    })
}
