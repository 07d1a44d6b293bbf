//! Defines what `verify`, `bench` and `tune` ask of a family.

use std::fmt::Display;

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_plan::{Arg, Problem};

use crate::arena::one_problem_at_a_time;
use crate::{Mismatch, Outcome, Rig, Workload};

/// A family implements this for its `Computation`.
pub trait HostReference: Sync {
    /// Calls the route, and compares its results with the host's. An error means that the device
    /// failed, and nothing more can be checked.
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome>;

    /// Returns the call to time for a problem that suits the route.
    fn workload(&self, problem: &Problem) -> Workload;

    /// Returns the problem to time if the kernel has none.
    fn typical_problem(&self) -> Problem {
        Problem { shape: vec![1 << 26], ..Problem::default() }
    }
}

/// Says which calls a check makes, and how it judges them.
#[derive(Clone, Copy)]
pub struct Coverage<'a> {
    /// The entry point takes these arguments.
    pub arguments: &'a [Arg],
    /// If this is set, the family's own edge cases and random cases run before the problems.
    pub has_own_cases: bool,
    pub problems: &'a [Problem],
    /// Each step may be off by this many more ulps.
    pub ulps: u32,
}

impl Coverage<'_> {
    pub fn own_cases<Case>(&self, make: impl FnOnce() -> Vec<Case>) -> Vec<Case> {
        if self.has_own_cases { make() } else { Vec::new() }
    }
}

/// A check gives the number of elements that its call covered, or the first thing that was wrong.
pub type Checked = Result<u64, Box<Mismatch>>;

/// Checks each case until one fails. `problems` are the spec's own, which may be large.
pub fn check_all<Case: Display>(
    ordinary: &[Case],
    problems: &[Case],
    mut check: impl FnMut(&Case) -> Result<Checked>,
) -> Result<Outcome> {
    let mut elements = 0;
    for (index, case) in ordinary.iter().chain(problems).enumerate() {
        let _turn = (index >= ordinary.len()).then(one_problem_at_a_time);
        match check(case).with_context(|| case.to_string())? {
            Ok(checked) => elements += checked,
            Err(mismatch) => return Ok(Outcome::Failed(*mismatch)),
        }
    }
    Ok(Outcome::Passed { calls: ordinary.len() + problems.len(), elements })
}
