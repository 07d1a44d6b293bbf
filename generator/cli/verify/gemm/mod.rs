//! Checks a GEMM's route.

pub mod cases;

use anyhow::Result;
use fastrand::Rng;
use kernsmith::family::gemm::{Op, Route};
use kernsmith::plan::Problem;
use num_complex::Complex64;

use self::cases::{Case, cases};
use super::arena::Rig;
use super::product::{Call, Checked, Sum, check_all};
use super::report::Outcome;

/// Beyond this many products, only the outputs where some rows and columns cross are computed.
const FULL_CHECK: i64 = 1 << 24;
const SAMPLED_LINES: usize = 61;

pub fn check(
    rig: &Rig,
    route: &Route,
    problems: &[Problem],
    ulps: u32,
    rng: &mut Rng,
) -> Result<Outcome> {
    let sizes = problems.iter().filter_map(|problem| problem.shape[..].try_into().ok());
    let problems: Vec<Case> = sizes.map(|sizes| Case::dense(route, sizes)).collect();
    check_all(&cases(route, rng), &problems, |case| check_case(rig, route, case, ulps, rng))
}

pub fn check_case(
    rig: &Rig,
    route: &Route,
    case: &Case,
    ulps: u32,
    rng: &mut Rng,
) -> Result<Checked> {
    let mut call =
        Call::new(&route.product, case, &case.operands, case.sizes[3] as usize, ulps, rng)?;
    Ok(call.run(rig, None, rng)?.and_then(|()| compare(call, route.product.op, case.sizes, rng)))
}

/// All of them, or the first, the last and some between.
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
                (own, (0..k as usize).map(|at| call.operand_at(side, &index(at))).collect())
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
