//! Checks every route of a plan, on all cores.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith::family::Semantics;
use kernsmith::family::elementwise::Formula;
use kernsmith::plan::{Plan, Problem};

use super::arena::Rig;
use super::cases::cases;
use super::checker::Checker;
use super::reference::{Reference, arithmetic_dtype};
use super::report::{Outcome, Report, RouteReport};
use super::shared::{Abandoned, SharedDevice};
use super::values::Values;
use super::{compact, conv, gemm, problem, scan};
use crate::gpu::{Device, EntryPoint, Library, Request, requests};

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Settings {
    /// Chooses the random values and layouts
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// For fast-math builds: allow N more ulps at every step, and use floats of ordinary size only
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub ulps: u32,
}

/// `library` was built from `plan`. `progress` is called once for each route.
pub fn check(
    plan: &Plan,
    library: &Library,
    device: &dyn Device,
    settings: Settings,
    progress: &(dyn Fn() + Sync),
) -> Result<Report> {
    device.bind()?;
    let requests = requests(plan, device.sm());
    let shared = SharedDevice::new(device);
    let outcomes: Vec<OnceLock<Outcome>> = requests.iter().map(|_| OnceLock::new()).collect();
    let (next, first_error) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        while first_error.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(request) = requests.get(index) else { break };
            match check_route(request, library, &shared, settings) {
                Ok(outcome) => drop(outcomes[index].set(outcome)),
                Err(error) if error.is::<Abandoned>() => break,
                Err(error) => drop(first_error.set(error.context(request.name.clone()))),
            }
            progress();
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(requests.len());
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    if let Some(error) = first_error.into_inner() {
        return Err(error);
    }

    let outcomes = outcomes.into_iter().filter_map(OnceLock::into_inner);
    let routes = requests.into_iter().zip(outcomes).map(|(request, outcome)| RouteReport {
        cpp: plan.instances[request.route.instance].cpp.clone(),
        request: request.name,
        outcome,
    });
    let routes: Vec<RouteReport> = routes.collect();
    let count = |kind: fn(&Outcome) -> bool| routes.iter().filter(|it| kind(&it.outcome)).count();
    Ok(Report {
        device: device.name().to_owned(),
        arch: format!("sm_{}", device.sm()),
        seed: settings.seed,
        passed: count(|outcome| matches!(outcome, Outcome::Passed { .. })),
        failed: count(|outcome| matches!(outcome, Outcome::Failed(_))),
        not_checked: count(|outcome| matches!(outcome, Outcome::NotChecked { .. })),
        routes,
    })
}

fn check_route(
    request: &Request,
    library: &Library,
    shared: &SharedDevice,
    settings: Settings,
) -> Result<Outcome> {
    if let Some(reason) = request.unreachable.clone() {
        return Ok(Outcome::NotChecked { reason });
    }
    shared.device.bind()?;
    // Seeded by name, so that `--only` repeats a failure.
    let mix = |seed: u64, byte: u8| Rng::with_seed(seed ^ u64::from(byte)).u64(..);
    let mut rng = Rng::with_seed(request.name.bytes().fold(mix(settings.seed, 0), mix));
    let entry_point = request.entry_point(library)?;
    let rig = Rig { shared, entry_point: &entry_point, watcher: &|_| {} };
    let problems = &request.problems();
    match request.semantics {
        Semantics::Scan(semantics) => {
            scan::check(&rig, semantics, problems, settings.ulps, &mut rng)
        }
        Semantics::Compact(op, dtype) => compact::check(&rig, *op, *dtype, problems, &mut rng),
        Semantics::Gemm(route) => gemm::check(&rig, route, problems, settings.ulps, &mut rng),
        Semantics::Conv(route) => conv::check(&rig, route, problems, settings.ulps, &mut rng),
        Semantics::Elementwise(formula) => {
            check_elementwise(request, formula, entry_point, shared, settings, rng)
        }
    }
}

fn check_elementwise(
    request: &Request,
    formula: &Formula,
    entry_point: EntryPoint,
    shared: &SharedDevice,
    settings: Settings,
    mut rng: Rng,
) -> Result<Outcome> {
    let values = Values::new(formula.input, settings.ulps > 0);
    let scalars = Values::new(arithmetic_dtype(formula.input), settings.ulps > 0);
    let reference = Reference::new(formula, settings.ulps);
    let cases = cases(formula, reference.takes_alpha(), &values, &scalars, &mut rng);
    let checker = Checker { shared, request, formula, entry_point, reference, values: &values };

    let mut elements = 0;
    for case in &cases {
        if let Some(mismatch) = checker.check(case, &mut rng).with_context(|| case.to_string())? {
            return Ok(Outcome::Failed(mismatch));
        }
        elements += case.out.elements() as u64;
    }
    let problems = request.problems();
    for Problem { shape, .. } in &problems {
        let checked = problem::check(&checker, shape, &mut rng);
        if let Some(mismatch) = checked.with_context(|| format!("problem {shape:?}"))? {
            return Ok(Outcome::Failed(mismatch));
        }
        elements += shape.iter().product::<i64>() as u64;
    }
    Ok(Outcome::Passed { calls: cases.len() + problems.len(), elements })
}
