//! Checks an elementwise route against the host reference.

mod cases;
mod checker;
mod problem;
mod values;

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{Argument, Coverage, Dense, HostReference, Outcome, Rig, Workload};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype;

use self::cases::{Case, Input, cases};
use self::checker::Checker;
use self::values::InputValues;
use super::Elementwise;
use crate::common::reference::Reference;

impl HostReference for Elementwise {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let (formula, Coverage { arguments, problems, ulps, .. }) = (&self.formula, *coverage);
        let numbers = |dtype: &Dtype| InputValues::new(*dtype, ulps > 0);
        let values: Vec<InputValues> = formula.inputs.iter().map(numbers).collect();
        let reference = Reference::new(formula, ulps);
        let mut cases =
            coverage.own_cases(|| cases(formula, reference.takes_alpha(), &values, rng));
        cases.retain(|case| self.is_chosen_by(case));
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
        let dtypes = self.formula.outputs.iter().chain(&self.formula.inputs);
        let arguments = dtypes.map(|dtype| Argument::Tensor(Dense::new(*dtype, &problem.shape)));
        Workload { arguments: arguments.collect(), ..Workload::default() }
    }

    fn typical_problem(&self) -> Problem {
        let shape = match self.formula.least_rank() {
            0 | 1 => vec![1 << 26],
            rank => [vec![1; rank - 2], vec![1 << 13; 2]].concat(),
        };
        Problem { shape, ..Problem::default() }
    }
}

impl Elementwise {
    /// Says whether the case's call is sure to take this route. A host scalar has no say in that, so
    /// each key needs a tensor.
    fn is_chosen_by(&self, case: &Case) -> bool {
        let inputs = || self.input_keys.iter().zip(&case.inputs);
        let has_tensor = |key| inputs().any(|it| it.0 == key && !matches!(it.1, Input::Scalar(_)));
        self.input_keys.iter().filter(|key| key.is_some()).all(has_tensor)
    }
}
