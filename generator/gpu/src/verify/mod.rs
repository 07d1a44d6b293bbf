//! Checks every route of a plan, on all cores.

pub mod report;

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_families::host_reference;
use kernsmith_harness::{
    Abandoned, Coverage, Device, Library, Outcome, Request, Rig, SharedDevice, requests,
};
use kernsmith_plan::Plan;

use self::report::{Report, RouteReport};

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Chooses the random values and layouts.
    pub seed: u64,
    /// The further error that is allowed at each step. With any, floats are of ordinary size only.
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
    let coverage = Coverage {
        arguments: &request.entry.signature.args,
        has_own_cases: true,
        problems: &request.problems(),
        ulps: settings.ulps,
    };
    host_reference(request.computation).check(&rig, &coverage, &mut rng)
}
