//! The worker is the child process that checks and times the candidates, and tells its parent what
//! it finds.

mod family;
mod samples;
mod template;
mod timing;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use kernsmith_harness::{Buffer, Device, Library, Refusal};
use kernsmith_plan::Problem;
use signal_hook::low_level;

use super::TuneInput;
use super::candidates::Candidates;
use super::jobs::{self, Candidate, Request};
use super::journal::{Finding, Findings, SkipReason, on_problem};
use super::supervise::Message;
use crate::Gpu;
use crate::slots::{Part, Slots};
use crate::stopwatch::Stopwatch;
use crate::supervise::{end_with_parent, tell};

/// A workload calls the candidates of one request on one problem.
trait Workload {
    /// Describes the device memory that a call takes, in order.
    fn parts(&self) -> Vec<Part>;

    fn workspace_bytes(&self, candidate: &Candidate) -> Result<usize>;

    /// # Safety
    /// There are live parts at `addresses`, and the workspace is as large as was asked.
    unsafe fn call(
        &self,
        candidate: &Candidate,
        addresses: &[u64],
        workspace: (u64, usize),
        stream: usize,
    ) -> Result<()>;
}

struct Worker<'a> {
    gpu: &'a Gpu,
    library: Library,
    stopwatch: Stopwatch<'a>,
    findings: Findings,
    guard: Option<Guard>,
}

/// Holds the problem in hand, if its kernel's rules are guarded. A candidate that they do not
/// choose for it need not be right on it, so a fault there rules the candidate out on this problem
/// alone.
struct Guard {
    problem: String,
    /// The rules choose this route.
    by_rules: Option<usize>,
}

pub fn run(input: &TuneInput, folder: &Path) -> Result<()> {
    end_with_parent();
    let candidates = Candidates::open(input, folder)?;
    if let Err(error) = work(&candidates, folder) {
        tell(&Message::Failed(format!("{error:#}")));
    }
    Ok(())
}

fn work(candidates: &Candidates, folder: &Path) -> Result<()> {
    let gpu = Gpu::open()?;
    gpu.bind()?;
    // SAFETY: its digest is that of the library that was built from this plan.
    let library = unsafe { Library::open(&candidates.library, &candidates.plan.name) }?;
    let mut worker = Worker {
        gpu: &gpu,
        library,
        stopwatch: Stopwatch::new(&gpu)?,
        findings: Findings::read(folder)?,
        guard: None,
    };
    let requests = jobs::requests(candidates);
    for (request, (text, problem)) in jobs::pending(&requests, &worker.findings).collect::<Vec<_>>()
    {
        let seconds = worker
            .measure(candidates, request, problem)
            .with_context(|| format!("{} on {text}", request.name))?;
        worker.report(Finding::Timed {
            request: request.name.clone(),
            problem: text.clone(),
            seconds,
        });
    }
    Ok(())
}

impl Worker<'_> {
    fn measure(
        &mut self,
        all: &Candidates,
        request: &Request,
        problem: &Problem,
    ) -> Result<BTreeMap<String, f64>> {
        self.guard = None;
        if request.entry.other_symbols.trial.is_some() {
            return self.measure_template(&all.plan, request, problem);
        }
        let workload = family::Calls::new(&all.plan, request, problem, self.library, self.gpu);
        self.verify_all(request, &workload)?;
        let slots = Slots::new(self.gpu, workload.parts())?;
        self.check_family(request, &workload, &slots)?;
        self.time(request, &workload, &slots)
    }

    fn survivors<'r, 'p>(&self, request: &'r Request<'p>) -> Vec<&'r Candidate<'p>> {
        request.candidates.iter().filter(|it| !self.is_skipped(it)).collect()
    }

    fn is_skipped(&self, candidate: &Candidate) -> bool {
        let skipped = &self.findings.skipped;
        skipped.contains_key(&candidate.name) || skipped.contains_key(&self.blamed(candidate))
    }

    /// Returns the name to record as skipped if the candidate has a fault now.
    fn blamed(&self, candidate: &Candidate) -> String {
        match &self.guard {
            Some(guard) if guard.by_rules != Some(candidate.index) => {
                on_problem(&candidate.name, &guard.problem)
            }
            _ => candidate.name.clone(),
        }
    }

    fn report(&mut self, finding: Finding) {
        tell(&Message::Found(finding.clone()));
        self.findings.add(finding);
    }

    fn skip(&mut self, candidate: &Candidate, fault: SkipReason) {
        self.report(Finding::Skipped { candidate: self.blamed(candidate), fault });
    }

    /// Runs a step whose failure is blamed on the candidate. Returns `None` if the call was
    /// refused, and the candidate therefore skipped.
    fn attempt<T>(
        &mut self,
        candidate: &Candidate,
        step: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.attempt_as(self.blamed(candidate), step)
    }

    /// Works like `attempt`, but records a failure under this name.
    fn attempt_as<T>(
        &mut self,
        name: String,
        step: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        tell(&Message::Running(Some(name.clone())));
        let outcome = step(self);
        if let Err(error) = self.gpu.synchronize() {
            let fault = SkipReason::Crashed(error.root_cause().to_string());
            self.report(Finding::Skipped { candidate: name, fault });
            // The context is lost, so the parent starts another worker.
            low_level::exit(0);
        }
        tell(&Message::Running(None));
        match outcome.map_err(|error| error.downcast::<Refusal>()) {
            Ok(value) => Ok(Some(value)),
            Err(Ok(refusal)) => {
                let fault = SkipReason::Refused(refusal.message);
                self.report(Finding::Skipped { candidate: name, fault });
                Ok(None)
            }
            Err(Err(error)) => Err(error),
        }
    }

    /// Reads what a candidate leaves in the parts that are compared. Returns false if the candidate
    /// was skipped.
    fn run_once(
        &mut self,
        candidate: &Candidate,
        workload: &dyn Workload,
        slots: &Slots,
        result: &mut Vec<u8>,
    ) -> Result<bool> {
        self.attempt(candidate, |worker| {
            let workspace = Buffer::new(worker.gpu, workload.workspace_bytes(candidate)?)?;
            slots.restore(1)?;
            // SAFETY: the slot holds the workload's parts.
            unsafe {
                workload.call(
                    candidate,
                    &slots.addresses(0),
                    (workspace.address(), workspace.bytes()),
                    0,
                )
            }?;
            worker.gpu.synchronize()?;
            slots.read_compared(result)
        })
        .map(|ran| ran.is_some())
    }
}
