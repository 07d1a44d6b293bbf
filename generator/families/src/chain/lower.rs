//! Lowers a chain kernel. Each row gets a few fused tiles, and the separate kernels.

use std::collections::BTreeMap;
use std::sync::Arc;

use kernsmith_plan::lowering::{Instantiation, Interface, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Arg, Dispatch, Key, KeyKind, KeyValue, Param, Problem, StageTable, Steps, names,
};
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, example};
use kernsmith_spec::{self as spec, Kernel, wording};

use super::axes::{self, ACTIVATIONS, CHAIN, FIRSTS};
use super::fused::{self, Fused, Tile};
use super::problems::{self, Sizes};
use super::{Chain, separate, signature};
use crate::common::correlation::kernels;
use crate::common::launcher::call_fields;
use crate::common::matrix;
use crate::common::product::axes::Result;
use crate::common::product::tiles::{Engine, Target};
use crate::common::product::{Activation, activation, entry, instance, matrices};

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    matrix::check(kernel, &axes::RULES, diagnostics);
    matrix::refuse_keys(kernel, &["identity"], CHAIN.noun, diagnostics);
    activation::check_keys(kernel, rows, &ACTIVATIONS, diagnostics);
    let convolves = axes::convolves(kernel, rows);
    let read = |written| diagnostics.take(declared_problem(kernel, rows, written));
    let problems: Vec<Problem> = kernel.problems.iter().filter_map(read).collect();

    let mut lowered_rows = Vec::new();
    for row in &rows.kept {
        let Some(chain) = axes::chain((kernel, rows, row), lowering, diagnostics) else { continue };
        let own: Vec<&Sizes> =
            problems.iter().map(Sizes::of).filter(|it| it.rank() == chain.rank).collect();
        match lower_row(row, &chain, &own, lowering.spec.wants_tuning_candidates()) {
            Ok(lowered) => lowered_rows.extend(lowered),
            Err(error) => diagnostics.push_once(error),
        }
    }
    entry::label(lowering, kernel, &FIRSTS.map(|(name, _)| name), &lowered_rows, diagnostics);

    // Both activations have the enum that a GEMM's has.
    let shared = lowering.param("activation", Activation::ALL.into_iter().map(|(name, _)| name));
    let signature = signature::signature(
        axes::default_activations(kernel, rows),
        convolves,
        entry::declared(&CHAIN, kernel, rows),
    );
    let (mut companions, mut helpers) = match convolves {
        true => (vec![instance::copier()], vec!["conv/launch_impl.h"]),
        false => (
            vec![instance::packer(), instance::copier()],
            vec!["gemm/launch_impl.h", "gemm/split_impl.h"],
        ),
    };
    helpers.push("chain/launch_impl.h");
    let is_gated = axes::may_be_gated(kernel, rows);
    companions.extend(is_gated.then(multiplier));
    let interface = Interface {
        doc: signature::doc(convolves),
        params: ACTIVATIONS.map(|name| Param { name: name.into(), ..shared.clone() }).into(),
        dispatch: dispatch(&signature.args, convolves, is_gated),
        signature,
        helpers,
        companions,
        problems,
        tunable: Ok(Box::new(move |written| problems::read(written, convolves))),
    };
    Some(Lowered { interface: Some(interface), lowered_rows })
}

fn declared_problem(kernel: &Kernel, rows: &Rows, written: &spec::Problem) -> Result<Problem> {
    let (has_input, convolves) =
        (written.sizes.iter().any(|(key, _)| key.value == "input"), axes::convolves(kernel, rows));
    let problem = problems::read(written, convolves || has_input)?;
    let (first, rank) = FIRSTS[Sizes::of(&problem).rank()];
    let is_listed = rows
        .declared(kernel, "first")
        .iter()
        .any(|it| matrix::word(&it.value).eq_ignore_ascii_case(first));
    if rank == 0 || is_listed || !written.calls.is_empty() {
        return Ok(problem);
    }
    let remedy = wording!("add {} to the matrix", example(&format!("first: [{first}]")));
    Err(Diagnostic::error(
        written.span,
        format!("no row starts with this problem's {first}"),
        remedy,
    ))
}

fn multiplier() -> Instantiation {
    let cpp = "ks::chain_gate<ks::chaining::kGateThreads>";
    instance::kernel(cpp.into(), "chaining::GateParams", "chain_gate".into(), "chain/gate.cuh")
}

fn key_values(Chain { first, second, is_gated, rank, .. }: &Chain, tile: &str) -> Vec<KeyValue> {
    let text: Arc<str> = is_gated.to_string().into();
    let gated = KeyValue { code: (*is_gated).into(), name: text.clone(), c: text };
    let activations = [first, second].map(|it| entry::name_key(it.activation.name()));
    let dtypes = [first.a, first.b, second.out].map(names::dtype_key);
    [&activations[..], &dtypes, &[entry::name_key(FIRSTS[*rank].0), gated, entry::name_key(tile)]]
        .concat()
}

