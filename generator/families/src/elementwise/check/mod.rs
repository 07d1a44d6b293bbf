//! Checks an elementwise route against the host reference.

mod cases;
mod checker;
mod problem;

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{Argument, Coverage, Dense, HostReference, Outcome, Rig, Values, Workload};
use kernsmith_plan::Problem;

use self::cases::cases;
use self::checker::Checker;
use super::Elementwise;
use crate::common::matrix::arithmetic_dtype;
use crate::common::reference::Reference;

impl HostReference for Elementwise {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let (formula, Coverage { arguments, problems, ulps, .. }) = (&self.0, *coverage);
        let values = Values::new(formula.input, ulps > 0);
        let scalars = Values::new(arithmetic_dtype(formula.input), ulps > 0);
        let reference = Reference::new(formula, ulps);
        let cases =
            coverage.own_cases(|| cases(formula, reference.takes_alpha(), &values, &scalars, rng));
        let Rig { shared, entry_point, .. } = *rig;
        let checker =
            Checker { shared, arguments, formula, entry_point, reference, values: &values };

        let mut elements = 0;
        for case in &cases {
            if let Some(mismatch) = checker.check(case, rng).with_context(|| case.to_string())? {
                return Ok(Outcome::Failed(mismatch));
            }
            elements += case.out.elements() as u64;
        }
        for Problem { shape, .. } in problems {
            let checked = problem::check(&checker, shape, rng);
            if let Some(mismatch) = checked.with_context(|| format!("problem {shape:?}"))? {
                return Ok(Outcome::Failed(mismatch));
            }
            elements += shape.iter().product::<i64>() as u64;
        }
        Ok(Outcome::Passed { calls: cases.len() + problems.len(), elements })
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let dtypes = [self.0.output].into_iter().chain((0..self.0.inputs).map(|_| self.0.input));
        let arguments = dtypes.map(|dtype| Argument::Tensor(Dense::new(dtype, &problem.shape)));
        Workload { arguments: arguments.collect(), ..Workload::default() }
    }
}
