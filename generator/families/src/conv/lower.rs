//! Lowers a conv kernel. Every rank of a product shares its instances, and so do most directions.

use kernsmith_plan::lowering::{Interface, Lowered, Lowering};
use kernsmith_plan::rows::Rows;
use kernsmith_plan::{Arg, Dispatch, KeyKind, Problem, Steps};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype::*;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

use super::geometry;
use super::kernels::{self, Needs};
use super::route::Direction;
use crate::common::launcher::call_fields;
use crate::common::matrix::{self, Rules, word};
use crate::common::product::axes::{self, ProductFamily, Result, named};
use crate::common::product::{Op, entry, instance};

pub(super) const CONV: ProductFamily = ProductFamily {
    noun: "a convolution",
    inputs: &[F16, Bf16, F32, F64, Cf32, I16, I8, U8, I4, U4],
};
pub(super) const DIRECT: &str = "direct";

const RULES: Rules = Rules {
    needed: &["dtype"],
    optional: &[
        "rank",
        "direction",
        "dtype_b",
        "out",
        "op",
        "activation",
        "strategy",
        "tile",
        "stages",
        "cluster",
    ],
    example: "{rank: [2], dtype: [f16]}",
    has_expressions: false,
    check: |axis, value| match axis {
        "rank" => rank(value).map(drop),
        "direction" => direction(value).map(drop),
        "op" if direction(value).is_ok() => {
            let remedy = wording!(
                "write {}; `op` is mul or tf32",
                example(&format!("direction: [{}]", value.value))
            );
            Err(Diagnostic::error(value.span, format!("`{}` is not an `op`", value.value), remedy))
        }
        "tile" if is_direct(value) => Ok(()),
        "tile" => axes::check(&CONV, axis, value).map_err(|error| Diagnostic {
            remedy: wording!("{}. The other kernel is `direct`", error.remedy),
            ..error
        }),
        _ => axes::check(&CONV, axis, value),
    },
};

const DOC: [&str; 3] = [
    "Computes `out = activation(alpha * conv(x, w) + beta * c + bias)`, with the channels last.",
    "The output's gradient takes the place of `x` for dgrad, and of `w` for wgrad.",
    "c, alpha, beta and bias are optional.",
];

pub(super) fn rank(value: &Spanned<Value>) -> Result<usize> {
    match value.value {
        Value::Int(rank @ 1..=3) => Ok(rank as usize),
        _ => {
            let remedy = "give the number of spatial axes: 1, 2 or 3";
            Err(Diagnostic::error(
                value.span,
                format!("`rank` cannot be `{}`", value.value),
                remedy,
            ))
        }
    }
}

pub(super) fn direction(value: &Spanned<Value>) -> Result<Direction> {
    named("direction", value, &Direction::ALL)
}

pub(super) fn is_direct(tile: &Spanned<Value>) -> bool {
    word(&tile.value) == DIRECT
}

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    matrix::check(kernel, &RULES, diagnostics);
    let problems = problems(kernel, rows, diagnostics);
    let mut written = rows.declared(kernel, "direction").into_iter();
    let needs = Needs {
        problems: &problems,
        has_gradients: written.any(|it| direction(&it).is_ok_and(|it| it != Direction::Forward)),
        has_tuning_candidates: lowering.spec.wants_tuning_candidates(),
    };
    let lower = |row, product| kernels::lower_row(row, product, needs);
    let lowered_rows = entry::lower_rows(&CONV, lowering, kernel, rows, lower, diagnostics);
    let directions = Direction::ALL.map(|(name, _)| name);
    entry::label(lowering, kernel, &directions, &lowered_rows, diagnostics);

    let mut params = entry::params(lowering, &[Op::Mul, Op::Tf32]);
    params.push(lowering.param("direction", directions.into_iter()));
    let signature = super::signature::signature(kernel, entry::declared(&CONV, kernel, rows));
    let interface = Interface {
        doc: DOC.map(String::from).into(),
        params,
        dispatch: dispatch(&signature.args),
        signature,
        helpers: vec!["conv/launch_impl.h"],
        companions: vec![instance::copier()],
        problems,
        tunable: Ok(Box::new(geometry::problem)),
    };
    Some(Lowered { interface: Some(interface), lowered_rows })
}

fn problems(kernel: &Kernel, rows: &Rows, diagnostics: &mut Diagnostics) -> Vec<Problem> {
    let written = rows.declared(kernel, "rank");
    let ranks: Vec<usize> = written.iter().filter_map(|value| rank(value).ok()).collect();
    let has_default = written.is_empty() || rows.kept.iter().any(|row| row.get("rank").is_none());
    let read = |written: &spec::Problem| {
        let problem = geometry::problem(written)?;
        let rank = problem.shape.len() - 2;
        if ranks.contains(&rank) || rank == 2 && has_default || !written.calls.is_empty() {
            return Ok(problem);
        }
        let message = format!("no row has this problem's `rank`, which is {rank}");
        Err(Diagnostic::error(
            written.span,
            message,
            wording!("add {} to the matrix", example(&format!("rank: [{rank}]"))),
        ))
    };
    kernel.problems.iter().filter_map(|written| diagnostics.take(read(written))).collect()
}

fn dispatch(args: &[Arg]) -> Dispatch {
    let tensors = call_fields(&args[..args.len() - 1]);
    let steps = Steps::Delegated {
        call: format!("ks::cv::Call call = {{{{{tensors}, op, activation}}, direction, geometry}};"),
        outputs: "ks::cv::outputs(call, ks_query)".into(),
        force: Some("ks::cv::force_tile"),
        setup: vec![
            "std::int64_t keys[ks::mm::kKeys];".into(),
            "KS_TRY(ks::cv::select(ks_entry::kTable, ks_entry::kDetails, call, keys));".into(),
        ],
        launch: "ks::cv::launch(call, choice, detail, ks_entry::kCompanions[0], {workspace, workspace_bytes}, stream)".into(),
        workspace: "ks::cv::workspace(call, choice, detail, workspace_bytes)".into(),
    };
    Dispatch {
        header: "conv/launch.h",
        keys: entry::keys([("direction", KeyKind::Name), ("rank", KeyKind::Int)]),
        speed_keys: 1,
        detail_type: "ks::mm::Detail".into(),
        sizes: vec!["ks::cv::note_sizes(call, ks_sizes);".into()],
        steps,
        compilation: None,
    }
}
