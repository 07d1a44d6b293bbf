//! Checks every route of a plan: the families' here, on all cores, and the templates' in `worker`.

pub mod report;
pub mod templates;
pub mod worker;

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_families::host_reference;
use kernsmith_harness::{
    Abandoned, Coverage, Device, Library, Outcome, Rig, RouteCall, SharedDevice, route_calls,
};
use kernsmith_plan::Plan;

use self::report::{Report, RouteReport};

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The seed chooses the random values and layouts.
    pub seed: u64,
    /// Each step may be off by this many more ulps. Above 0, only floats of ordinary size are
    /// tested.
    pub ulps: u32,
}

/// Checks the routes of the built-in families. `library` must have been built from `plan`. `progress` is called once for each route.
pub fn check(
    plan: &Plan,
    library: &Library,
    device: &dyn Device,
    settings: Settings,
    progress: &(dyn Fn() + Sync),
) -> Result<Report> {
    device.bind()?;
    let route_calls = route_calls(plan, device.sm());
    let shared = SharedDevice::new(device);
    let outcomes: Vec<OnceLock<Outcome>> = route_calls.iter().map(|_| OnceLock::new()).collect();
    let (next, first_error) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        while first_error.get().is_none() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(route_call) = route_calls.get(index) else { break };
            match check_route(route_call, library, &shared, settings) {
                Ok(outcome) => drop(outcomes[index].set(outcome)),
                Err(error) if error.is::<Abandoned>() => break,
                Err(error) => drop(first_error.set(error.context(route_call.name.clone()))),
            }
            progress();
        }
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(route_calls.len());
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    if let Some(error) = first_error.into_inner() {
        return Err(error);
    }

    let outcomes = outcomes.into_iter().filter_map(OnceLock::into_inner);
    let routes = route_calls.into_iter().zip(outcomes).map(|(route_call, outcome)| {
        let cpp = plan.instances[route_call.route.instance].cpp.clone();
        RouteReport::new(route_call.name, cpp, outcome)
    });
    let mut report = Report {
        device: device.name().to_owned(),
        arch: format!("sm_{}", device.sm()),
        seed: settings.seed,
        ..Report::default()
    };
    report.extend(routes);
    Ok(report)
}

/// The seed depends on a route's name and not its position, so that `--only` repeats a failure.
fn seed_for(name: &str, seed: u64) -> u64 {
    let mix = |seed: u64, byte: u8| Rng::with_seed(seed ^ u64::from(byte)).u64(..);
    name.bytes().fold(mix(seed, 0), mix)
}

fn check_route(
    route_call: &RouteCall,
    library: &Library,
    shared: &SharedDevice,
    settings: Settings,
) -> Result<Outcome> {
    if let Some(reason) = route_call.unreachable.clone() {
        return Ok(Outcome::NotChecked { reason });
    }
    shared.device.bind()?;
    let mut rng = Rng::with_seed(seed_for(&route_call.name, settings.seed));
    let entry_point = route_call.entry_point(library)?;
    let rig = Rig { shared, entry_point: &entry_point, watcher: &|_| {} };
    let coverage = Coverage {
        arguments: &route_call.entry.signature.args,
        has_own_cases: true,
        problems: &route_call.problems(),
        ulps: settings.ulps,
    };
    host_reference(route_call.computation).check(&rig, &coverage, &mut rng)
}
