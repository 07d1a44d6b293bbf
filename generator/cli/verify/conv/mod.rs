//! Checks a convolution's route.

pub mod cases;
mod terms;

use anyhow::Result;
use fastrand::Rng;
use kernsmith::family::conv::{Direction, Route};
use kernsmith::family::gemm::Op;
use kernsmith::plan::Problem;
use num_complex::Complex64;

use self::cases::{Case, cases};
use self::terms::Terms;
use super::arena::Rig;
use super::product::{Call, Checked, Sum, check_all};
use super::report::Outcome;
use super::view::coordinates;
use crate::gpu::Tensor;

/// Beyond this many products, only some outputs are computed.
const FULL_CHECK: usize = 1 << 23;
const LEAST_SAMPLES: usize = 32;
/// An operand of up to this many elements is decoded once.
const DECODED: usize = 1 << 22;

pub fn check(
    rig: &Rig,
    route: &Route,
    problems: &[Problem],
    ulps: u32,
    rng: &mut Rng,
) -> Result<Outcome> {
    let problems: Vec<Case> =
        problems.iter().filter_map(|it| Case::of_problem(route, it)).collect();
    check_all(&cases(route, rng), &problems, |case| check_case(rig, route, case, ulps, rng))
}

pub fn check_case(
    rig: &Rig,
    route: &Route,
    case: &Case,
    ulps: u32,
    rng: &mut Rng,
) -> Result<Checked> {
    let terms = Terms::new(route.direction, &case.input, &case.geometry);
    let mut call = Call::new(&route.product, case, &case.operands, terms.most(), ulps, rng)?;
    let geometry = Tensor::geometry(&case.geometry);
    Ok(call
        .run(rig, Some(geometry), rng)?
        .and_then(|()| compare(call, route.direction, &terms, rng)))
}

/// All of them, or the first, the last and some between.
fn sample(outputs: usize, most: usize, rng: &mut Rng) -> Vec<usize> {
    if outputs <= most {
        return (0..outputs).collect();
    }
    let between =
        (0..most).map(|part| rng.usize(part * outputs / most..(part + 1) * outputs / most));
    let mut chosen: Vec<usize> = [0].into_iter().chain(between).chain([outputs - 1]).collect();
    chosen.dedup();
    chosen
}

fn compare(mut call: Call, direction: Direction, terms: &Terms, rng: &mut Rng) -> Checked {
    let shapes = direction.arguments(terms.shapes.each_ref());
    let [outputs, counts @ ..] = shapes.map(|shape| shape.iter().product::<i64>() as usize);
    let decoded: [Vec<Complex64>; 2] = [0, 1].map(|side| {
        let count = if counts[side] <= DECODED { counts[side] } else { 0 };
        (0..count).map(|position| call.operand(side, position)).collect()
    });
    let affordable =
        if counts.iter().any(|&count| count > DECODED) { FULL_CHECK / 8 } else { FULL_CHECK };
    for output in sample(outputs, (affordable / (terms.most() + 64)).max(LEAST_SAMPLES), rng) {
        let index = coordinates(shapes[0], output);
        let value = |side: usize, at: usize| {
            decoded[side].get(at).copied().unwrap_or_else(|| call.operand(side, at))
        };
        let sum = Sum::of(Op::Mul, terms.of(&index).map(|[a, b]| (value(0, a), value(1, b))));
        let along = if direction == Direction::Wgrad { &index[..1] } else { &index };
        call.compare(&index, along, sum)?;
    }
    call.finish()
}
