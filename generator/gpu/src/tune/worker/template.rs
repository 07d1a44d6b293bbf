//! Checks the candidates of a user's template, against its `reference` or against each other.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use kernsmith_harness::Refusal;
use kernsmith_plan::{Plan, Problem};

use super::{Guard, Worker, Workload};
use crate::slots::{Part, Slots};
use crate::template::{self, Call, Fill, Fixture, Function, NOT_BUILT};
use crate::tune::jobs::{Candidate, Request};
use crate::tune::journal::{Finding, SkipReason, on_problem};

/// The calls of one request on one problem.
struct Calls<'a> {
    problem: &'a Problem,
    /// The keys are the candidates' indices.
    of_candidates: BTreeMap<usize, Call<'a>>,
    /// The spec's rules choose this route, or give this reason for choosing none.
    by_rules: Result<usize, String>,
    reference: Option<Call<'a>>,
    tolerance_factor: f64,
}

/// A result, and the words for what gave it.
type Named<'r> = (&'r str, Vec<u8>);

impl Workload for Calls<'_> {
    fn parts(&self) -> Vec<Part> {
        template::parts(self.of_candidates.values(), Fill::Typical)
    }

    fn workspace_bytes(&self, candidate: &Candidate) -> Result<usize> {
        Ok(self.of_candidates[&candidate.index].workspace_bytes)
    }

    unsafe fn call(
        &self,
        candidate: &Candidate,
        addresses: &[u64],
        workspace: (u64, usize),
        stream: usize,
    ) -> Result<()> {
        unsafe { self.of_candidates[&candidate.index].launch(addresses, workspace, stream) }
    }
}

/// A fault of the reference is recorded under this name, and leaves the problem untuned.
fn reference_name(request: &Request, problem: &Problem) -> String {
    on_problem(&format!("{}/reference", request.name), &problem.written.to_string())
}

