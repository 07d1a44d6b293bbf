//! Lowers a conv kernel. Every rank of a product shares its instances, and so do most directions.

use kernsmith_plan::lowering::{Interface, Lowered, Lowering};
use kernsmith_plan::rows::Rows;
use kernsmith_plan::{Arg, Dispatch, Problem, Steps};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, example};
use kernsmith_spec::{self as spec, Kernel, wording};

use crate::common::correlation::axes::{CONV, direction, is_direct, rank};
use crate::common::correlation::kernels::{self, Needs};
use crate::common::correlation::{Direction, geometry};
use crate::common::launcher::call_fields;
use crate::common::matrix::{self, Rules};
use crate::common::product::axes;
use crate::common::product::{Op, entry, instance};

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
    arguments: &["stride", "padding", "dilation", "groups"],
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
        tables: None,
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
        header: "common/correlation/launch.h",
        keys: kernels::keys(),
        speed_keys: 1,
        detail_type: "ks::mm::Detail".into(),
        sizes: vec!["ks::cv::note_sizes(call, ks_sizes);".into()],
        steps,
        compilation: None,
        stages: None,
    }
}
