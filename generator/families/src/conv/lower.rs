//! Lowers a conv kernel. Every rank and direction of a product shares its instances.

use std::sync::Arc;

use kernsmith_plan::lowering::{Interface, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{Arg, Computation, Dispatch, KeyKind, KeyValue, Problem, Steps};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype::{self, *};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

use super::geometry::{self, Geometry};
use super::route::{Convolution, Direction};
use crate::common::launcher::call_fields;
use crate::common::matrix::{self, Rules, word};
use crate::common::product::axes::{self, ProductFamily, Result, among, named};
use crate::common::product::tile_axes::Wanted;
use crate::common::product::tiles::{Target, Tile};
use crate::common::product::{Op, Product, entry, instance};

const CONV: ProductFamily = ProductFamily {
    noun: "a convolution",
    inputs: &[F16, Bf16, F32, F64, Cf32, I16, I8, U8, I4, U4],
};
const WITH_GRADIENTS: [Dtype; 4] = [F16, Bf16, F32, F64];
const DIRECT: &str = "direct";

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

fn rank(value: &Spanned<Value>) -> Result<usize> {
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

fn direction(value: &Spanned<Value>) -> Result<Direction> {
    named("direction", value, &Direction::ALL)
}

fn is_direct(tile: &Spanned<Value>) -> bool {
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
    let has_tuning_candidates = lowering.spec.wants_tuning_candidates();
    let lower = |row, product| lower_row(row, product, &problems, has_tuning_candidates);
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

fn lower_row<'r>(
    row: &'r Row,
    product: Product,
    problems: &[Problem],
    has_tuning_candidates: bool,
) -> Result<Vec<LoweredRow<'r>>> {
    let rank = row.get("rank").map_or(Ok(2), rank)?;
    let directions = Direction::ALL.map(|(_, direction)| direction);
    let allowed = if WITH_GRADIENTS.contains(&product.a) { &directions } else { &directions[..1] };
    let subject = format!("{} of {}", CONV.noun, product.a);
    let direction = among((row, "direction"), direction, Direction::name, (&subject, allowed))?;

    let geometries =
        problems.iter().filter_map(|it| Some((&it.shape[..], it.details::<Geometry>()?)));
    let (thin, wide): (Vec<(_, &Geometry)>, Vec<_>) =
        geometries.filter(|(_, it)| it.rank() == rank).partition(|(_, it)| it.suits_direct());
    let (has_direct, has_tiles) = match row.get("tile") {
        Some(tile) => (is_direct(tile), !is_direct(tile)),
        None => (wide.is_empty() || !thin.is_empty(), thin.is_empty() || !wide.is_empty()),
    };

    let count =
        KeyValue { code: rank as i64, name: rank.to_string().into(), c: rank.to_string().into() };
    let keys = [entry::name_key(direction.name()), count];
    let computation =
        |tile| Arc::new(Convolution { product: product.clone(), direction, rank, tile }) as _;
    let mut lowered_rows = Vec::new();
    let has_tuning_candidates = has_tuning_candidates && row.get("tile").is_none();
    if has_tiles || has_tuning_candidates {
        let sizes: Vec<_> = wide.iter().map(|(input, it)| direction.sizes(input, it)).collect();
        let target = |arch| {
            let (target, arch) = Target::of(&product.widened(), arch);
            (target.for_convolution(), arch)
        };
        let computation = |Tile { m, n, .. }| computation(Some([m, n]));
        let wanted = Wanted { problems: &sizes, has_usual: has_tiles, has_tuning_candidates };
        lowered_rows = entry::tiled_rows(row, &product, target, wanted, keys.clone(), computation)?;
    }
    if has_direct || has_tuning_candidates {
        let direct = direct_row(row, &product, keys, computation(None));
        lowered_rows.push(LoweredRow { is_only_for_tuning: !has_direct, ..direct });
    }
    Ok(lowered_rows)
}

/// Lowers a row to the direct kernel, which multiplies exactly, and so does not split i16 into
/// bytes.
fn direct_row<'r>(
    row: &'r Row,
    product: &Product,
    keys: [KeyValue; 2],
    computation: Arc<dyn Computation>,
) -> LoweredRow<'r> {
    let plain = Product { op: Op::Mul, strategy: None, ..product.widened() };
    let loaded = [plain.a, plain.b];
    let name = instance::types_name(&plain, loaded);
    let cpp = format!("ks::conv_direct<ks::mm::{name}>");
    let kernel = instance::kernel(cpp, "cv::Params", format!("conv_{name}"), "conv/direct.cuh");
    let types = instance::types(&plain, loaded.map(instance::element));
    LoweredRow {
        row,
        archs: row.archs.clone(),
        keys: entry::key_values(product, keys, DIRECT),
        instantiation: instance::configured(kernel, product, &name, &types, 2),
        detail: instance::direct_detail(&plain, geometry::LARGEST_DIRECT_GROUP),
        computation: Some(computation),
        name_in_module: None,
        unreachable: None,
        is_only_for_tuning: false,
    }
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
