//! Checks a GEMM's route.

mod cases;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{Checked, Coverage, HostReference, Outcome, Rig, Workload, check_all};
use kernsmith_plan::Problem;
use num_complex::Complex64;

use self::cases::{Case, cases};
use super::Gemm;
use crate::common::product::Op;
use crate::common::product::check::{Call, Sum, timed_operands};

/// Beyond this many products, only the outputs where some rows and columns cross are computed.
const FULL_CHECK: i64 = 1 << 24;
const SAMPLED_LINES: usize = 61;

impl HostReference for Gemm {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let problems: Vec<Case> =
            coverage.problems.iter().map(|it| Case::dense(self, sizes(it))).collect();
        let own = coverage.own_cases(|| cases(self, rng));
        check_all(&own, &problems, |case| check_case(rig, self, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        Workload {
            arguments: timed_operands(&self.product, Case::dense(self, sizes(problem)).operands),
            operations: Some(2.0 * problem.shape.iter().product::<i64>() as f64),
            ..Workload::default()
        }
    }

    fn typical_problem(&self) -> Problem {
        Problem { shape: vec![1, 4096, 4096, 4096], ..Problem::default() }
    }
}

fn sizes(problem: &Problem) -> [i64; 4] {
    problem.shape[..].try_into().expect("a gemm problem has a batch, m, n and k")
}

fn check_case(rig: &Rig, route: &Gemm, case: &Case, ulps: u32, rng: &mut Rng) -> Result<Checked> {
    let mut call =
        Call::new(&route.product, case, &case.operands, case.sizes[3] as usize, ulps, rng)?;
    Ok(call
        .run(rig, |stages| stages.concat(), rng)?
        .and_then(|()| compare(call, route.product.op, case.sizes, rng)))
}

/// Picks the rows or columns to check: all of them, or the first, the last and some between.
fn sample(extent: i64, is_full: bool, rng: &mut Rng) -> Vec<usize> {
    let extent = extent as usize;
    if is_full || extent <= SAMPLED_LINES {
        return (0..extent).collect();
    }
    let step = extent as f64 / SAMPLED_LINES as f64;
    let between = (0..SAMPLED_LINES).map(|part| ((part as f64 + rng.f64()) * step) as usize);
    let mut lines: Vec<usize> = [0].into_iter().chain(between).chain([extent - 1]).collect();
    lines.dedup();
    lines
}

fn compare(mut call: Call, op: Op, [batches, m, n, k]: [i64; 4], rng: &mut Rng) -> Checked {
    let is_full = m * n * k <= FULL_CHECK;
    for batch in sample(batches, false, rng) {
        let [rows, columns] = [(0, m), (1, n)].map(|(side, extent)| {
            let line = |own: usize| -> (usize, Vec<Complex64>) {
                let index = |at| if side == 0 { [batch, own, at] } else { [batch, at, own] };
                (own, (0..k as usize).map(|at| call.operand_at(0, side, &index(at))).collect())
            };
            sample(extent, is_full, rng).into_iter().map(line).collect::<Vec<_>>()
        });
        for (row, left) in &rows {
            for (column, right) in &columns {
                let (index, pairs) =
                    ([batch, *row, *column], left.iter().copied().zip(right.iter().copied()));
                call.compare(&index, &index, Sum::of(op, pairs))?;
            }
        }
    }
    call.finish()
}
