//! Calls a GEMM's or a convolution's candidates, and checks them against the host reference.

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use kernsmith::family::Semantics;
use kernsmith::plan::{Plan, Problem};

use super::slots::{Part, Role, Slots};
use super::{Worker, Workload, compare};
use crate::bench::workload::{self, Argument};
use crate::gpu::{self, ALIGNMENT, Device, EntryPoint, Gpu, Library};
use crate::tune::jobs::{Candidate, Request};
use crate::tune::journal::{Fault, Finding};
use crate::verify::arena::Rig;
use crate::verify::report::{Mismatch, Outcome};
use crate::verify::shared::SharedDevice;
use crate::verify::{conv, gemm};

pub struct Calls<'a> {
    routes: Vec<gpu::Request<'a>>,
    problem: &'a Problem,
    arguments: Vec<Argument>,
    library: Library,
    gpu: &'a Gpu,
}

impl<'a> Calls<'a> {
    pub fn new(
        plan: &'a Plan,
        request: &Request,
        problem: &'a Problem,
        library: Library,
        gpu: &'a Gpu,
    ) -> Self {
        let mut routes = gpu::requests(plan, gpu.sm());
        routes.retain(|route| request.candidates.iter().any(|it| it.name == route.name));
        Calls {
            arguments: workload::arguments(routes[0].semantics, problem),
            routes,
            problem,
            library,
            gpu,
        }
    }

    fn route(&self, candidate: &Candidate) -> Result<(&Semantics, EntryPoint)> {
        let route = self
            .routes
            .iter()
            .find(|route| route.name == candidate.name)
            .context("no such route")?;
        Ok((route.semantics, route.entry_point(&self.library)?))
    }

    /// On the problem, or else on `verify`'s own cases. Gives what was wrong.
    fn against_host(&self, candidate: &Candidate, on_problem: bool) -> Result<Option<Mismatch>> {
        let (semantics, entry_point) = self.route(candidate)?;
        let (shared, rng) = (SharedDevice::new(self.gpu), &mut Rng::with_seed(0));
        let rig = &Rig { shared: &shared, entry_point: &entry_point };
        let failure =
            |outcome| if let Outcome::Failed(mismatch) = outcome { Some(mismatch) } else { None };
        let checked = match semantics {
            Semantics::Gemm(route) if !on_problem => {
                return gemm::check(rig, route, &[], 0, rng).map(failure);
            }
            Semantics::Conv(route) if !on_problem => {
                return conv::check(rig, route, &[], 0, rng).map(failure);
            }
            Semantics::Gemm(route) => {
                let case = gemm::cases::Case::dense(route, self.problem.shape[..].try_into()?);
                gemm::check_case(rig, route, &case, 0, rng)?
            }
            Semantics::Conv(route) => {
                let case = conv::cases::Case::of_problem(route, self.problem)
                    .context("it has another rank")?;
                conv::check_case(rig, route, &case, 0, rng)?
            }
            _ => bail!("this family has no candidates"),
        };
        Ok(checked.err().map(|mismatch| *mismatch))
    }
}

impl Workload for Calls<'_> {
    fn parts(&self) -> Vec<Part> {
        let tensors = self
            .arguments
            .iter()
            .filter_map(|it| if let Argument::Tensor(dense) = it { Some(dense) } else { None });
        let roles = [("out", Role::Output), ("a", Role::Trusted), ("b", Role::Trusted)];
        let part = |(dense, (name, role)): (&workload::Dense, (&str, Role))| Part {
            name: name.into(),
            dtype: dense.dtype,
            bytes: dense.bytes(),
            bounds: None,
            role,
        };
        tensors.zip(roles).map(part).collect()
    }

    fn workspace_bytes(&self, candidate: &Candidate) -> Result<usize> {
        // Nothing is read there, but the tensors must not overlap.
        let addresses = (1..).map(|part| (part << 48) + ALIGNMENT as u64);
        let tensors = workload::placed(&self.arguments, addresses, self.gpu.ordinal());
        Ok(self.route(candidate)?.1.workspace_bytes(&tensors)?)
    }

    unsafe fn call(
        &self,
        candidate: &Candidate,
        addresses: &[u64],
        (workspace, bytes): (u64, usize),
        stream: usize,
    ) -> Result<()> {
        let tensors =
            workload::placed(&self.arguments, addresses.iter().copied(), self.gpu.ordinal());
        Ok(unsafe { self.route(candidate)?.1.call_on(&tensors, workspace, bytes, stream) }?)
    }
}

impl Worker<'_> {
    pub(super) fn verify_all(&mut self, request: &Request, calls: &Calls) -> Result<()> {
        for candidate in self.survivors(request) {
            if !self.findings.verified.contains(&candidate.name)
                && self.is_right(candidate, calls, false)?
            {
                self.report(Finding::Verified { candidate: candidate.name.clone() });
            }
        }
        Ok(())
    }

    /// The host is slow, so it checks only a result that agrees with none that it has passed.
    pub(super) fn check_family(
        &mut self,
        request: &Request,
        calls: &Calls,
        slots: &Slots,
    ) -> Result<()> {
        let mut passed: Vec<Vec<u8>> = Vec::new();
        for candidate in self.survivors(request) {
            let Some(result) = self.result_of(candidate, calls, slots)? else { continue };
            let agrees = passed
                .iter()
                .any(|right| compare::difference(&slots.parts, &result, right).is_none());
            if !agrees && self.is_right(candidate, calls, true)? {
                passed.truncate(1);
                passed.push(result);
            }
        }
        Ok(())
    }

    fn is_right(&mut self, candidate: &Candidate, calls: &Calls, on_problem: bool) -> Result<bool> {
        let checked = self.attempt(candidate, |_| calls.against_host(candidate, on_problem))?;
        if let Some(Some(Mismatch { what, layout, element, .. })) = &checked {
            let place = element
                .as_ref()
                .map(|it| format!(": {} at {:?}, not {}", it.got, it.index, it.expected));
            self.skip(
                candidate,
                Fault::Wrong(format!("{what}{}, for {layout}", place.unwrap_or_default())),
            );
        }
        Ok(matches!(checked, Some(None)))
    }
}
