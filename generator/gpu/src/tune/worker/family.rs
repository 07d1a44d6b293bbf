//! Calls the candidates of a family's kernel, and checks them against its host reference.

use std::sync::Mutex;
use std::{iter, mem, slice, thread};

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_families::host_reference;
use kernsmith_harness::{
    self as harness, ALIGNMENT, Abandoned, Argument, Coverage, Device, EntryPoint, Library,
    Mismatch, Outcome, Rig, SharedDevice,
};
use kernsmith_plan::{Plan, Problem};

use super::{Worker, Workload};
use crate::random_data::Draw;
use crate::slots::{Access, Part, Slots};
use crate::supervise::tell;
use crate::tune::jobs::{Candidate, Request};
use crate::tune::journal::{Finding, SkipReason};
use crate::tune::supervise::Message;
use crate::{Gpu, compare};

pub struct Calls<'a> {
    routes: Vec<harness::RouteCall<'a>>,
    problem: &'a Problem,
    workload: harness::Workload,
    library: Library,
    gpu: &'a Gpu,
    /// The device has yet to finish this candidate's call, so a fault is blamed on it.
    on_device: Mutex<Option<String>>,
}

impl<'a> Calls<'a> {
    pub fn new(
        plan: &'a Plan,
        request: &Request,
        problem: &'a Problem,
        library: Library,
        gpu: &'a Gpu,
    ) -> Self {
        let mut routes = harness::route_calls(plan, gpu.sm());
        routes.retain(|route| request.candidates.iter().any(|it| it.name == route.name));
        Calls {
            workload: host_reference(routes[0].computation).workload(problem),
            routes,
            problem,
            library,
            gpu,
            on_device: Mutex::default(),
        }
    }

    fn route(&self, candidate: &Candidate) -> Result<(&harness::RouteCall<'a>, EntryPoint)> {
        let route = self
            .routes
            .iter()
            .find(|route| route.name == candidate.name)
            .context("no such route")?;
        Ok((route, route.entry_point(&self.library)?))
    }

    /// Checks a candidate on the problem, or without one on `verify`'s own cases. Returns what was
    /// wrong.
    fn against_host(
        &self,
        shared: &SharedDevice,
        candidate: &Candidate,
        on_problem: bool,
    ) -> Result<Option<Mismatch>> {
        self.gpu.bind()?;
        let (route, entry_point) = self.route(candidate)?;
        let watcher = &|runs: bool| {
            let running = runs.then(|| candidate.name.clone());
            self.on_device.lock().expect("a store does not panic").clone_from(&running);
            tell(&Message::Running(running));
        };
        let (rig, rng) =
            (&Rig { shared, entry_point: &entry_point, watcher }, &mut Rng::with_seed(0));
        let coverage = Coverage {
            arguments: &route.entry.signature.args,
            has_own_cases: !on_problem,
            problems: if on_problem { slice::from_ref(self.problem) } else { &[] },
            ulps: 0,
        };
        Ok(match host_reference(route.computation).check(rig, &coverage, rng)? {
            Outcome::Failed(mismatch) => Some(mismatch),
            _ => None,
        })
    }
}

impl Workload for Calls<'_> {
    fn parts(&self) -> Vec<Part> {
        let named = self.workload.arguments.iter().zip(&self.routes[0].entry.signature.args);
        let parts = named.filter_map(|(argument, declared)| {
            let Argument::Tensor(dense) = argument else { return None };
            let is_output = declared.is_output();
            Some(Part {
                name: declared.name.clone(),
                dtype: dense.dtype,
                bytes: dense.bytes(),
                draw: Draw::Typical,
                access: if is_output { Access::Output } else { Access::Trusted },
            })
        });
        parts.collect()
    }

    fn workspace_bytes(&self, candidate: &Candidate) -> Result<usize> {
        // Nothing is read at these addresses, but the tensors must not overlap.
        let addresses = (1..).map(|part| (part << 48) + ALIGNMENT as u64);
        let tensors = self.workload.placed(addresses, self.gpu.ordinal());
        Ok(self.route(candidate)?.1.workspace_bytes(&tensors)?)
    }

    unsafe fn call(
        &self,
        candidate: &Candidate,
        addresses: &[u64],
        (workspace, bytes): (u64, usize),
        stream: usize,
    ) -> Result<()> {
        let tensors = self.workload.placed(addresses.iter().copied(), self.gpu.ordinal());
        Ok(unsafe { self.route(candidate)?.1.call_on(&tensors, workspace, bytes, stream) }?)
    }
}

impl Worker<'_> {
    /// The host reference takes most of the time, so all cores share the candidates.
    pub(super) fn verify_all(&mut self, request: &Request, calls: &Calls) -> Result<()> {
        let mut unverified = self.survivors(request);
        unverified.retain(|candidate| !self.findings.verified.contains(&candidate.name));
        let (shared, queue) = (SharedDevice::new(self.gpu), Mutex::new(unverified.into_iter()));
        let next = || queue.lock().expect("taking one does not panic").next();
        let work = || {
            iter::from_fn(next)
                .map(|it| (it, calls.against_host(&shared, it, false)))
                .collect::<Vec<_>>()
        };
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|it| it.join().expect("a check does not panic")).collect()
        });
        // After one candidate has failed on the device, the others' errors say nothing about them.
        if let Some(culprit) = calls.on_device.lock().expect("no store panicked").take() {
            outcomes.retain(|(it, outcome)| it.name == culprit || matches!(outcome, Ok(None)));
        }
        outcomes.sort_by_key(|(_, outcome)| {
            outcome.as_ref().err().map(|error| error.is::<Abandoned>())
        });
        for (candidate, outcome) in outcomes {
            if self.judge_by_host(candidate, outcome)? {
                self.report(Finding::Verified { candidate: candidate.name.clone() });
            }
        }
        Ok(())
    }

    /// The host reference is slow, so it checks only a result that disagrees with the last one it
    /// accepted.
    pub(super) fn check_family(
        &mut self,
        request: &Request,
        calls: &Calls,
        slots: &Slots,
    ) -> Result<()> {
        let (mut reference, mut latest, mut result) = (Vec::new(), Vec::new(), Vec::new());
        for candidate in self.survivors(request) {
            // Most tiles add in the same order, and give the same bits.
            if !self.run_once(candidate, calls, slots, &mut result)? || result == latest {
                continue;
            }
            let agrees = !reference.is_empty()
                && compare::difference(&slots.parts, &result, &reference, 1.0).is_none();
            if !agrees {
                let outcome = calls.against_host(&SharedDevice::new(self.gpu), candidate, true);
                if !self.judge_by_host(candidate, outcome)? {
                    continue;
                }
                reference.clone_from(&result);
            }
            mem::swap(&mut latest, &mut result);
        }
        Ok(())
    }

    /// Returns whether the host reference accepts the candidate's result.
    fn judge_by_host(
        &mut self,
        candidate: &Candidate,
        outcome: Result<Option<Mismatch>>,
    ) -> Result<bool> {
        let mismatch = match outcome {
            Ok(None) => return Ok(true),
            Ok(Some(mismatch)) => mismatch,
            Err(error) => return self.attempt(candidate, |_| Err::<(), _>(error)).map(|_| false),
        };
        let Mismatch { what, layout, element, .. } = mismatch;
        let place =
            element.map(|it| format!(": {} at {:?}, not {}", it.got, it.index, it.expected));
        self.skip(
            candidate,
            SkipReason::Wrong(format!("{what}{}, for {layout}", place.unwrap_or_default())),
        );
        Ok(false)
    }
}
