//! Checks a convolution's route.

mod cases;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Argument, Checked, Coverage, HostReference, Outcome, Rig, Tensor, Workload, check_all,
    coordinates,
};
use kernsmith_plan::Problem;
use num_complex::Complex64;

use self::cases::{Case, cases};
use crate::common::correlation::terms::Terms;
use crate::common::product::Op;
use crate::common::product::check::{Call, Sum, sample, timed_operands};
use crate::conv::{Convolution, Direction};

/// Beyond this many products, only some outputs are computed.
const FULL_CHECK: usize = 1 << 23;
const LEAST_SAMPLES: usize = 32;
/// An operand of up to this many elements is decoded once.
const DECODED: usize = 1 << 22;

impl HostReference for Convolution {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let problems: Vec<Case> =
            coverage.problems.iter().filter_map(|it| Case::of_problem(self, it)).collect();
        let own = coverage.own_cases(|| cases(self, rng));
        check_all(&own, &problems, |case| check_case(rig, self, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let Case { geometry, operands, .. } =
            Case::of_problem(self, problem).expect("it suits the route");
        let mut arguments = timed_operands(&self.product, operands);
        let [c, alpha, beta, bias] = [const { Tensor::Null }; 4];
        arguments.extend([c, alpha, beta, bias, geometry.argument()].map(Argument::Fixed));
        Workload {
            arguments,
            operations: Some(2.0 * geometry.products(&problem.shape)),
            filter: Some(geometry.filter),
            axis: None,
            axes: None,
        }
    }

    fn typical_problem(&self) -> Problem {
        Case::typical(self)
    }
}

fn check_case(
    rig: &Rig,
    route: &Convolution,
    case: &Case,
    ulps: u32,
    rng: &mut Rng,
) -> Result<Checked> {
    let terms = Terms::new(route.direction, &case.input, &case.geometry);
    let mut call = Call::new(&route.product, case, &case.operands, terms.most(), ulps, rng)?;
    let arrange = |stages: Vec<Vec<Tensor>>| [&stages[0][..], &[case.geometry.argument()]].concat();
    Ok(call.run(rig, arrange, rng)?.and_then(|()| compare(call, route.direction, &terms, rng)))
}

fn compare(mut call: Call, direction: Direction, terms: &Terms, rng: &mut Rng) -> Checked {
    let shapes = direction.arguments(terms.shapes.each_ref());
    let [outputs, counts @ ..] = shapes.map(|shape| shape.iter().product::<i64>() as usize);
    let decoded: [Vec<Complex64>; 2] = [0, 1].map(|side| {
        let count = if counts[side] <= DECODED { counts[side] } else { 0 };
        (0..count).map(|position| call.operand(0, side, position)).collect()
    });
    let affordable =
        if counts.iter().any(|&count| count > DECODED) { FULL_CHECK / 8 } else { FULL_CHECK };
    for output in sample(outputs, (affordable / (terms.most() + 64)).max(LEAST_SAMPLES), rng) {
        let index = coordinates(shapes[0], output);
        let value = |side: usize, at: usize| {
            decoded[side].get(at).copied().unwrap_or_else(|| call.operand(0, side, at))
        };
        let sum = Sum::of(Op::Mul, terms.of(&index).map(|[a, b]| (value(0, a), value(1, b))));
        let along = if direction == Direction::Wgrad { &index[..1] } else { &index };
        call.compare(&index, along, sum)?;
    }
    call.finish()
}
