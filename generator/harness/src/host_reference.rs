//! What `verify`, `bench` and `tune` ask of a family.

use anyhow::Result;
use fastrand::Rng;
use kernsmith_plan::{Problem, TensorArg};

use crate::{Outcome, Rig, Workload};

/// A family implements this for its `Computation`.
pub trait HostReference: Sync {
    /// Calls the route, and compares its results with the host's. An error means that the device
    /// failed, and nothing more can be checked.
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome>;

    /// The call to time for a problem that suits the route.
    fn workload(&self, problem: &Problem) -> Workload;

    /// The problem to time if the kernel has none.
    fn typical_problem(&self) -> Problem {
        Problem { shape: vec![1 << 26], ..Problem::default() }
    }
}

/// Which calls a check makes, and how it judges them.
#[derive(Clone, Copy)]
pub struct Coverage<'a> {
    /// The entry point's arguments.
    pub arguments: &'a [TensorArg],
    /// Whether the family's own edge cases and random cases run before the problems.
    pub has_own_cases: bool,
    pub problems: &'a [Problem],
    /// The further error that is allowed at each step.
    pub ulps: u32,
}

impl Coverage<'_> {
    pub fn own_cases<Case>(&self, make: impl FnOnce() -> Vec<Case>) -> Vec<Case> {
        if self.has_own_cases { make() } else { Vec::new() }
    }
}
