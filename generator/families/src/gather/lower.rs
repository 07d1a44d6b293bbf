//! Lowers a gather kernel. All its rows share one instance.

use std::sync::Arc;

use kernsmith_plan::lowering::{Lowered, Lowering};
use kernsmith_plan::rows::Rows;
use kernsmith_plan::{Accepts, Arg, Output, Overload, Problem, Signature, names};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

use super::{Gather, IndexCount};
use crate::common::launcher::{self, Launcher};
use crate::common::matrix::{self, Rules};
use crate::common::{instantiation, problems};

const LAUNCHER: Launcher = Launcher {
    header: "gather/launch.h",
    definitions: "gather/launch_impl.h",
    namespace: "ks::gathering",
    dtype_keys: &[("dtype", "x")],
    sizes: &["ks::gathering::note_sizes(call, detail, ks_sizes);"],
};

const RULES: Rules = Rules {
    needed: &["dtype"],
    optional: &[],
    arguments: &["axis"],
    example: "{dtype: [bf16, f32]}",
    has_expressions: false,
    check: |_, value| dtype(value).map(drop),
};

const PARAM: &str = "direction";
const DIRECTIONS: [&str; 2] = ["gather", "scatter"];

fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::dtype_among("gather", value, |it| it.bits() >= 8)
}

fn problem(written: &spec::Problem) -> Result<Problem, Diagnostic> {
    let mut problem = problems::shape_among(written, "a gather", &["shape", "axis", "indices"])?;
    let get = |name| written.sizes.iter().find(|(key, _)| key.value == name).map(|(_, it)| it);
    let (axis, span) =
        get("axis").map_or((&Value::Int(0), written.span), |it| (&it.value, it.span));
    problem.axis = problems::axis(axis, span, &problem.shape)?;
    let row: i64 = problem.shape.iter().product::<i64>() / problem.shape[problem.axis].max(1);
    match get("indices").map(|it| &it.value) {
        Some(&Value::Int(count @ 0..)) if count.saturating_mul(row.max(1)) <= 1 << 40 => {
            Ok(Problem { details: Some(Arc::new(IndexCount(count))), ..problem })
        }
        Some(Value::Int(0..)) => Err(Diagnostic::error(
            written.span,
            "this problem is too large",
            "keep its rows to 2^40 elements in all",
        )),
        _ => Err(Diagnostic::error(
            written.span,
            "this problem needs `indices`, which is one number: how many there are",
            wording!("write {}", example("{shape: [50257, 768], indices: 4096}")),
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
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a gather", diagnostics);
    let mut lowered_rows = Vec::new();
    for row in &rows.kept {
        let Some(dtype) = row.get("dtype").and_then(|it| diagnostics.take(dtype(it))) else {
            continue;
        };
        for (direction, scatters) in DIRECTIONS.into_iter().zip([false, true]) {
            let cpp = "ks::gather<ks::gathering::kThreads>".into();
            let instantiation = instantiation::of_kernel(
                cpp,
                "ks::gathering::Params",
                "gather".into(),
                &["gather/kernel.cuh"],
            );
            let keys = vec![
                names::name_key(&lowering.spec.name.value, PARAM, direction),
                names::dtype_key(dtype),
            ];
            lowered_rows.push(launcher::lowered_row(
                row,
                keys,
                instantiation,
                format!("{{{scatters}}}"),
                Gather { dtype, scatters },
            ));
        }
    }
    let direction = launcher::named_param(lowering, kernel, PARAM, &DIRECTIONS, diagnostics);
    let doc = [
        "A gather sets `out[i] = x[index[i]]` along `axis`, and a scatter `out[index[i]] = x[i]`.",
        "An index that is out of range gathers zeros, or scatters nothing. It sets `error` to 1, which",
        "is an optional i32 on the device that no call clears.",
    ];
    let problems = kernel.problems.iter().filter_map(|it| diagnostics.take(problem(it))).collect();
    let interface = LAUNCHER.interface(
        doc.map(String::from).into(),
        vec![direction],
        signature(kernel, rows),
        problems,
    );
    Some(Lowered { interface: Some(interface), lowered_rows })
}

/// The order of the args must agree with `ks::gathering::Call`.
fn signature(kernel: &Kernel, rows: &Rows) -> Signature {
    let args = vec![
        Arg::output("out", Output::FixedDtype),
        Arg::output("error", Output::Flag),
        Arg::input("x", Accepts::Tensor),
        Arg::input("index", Accepts::TensorOfOtherDtype),
        Arg::with_default("axis", Dtype::I32, 0),
    ];
    let overload = |word| Overload {
        word,
        param: PARAM,
        doc: None,
        renamed: None,
        takes_shape: false,
        needs_output: word == "scatter",
    };
    Signature {
        overloads: DIRECTIONS.map(overload).into(),
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    }
}
