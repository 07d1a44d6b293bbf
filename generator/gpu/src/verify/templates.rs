//! Checks the routes of users' templates on their `problems`: their memory always, and their
//! results if the spec names a `reference`.

use std::collections::BTreeSet;

use anyhow::{Context, Error, Result};
use kernsmith_harness::{Device, Library, Mismatch, Outcome, Refusal};
use kernsmith_plan::{Plan, Problem};
use serde::{Deserialize, Serialize};

use super::report::RouteReport;
use super::seed_for;
use crate::compare::Difference;
use crate::supervise::{self, Death};
use crate::template::{self, Call, Fixture, Function, NOT_BUILT, Request, Target, Templates};

pub type Message = supervise::Message<Step, RouteReport>;

/// One call, and the routes that fail if it does: its own, or all that it is the reference of.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Step {
    routes: Vec<Target>,
    is_reference: bool,
    problem: String,
}

impl Step {
    pub fn failures(&self, fault: &str) -> Vec<RouteReport> {
        let what = if self.is_reference {
            format!("its reference has a fault: {fault}")
        } else {
            fault.into()
        };
        let failed = || Outcome::Failed(Mismatch::new(&self.problem, what.clone()));
        self.routes
            .iter()
            .map(|target| RouteReport::of_template(target.clone(), failed()))
            .collect()
    }
}

/// Says why a request's check stopped before its end.
enum Stop {
    /// A kernel crashed, which has been reported. This process can run no other.
    DeviceLost,
    Error(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Stop::Error(error.into())
    }
}

pub struct Checker<'a> {
    /// The plan was made with `TemplateRuns::Checked`, and `library` was built from it.
    pub plan: &'a Plan,
    pub library: Library,
    pub device: &'a dyn Device,
    pub seed: u64,
    /// This gets each route's report, and is told before and after each call.
    pub tell: &'a dyn Fn(Message),
}

/// A route that has not failed yet.
struct Pending {
    route: usize,
    target: Target,
    calls: usize,
    elements: u64,
    /// The route was compared with this instance.
    reference: Option<usize>,
}

impl<'a> Checker<'a> {
    /// Checks each route that can be run and is not `done`. After a kernel has crashed it returns
    /// early, and the rest are for another process.
    pub fn check_all(&self, done: &BTreeSet<String>) -> Result<()> {
        self.device.bind()?;
        for request in &Templates::of(self.plan, Some(self.device.sm())).requests {
            let routes = request.routes.iter().filter(|(_, target)| !done.contains(&target.name));
            let start = |(route, target): &(usize, Target)| Pending {
                route: *route,
                target: target.clone(),
                calls: 0,
                elements: 0,
                reference: None,
            };
            let mut pending: Vec<Pending> = routes.map(start).collect();
            for problem in request.problems() {
                match self.check_problem(request, problem, &mut pending) {
                    Ok(()) => {}
                    Err(Stop::DeviceLost) => return Ok(()),
                    Err(Stop::Error(error)) => {
                        return Err(error)
                            .context(format!("{} on {}", request.name, problem.written));
                    }
                }
            }
            pending.into_iter().for_each(|route| self.report(self.conclude(request, route)));
        }
        Ok(())
    }