fn lower_row<'r>(
    row: &'r Row,
    chain: &Chain,
    problems: &[&Sizes],
    has_tuning_candidates: bool,
) -> Result<Vec<LoweredRow<'r>>> {
    // Each engine has the architectures as the row names them, and as its kernels are compiled.
    let mut engines: BTreeMap<Engine, (Vec<Arch>, Vec<Arch>)> = BTreeMap::new();
    for &named in &row.archs {
        let (target, arch) = Target::of(&chain.first, named);
        engines.entry(target.engine).or_default().extend([(named, arch)]);
    }
    let mut lowered_rows = Vec::new();
    for (engine, (named, archs)) in engines {
        let fused = Fused { chain, engine };
        let usual: Vec<Option<Tile>> = match row.get("tile") {
            Some(written) => vec![
                fused::read_tile(written)?
                    .map(|it| fused.check(it, written, archs[0]))
                    .transpose()?,
            ],
            None => fused.usual_tiles(problems).into_iter().map(Some).chain([None]).collect(),
        };
        let others = fused.legal_tiles().into_iter().map(Some).filter(|it| !usual.contains(it));
        let others = others.filter(|_| has_tuning_candidates && row.get("tile").is_none());
        for tile in usual.iter().copied().chain(others) {
            let (name, instantiation, stages) = match tile {
                Some(tile) => (fused.name(tile), fused.instantiation(tile), Vec::new()),
                None => {
                    let stages = separate::stages(row, &named, chain, problems)?;
                    // A route must have an instance, so this one takes its first stage's.
                    (separate::NAME.into(), stages[0].instantiation.clone(), stages)
                }
            };
            let archs = stages.first().map_or(&archs, |it| &it.archs).clone();
            lowered_rows.push(LoweredRow {
                computation: Some(Arc::new(Chain { tile, ..chain.clone() })),
                is_only_for_tuning: !usual.contains(&tile),
                stages,
                ..LoweredRow::new(
                    row,
                    archs,
                    key_values(chain, &name),
                    instantiation,
                    fused.detail(tile),
                )
            });
        }
    }
    Ok(lowered_rows)
}

fn dispatch(args: &[Arg], convolves: bool, is_gated: bool) -> Dispatch {
    use KeyKind::{Bool, Dtype, Name};
    let tensors = call_fields(&args[..args.len() - usize::from(convolves)]);
    let companion = |index: usize| format!("ks_entry::kCompanions[{index}]");
    let multiplier =
        if is_gated { companion(2 - usize::from(convolves)) } else { "nullptr".into() };
    let (geometry, run, copiers) = match convolves {
        true => ("geometry", "run_convolution", format!("{}, nullptr", companion(0))),
        false => ("nullptr", "run_gemm", format!("{}, {}", companion(1), companion(0))),
    };
    let steps = Steps::Delegated {
        tables: None,
        call: format!("const ks::chaining::Call call = {{{tensors}, activation1, activation2, {convolves}, {geometry}}};"),
        outputs: "ks::chaining::outputs(call, ks_query)".into(),
        force: Some("ks::chaining::force_tile"),
        setup: vec![
            format!("const ks::chaining::Kernels kernels = {{ks_entry::stages::kTable, ks_entry::stages::kDetails, ks::chaining::{run}, {copiers}, {multiplier}}};"),
            "std::int64_t keys[ks::mm::kKeys];".into(),
            "KS_TRY(ks::chaining::select(ks_entry::kTable, ks_entry::kDetails, kernels, call, keys));".into(),
        ],
        launch: "ks::chaining::launch(call, choice, detail, kernels, {workspace, workspace_bytes}, stream)".into(),
        workspace: "ks::chaining::workspace(call, choice, detail, kernels, workspace_bytes)".into(),
    };
    let keys = [
        (ACTIVATIONS[0], Name),
        (ACTIVATIONS[1], Name),
        ("dtype", Dtype),
        ("dtype_b", Dtype),
        ("out", Dtype),
        ("first", Name),
        ("gated", Bool),
        ("tile", Name),
    ];
    Dispatch {
        header: "chain/launch.h",
        keys: keys.map(|(name, kind)| Key { name: name.into(), kind }).into(),
        speed_keys: 1,
        detail_type: "ks::chaining::Detail".into(),
        sizes: vec!["ks::chaining::note_sizes(call, ks_sizes);".into()],
        steps,
        compilation: None,
        stages: Some(StageTable {
            keys: if convolves { kernels::keys() } else { matrices::keys() },
            detail_type: "ks::mm::Detail".into(),
        }),
    }
}
