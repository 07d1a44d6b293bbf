//! Checks a chain's route.
//!
//! The host works out the values that each element of the middle may be rounded to, which is nearly
//! always one. An output must be within a GEMM's bound of the second product of those.

mod cases;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Argument, Checked, Coverage, HostReference, Number, Outcome, Rig, Tensor, Workload, check_all,
    coordinates,
};
use kernsmith_plan::Problem;
use num_complex::Complex64;

use self::cases::{Case, cases, typical};
use super::Chain;
use super::problems::Sizes;
use crate::common::correlation::Direction;
use crate::common::correlation::terms::Terms;
use crate::common::product::Op;
use crate::common::product::check::{Call, Sum, sample, timed_operands};

/// Beyond this many products, only some rows are computed.
const FULL_CHECK: usize = 1 << 22;
const LEAST_ROWS: usize = 6;

/// These are the stages' places in a `Call`, which has the last one first.
const SECOND: usize = 0;
const FIRST: usize = 1;
const THIRD: usize = 2;

impl HostReference for Chain {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let dense = |problem| Case::dense(self, Sizes::of(problem).clone());
        let problems: Vec<Case> = coverage.problems.iter().map(dense).collect();
        let own = coverage.own_cases(|| cases(self, rng));
        check_all(&own, &problems, |case| check_case(rig, self, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let Case { sizes, first, second, third } = Case::dense(self, Sizes::of(problem).clone());
        let [rows, channels, taps, middle, n] = sizes.coordinates().map(|it| it as f64);
        let branches = if self.is_gated { 2.0 } else { 1.0 };
        let (first, mut second) =
            (timed_operands(&self.first, first), timed_operands(&self.second, second));
        let b3 = third.and_then(|third| timed_operands(&self.first, third).pop());
        let mut arguments = vec![second.remove(0)];
        arguments.extend(first.into_iter().skip(1).chain(second.pop()));
        arguments.push(b3.unwrap_or(Argument::Fixed(Tensor::Null)));
        let geometry =
            if let Sizes::Images { geometry, .. } = sizes { Some(geometry) } else { None };
        let terms = [const { Tensor::Null }; 8]
            .into_iter()
            .chain(geometry.as_ref().map(|it| it.argument()));
        arguments.extend(terms.map(Argument::Fixed));
        Workload {
            arguments,
            operations: Some(2.0 * rows * middle * (branches * channels * taps + n)),
            filter: geometry.map(|it| it.filter),
            ..Workload::default()
        }
    }

    fn typical_problem(&self) -> Problem {
        typical(self).into_problem(Default::default())
    }
}

/// Each stage has `out`, `a`, `b`, `c`, alpha, beta and the bias.
fn arrange(sizes: &Sizes, stages: &[Vec<Tensor>]) -> Vec<Tensor> {
    let order = [
        (SECOND, 0),
        (FIRST, 1),
        (FIRST, 2),
        (SECOND, 2),
        (THIRD, 2),
        (SECOND, 3),
        (FIRST, 4),
        (FIRST, 6),
        (SECOND, 4),
        (SECOND, 5),
        (SECOND, 6),
        (THIRD, 4),
        (THIRD, 6),
    ];
    let tensor = |(stage, index): (usize, usize)| {
        stages.get(stage).map_or(Tensor::Null, |it| it[index].clone())
    };
    let mut arguments = Vec::from(order.map(tensor));
    if let Sizes::Images { geometry, .. } = sizes {
        arguments.push(geometry.argument());
    }
    arguments
}

fn check_case(rig: &Rig, chain: &Chain, case: &Case, ulps: u32, rng: &mut Rng) -> Result<Checked> {
    let [_, channels, taps, middle, _] = case.sizes.coordinates().map(|it| it as usize);
    let third = chain.third();
    let mut call = Call::new(&chain.second, case, &case.second, middle, ulps, rng)?;
    call.add_stage(&chain.first, &case.first, channels * taps, rng)?;
    if let Some((product, operands)) = third.as_ref().zip(case.third.as_ref()) {
        call.add_stage(product, operands, channels * taps, rng)?;
    }
    let outcome = call.run(rig, |stages| arrange(&case.sizes, &stages), rng)?;
    Ok(outcome.and_then(|()| compare(call, chain, case, rng)))
}

/// Gives the least and the greatest value that each element of one row of the middle may have.
fn middle_row(call: &Call, chain: &Chain, case: &Case, row: &[usize]) -> Vec<[f64; 2]> {
    let [_, k, _, width, _] = case.sizes.coordinates().map(|it| it as usize);
    let ends = |stage: usize, column: usize| {
        let index = [row, &[column]].concat();
        let sum = match &case.sizes {
            Sizes::Matrices { .. } => {
                let pair = |at| {
                    (
                        call.operand_at(FIRST, 0, &[row[0], row[1], at]),
                        call.operand_at(stage, 1, &[row[0], at, column]),
                    )
                };
                Sum::of(Op::Mul, (0..k).map(pair))
            }
            Sizes::Images { input, geometry, .. } => {
                let terms = Terms::new(Direction::Forward, input, geometry);
                Sum::of(
                    Op::Mul,
                    terms
                        .of(&index)
                        .map(|[x, w]| (call.operand(FIRST, 0, x), call.operand(stage, 1, w))),
                )
            }
        };
        call.answer(stage, &index, sum).ends()
    };
    let gated = |gates: [f64; 2], values: [f64; 2]| {
        let rounded = |it: f64| Number::Real(it).cast(chain.first.out).complex().re;
        let mut corners = [0, 1, 2, 3].map(|at| rounded(gates[at / 2] * values[at % 2]));
        corners.sort_by(f64::total_cmp);
        [corners[0], corners[3]]
    };
    let element = |column| {
        if chain.is_gated {
            gated(ends(FIRST, column), ends(THIRD, column))
        } else {
            ends(FIRST, column)
        }
    };
    (0..width).map(element).collect()
}

fn compare(mut call: Call, chain: &Chain, case: &Case, rng: &mut Rng) -> Checked {
    let [rows, channels, taps, width, n] = case.sizes.coordinates().map(|it| it as usize);
    let outer = match case.sizes {
        Sizes::Matrices { batch, m, .. } => &[batch, m][..],
        Sizes::Images { .. } => &case.second.out.shape[..=chain.rank],
    };
    let affordable = FULL_CHECK / ((width + 8) * (channels * taps + n + 64));
    for row in sample(rows, affordable.max(LEAST_ROWS), rng) {
        let row = coordinates(outer, row);
        let middle = middle_row(&call, chain, case, &row);
        // A middle that overflows leaves nothing to compare.
        if !middle.as_flattened().iter().all(|it| it.is_finite()) {
            continue;
        }
        for column in 0..n {
            let weight = |at| match chain.rank {
                0 => call.operand_at(SECOND, 1, &[row[0], at, column]),
                _ => call.operand(SECOND, 1, column * width + at),
            };
            let weights: Vec<Complex64> = (0..width).map(weight).collect();
            let terms = || middle.iter().zip(&weights);
            let mut sum =
                Sum::of(Op::Mul, terms().map(|([low, high], b)| (((low + high) / 2.0).into(), *b)));
            sum.doubt = terms().map(|([low, high], b)| (high - low) / 2.0 * b.re.abs()).sum();
            let index = [&row[..], &[column]].concat();
            call.compare(&index, &index, sum)?;
        }
    }
    call.finish()
}