    fn check_problem(
        &self,
        request: &Request<'a>,
        problem: &'a Problem,
        pending: &mut Vec<Pending>,
    ) -> Result<(), Stop> {
        let function = Function::open(self.library, request.entry)?;
        let step = |routes, is_reference| Step {
            routes,
            is_reference,
            problem: problem.written.to_string(),
        };
        let mut calls: Vec<(Step, Call)> = Vec::new();
        for (route, target) in
            Vec::from_iter(pending.iter().map(|it| (it.route, it.target.clone())))
        {
            let step = step(vec![target], false);
            let call =
                self.attempt(&step, pending, || Ok(Ok(request.call(&function, route, problem)?)))?;
            calls.extend(call.flatten().map(|call| (step, call)));
        }
        let Some((_, first)) = calls.first() else { return Ok(()) };

        let of_reference = step(calls.iter().flat_map(|(it, _)| it.routes.clone()).collect(), true);
        let mut reference = None;
        if let Some(function) = function.reference(self.plan)? {
            let ask =
                || Ok(Ok(function.as_dispatched(&request.entry.routes[first.route], problem)?));
            reference = self.attempt(&of_reference, pending, ask)?;
        }
        let tolerance_factor =
            request.entry.reference.as_ref().map_or(1.0, |it| it.tolerance_factor);
        for &fill in first.fills() {
            if !calls.iter().any(|(_, call)| pending.iter().any(|it| it.route == call.route)) {
                break;
            }
            let parts = template::parts(calls.iter().map(|(_, call)| call).chain(&reference), fill);
            let seed = seed_for(
                &format!("{} {} {}", request.name, problem.written, fill as u8),
                self.seed,
            );
            let fixture = Fixture::new(self.device, parts, seed)?;
            let mut right = None;
            if let Some(reference) = &reference {
                right = self.attempt(&of_reference, pending, || fixture.run(reference))?;
            }
            for (step, call) in &calls {
                if pending.iter().all(|it| it.route != call.route) {
                    continue;
                }
                let Some(got) = self.attempt(step, pending, || fixture.run(call))? else {
                    continue;
                };
                match right
                    .as_ref()
                    .and_then(|right| fixture.difference(&got, right, tolerance_factor))
                {
                    Some(difference) => self.end([wrong_result(step, difference)], pending),
                    None => {
                        for own in pending.iter_mut().filter(|it| it.route == call.route) {
                            own.calls += 1;
                            own.elements += fixture.written_elements();
                            own.reference = reference.as_ref().map(Call::instance);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs `work`, whose inner error describes a fault. After a fault or a refusal, this reports
    /// the step's routes, takes them from `pending`, and returns `None`.
    fn attempt<T>(
        &self,
        step: &Step,
        pending: &mut Vec<Pending>,
        work: impl FnOnce() -> Result<Result<T, String>>,
    ) -> Result<Option<T>, Stop> {
        let mut step = step.clone();
        step.routes.retain(|target| pending.iter().any(|it| it.target.name == target.name));
        (self.tell)(Message::Running(Some(step.clone())));
        let outcome = work();
        if let Err(error) = self.device.synchronize() {
            let death = Death::Crashed(error.root_cause().to_string());
            self.end(step.failures(&death.to_string()), pending);
            return Err(Stop::DeviceLost);
        }
        (self.tell)(Message::Running(None));
        let reports = match outcome.map_err(Error::downcast::<Refusal>) {
            Ok(Ok(value)) => return Ok(Some(value)),
            Ok(Err(fault)) => step.failures(&fault),
            // The reference has no instance for the request, or this GPU has too little shared memory.
            Err(Ok(Refusal { status: NOT_BUILT, message })) => {
                let whose = if step.is_reference { "its reference cannot run: " } else { "" };
                let not_checked = || Outcome::NotChecked { reason: format!("{whose}{message}") };
                step.routes
                    .into_iter()
                    .map(|it| RouteReport::of_template(it, not_checked()))
                    .collect()
            }
            Err(Ok(refusal)) => step.failures(&format!("it was refused: {}", refusal.message)),
            Err(Err(error)) => return Err(error.into()),
        };
        self.end(reports, pending);
        Ok(None)
    }

    fn end(&self, reports: impl IntoIterator<Item = RouteReport>, pending: &mut Vec<Pending>) {
        for report in reports {
            pending.retain(|it| it.target.name != report.request);
            self.report(report);
        }
    }

    fn report(&self, report: RouteReport) {
        (self.tell)(Message::Found(report));
    }

    fn conclude(&self, request: &Request, route: Pending) -> RouteReport {
        let Pending { route, target, calls, elements, reference } = route;
        if elements == 0 {
            let reason = match calls {
                0 => request.why_never_called(),
                _ => "its `problems` give it no element to write",
            };
            return RouteReport::of_template(target, Outcome::NotChecked { reason: reason.into() });
        }
        let mut report = RouteReport::of_template(target, Outcome::Passed { calls, elements });
        let keys = &request.entry.routes[route].keys;
        match reference {
            None => report.not_compared = Some("the kernel names no `reference`".into()),
            Some(_) if request.entry.reference.iter().any(|it| it.own_keys.contains(keys)) => {
                report.not_compared = Some("it is the reference".into());
            }
            Some(other) => report.reference = Some(self.plan.instances[other].cpp.clone()),
        }
        report
    }
}

fn wrong_result(step: &Step, Difference { name, index, got, expected }: Difference) -> RouteReport {
    let mut mismatch =
        Mismatch::new(&step.problem, format!("`{name}` differs from the reference's"));
    mismatch.element(vec![index], &[], got, &expected);
    RouteReport::of_template(step.routes[0].clone(), Outcome::Failed(mismatch))
}