impl Worker<'_> {
    pub(super) fn measure_template(
        &mut self,
        plan: &Plan,
        request: &Request,
        problem: &Problem,
    ) -> Result<BTreeMap<String, f64>> {
        let Some(calls) = self.open_template(plan, request, problem)? else {
            return Ok(BTreeMap::new());
        };
        for &fill in calls.of_candidates.values().next().map_or(&[][..], Call::fills) {
            let parts = template::parts(calls.of_candidates.values().chain(&calls.reference), fill);
            let fixture = Fixture::new(self.gpu, parts, 0)?;
            let is_checked = match &calls.reference {
                Some(reference) => self.check_by_reference(request, &calls, reference, &fixture)?,
                None => self.check_by_each_other(request, &calls, &fixture)?,
            };
            if !is_checked {
                return Ok(BTreeMap::new());
            }
        }
        self.time(request, &calls, &Slots::new(self.gpu, calls.parts())?)
    }

    /// Returns `None` if the problem belongs to another request, or nothing is left to run.
    fn open_template<'a>(
        &mut self,
        plan: &'a Plan,
        request: &Request<'a>,
        problem: &'a Problem,
    ) -> Result<Option<Calls<'a>>> {
        let (entry, params) = (request.entry, request.candidates[0].route);
        let function = Function::open(self.library, entry)?;
        let by_rules = function.as_dispatched(params, problem).map(|call| call.route);
        if entry.dispatch.is_guarded() {
            let by_rules = by_rules.as_ref().ok().copied();
            self.guard = Some(Guard { problem: problem.written.to_string(), by_rules });
        }
        let unless_absent = |call: Result<Call<'a>, Refusal>| match call {
            Err(Refusal { status: NOT_BUILT, .. }) => Ok(None),
            call => call.map(Some).context("asking for its sizes"),
        };
        let mut of_candidates = BTreeMap::new();
        for candidate in self.survivors(request) {
            let ask = |_: &Self| unless_absent(function.of_route(candidate.index, problem));
            let call = self.attempt(candidate, ask)?.flatten();
            of_candidates.extend(call.map(|call| (candidate.index, call)));
        }
        let name = reference_name(request, problem);
        if of_candidates.is_empty() || self.findings.skipped.contains_key(&name) {
            return Ok(None);
        }
        let mut reference = None;
        if let Some(function) = function.reference(plan)? {
            let ask = |_: &Self| unless_absent(function.as_dispatched(params, problem));
            let Some(call) = self.attempt_as(name, ask)? else { return Ok(None) };
            reference = call;
        }
        Ok(Some(Calls {
            problem,
            of_candidates,
            by_rules: by_rules.map_err(|refusal| refusal.message),
            reference,
            tolerance_factor: entry.reference.as_ref().map_or(1.0, |it| it.tolerance_factor),
        }))
    }

    /// Returns the call's result, or `None` if it has a fault, for which `name` is then skipped.
    fn result_of(
        &mut self,
        name: String,
        call: &Call,
        calls: &Calls,
        fixture: &Fixture,
    ) -> Result<Option<Vec<u8>>> {
        Ok(match self.attempt_as(name.clone(), |_| fixture.run(call))? {
            Some(Err(fault)) => {
                let fault = SkipReason::Wrong(format!("on {}, {fault}", calls.problem.written));
                self.report(Finding::Skipped { candidate: name, fault });
                None
            }
            ran => ran.and_then(Result::ok),
        })
    }

    fn result_of_candidate(
        &mut self,
        candidate: &Candidate,
        calls: &Calls,
        fixture: &Fixture,
    ) -> Result<Option<Vec<u8>>> {
        let call = &calls.of_candidates[&candidate.index];
        self.result_of(self.blamed(candidate), call, calls, fixture)
    }

    /// Returns false if the reference itself has a fault.
    fn check_by_reference(
        &mut self,
        request: &Request,
        calls: &Calls,
        reference: &Call,
        fixture: &Fixture,
    ) -> Result<bool> {
        let name = reference_name(request, calls.problem);
        let Some(right) = self.result_of(name, reference, calls, fixture)? else {
            return Ok(false);
        };
        let right = ("the reference", right);
        for candidate in self.survivors(request) {
            if let Some(result) = self.result_of_candidate(candidate, calls, fixture)? {
                self.judge(candidate, &result, &right, calls, fixture);
            }
        }
        Ok(true)
    }

    /// The reference is the candidate that the spec's rules choose. If that one has a fault, the
    /// reference is the first candidate whose result another shares. But where the rules are
    /// guarded, all the others may be wrong in the same way; then there is no reference, and this
    /// gives false.
    fn check_by_each_other(
        &mut self,
        request: &Request,
        calls: &Calls,
        fixture: &Fixture,
    ) -> Result<bool> {
        let is_by_rules = |candidate: &Candidate| calls.by_rules == Ok(candidate.index);
        let mut order = self.survivors(request);
        order.sort_by_key(|candidate| !is_by_rules(candidate));
        let (mut reference, mut unjudged) = (None::<Named>, Vec::<(&Candidate, Named)>::new());
        for candidate in order {
            if self.guard.is_some() && reference.is_none() && !is_by_rules(candidate) {
                break;
            }
            let Some(result) = self.result_of_candidate(candidate, calls, fixture)? else {
                continue;
            };
            let is_shared = || {
                let mut others = unjudged.iter().map(|(_, (_, other))| other);
                others.any(|other| {
                    fixture.difference(&result, other, calls.tolerance_factor).is_none()
                })
            };
            if reference.is_none() && (is_by_rules(candidate) || is_shared()) {
                reference = Some((&candidate.choice, result));
            } else {
                unjudged.push((candidate, (&candidate.choice, result)));
            }
            if let Some(reference) = &reference {
                for (own, (_, result)) in unjudged.drain(..) {
                    self.judge(own, &result, reference, calls, fixture);
                }
            }
        }
        if let Some(Guard { problem, .. }) = self.guard.as_ref().filter(|_| reference.is_none()) {
            let why = calls.by_rules.clone().err();
            let why = why.unwrap_or_else(|| "the one that `prefer` names has a fault".into());
            let candidate = on_problem(&request.name, problem);
            self.report(Finding::Skipped { candidate, fault: SkipReason::Unchecked(why) });
            return Ok(false);
        }
        // No candidate agrees with another, so none can be trusted, unless it is the only one.
        for (index, (own, (_, result))) in
            unjudged.iter().enumerate().filter(|_| unjudged.len() > 1)
        {
            self.judge(own, result, &unjudged[usize::from(index == 0)].1, calls, fixture);
        }
        Ok(true)
    }

    fn judge(
        &mut self,
        candidate: &Candidate,
        result: &[u8],
        (other, right): &Named,
        calls: &Calls,
        fixture: &Fixture,
    ) {
        if let Some(difference) = fixture.difference(result, right, calls.tolerance_factor) {
            let how = format!("on {}, {difference} as with {other}", calls.problem.written);
            self.skip(candidate, SkipReason::Wrong(how));
        }
    }
}
