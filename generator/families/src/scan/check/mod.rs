//! Checks a scan's route.

mod cases;
mod fold;
mod inputs;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Placed, Rig,
    Tensor, Workload, check_all, coordinates, element_bytes,
};
use kernsmith_plan::Problem;

use self::cases::{Case, cases};
use self::fold::Running;
use self::inputs::Line;
use crate::common::fold::Operator;
use crate::scan::Scan;

impl HostReference for Scan {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let own = coverage
            .own_cases(|| cases(element_bytes(self.output), self.input == self.output, rng));
        let problems: Vec<Case> = coverage
            .problems
            .iter()
            .map(|problem| Case::dense(&problem.shape, problem.axis))
            .collect();
        check_all(&own, &problems, |case| {
            Ok(match check_case(rig, self, case, coverage.ulps, rng)? {
                Some(mismatch) => Err(mismatch.into()),
                None => Ok(case.x.elements() as u64),
            })
        })
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let dense = |dtype| Argument::Tensor(Dense::new(dtype, &problem.shape));
        let [total, axis] =
            [Tensor::Null, Tensor::Integer(problem.axis as i32)].map(Argument::Fixed);
        let arguments = vec![dense(self.output), total, dense(self.input), axis];
        Workload { arguments, axis: Some(problem.axis), ..Workload::default() }
    }
}

/// Describes the lines of a tensor along its scanned axis.
struct Lines {
    count: usize,
    length: usize,
    /// Two steps of a line are this many elements apart in row-major order.
    inner: usize,
    axis: usize,
    reverse: bool,
}

impl Lines {
    fn of(case: &Case) -> Lines {
        let (shape, axis) = (&case.x.shape, case.axis);
        let product = |extents: &[i64]| extents.iter().product::<i64>() as usize;
        let (length, inner) = (shape[axis] as usize, product(&shape[axis + 1..]));
        Lines { count: product(&shape[..axis]) * inner, length, inner, axis, reverse: case.reverse }
    }

    fn position(&self, line: usize, step: usize) -> usize {
        let index = if self.reverse { self.length - 1 - step } else { step };
        (line / self.inner * self.length + index) * self.inner + line % self.inner
    }

    /// Returns the places of a line's elements in the arena, in the order of the scan.
    fn places(&self, tensor: &Placed, line: usize) -> impl Iterator<Item = usize> + use<> {
        let first = if self.length > 0 { tensor.place(self.position(line, 0)) } else { 0 };
        let stride = tensor.view.strides[self.axis] as isize * element_bytes(tensor.dtype) as isize;
        let stride = if self.reverse { -stride } else { stride };
        (0..self.length as isize).map(move |step| first.wrapping_add_signed(step * stride))
    }
}

fn check_case(
    rig: &Rig,
    scan: &Scan,
    case: &Case,
    ulps: u32,
    rng: &mut Rng,
) -> Result<Option<Mismatch>> {
    let (mut arena, lines) = (Arena::default(), Lines::of(case));
    let x = arena.add("x", case.x.clone(), scan.input, rng)?;
    let mut add =
        |name, view: &Option<_>| view.clone().map(|view| arena.add(name, view, scan.output, rng));
    let out = add("out", &case.out).transpose()?.unwrap_or_else(|| x.clone());
    let total = add("total", &case.total).transpose()?;
    let mut rounds = Vec::with_capacity(lines.count);
    for line in 0..lines.count {
        let mut inputs = Line::new(scan, lines.length, rng);
        rounds.push(inputs.rounds());
        for (step, place) in lines.places(&x, line).enumerate() {
            arena.set(place, scan.input, inputs.next(step, rng));
        }
    }

    let axis = case.axis as i32 - if rng.bool() { case.x.shape.len() as i32 } else { 0 };
    let flags =
        i32::from(case.exclusive) | i32::from(case.reverse) << 1 | i32::from(rng.bool()) << 2;
    let arguments = |address, device| {
        let total = total.as_ref().map_or(Tensor::Null, |total| total.tensor(address, device));
        let (out, x) = (out.tensor(address, device), x.tensor(address, device));
        vec![out, total, x, Tensor::Integer(axis), Tensor::Integer(flags)]
    };
    if let Some(refusal) = arena.run(rig, arguments, rng)? {
        return Ok(Some(Mismatch::new(case, refusal)));
    }

    let wrong = |what: &str, index, inputs: &[Number], got, fold: &Running| {
        let is_own = matches!(scan.operator, Operator::Own(_));
        let hint = if is_own {
            "; is `expr` associative and `identity` neutral? If rounding is the cause, try --ulps"
        } else {
            ""
        };
        let mut mismatch = Mismatch::new(case, format!("wrong {what}{hint}"));
        mismatch.element(index, inputs, got, &fold.expected());
        Ok(Some(mismatch))
    };
    for (line, rounds) in rounds.into_iter().enumerate() {
        let mut fold = Running::new(scan, rounds, ulps)?;
        for (step, (from, to)) in lines.places(&x, line).zip(lines.places(&out, line)).enumerate() {
            let (input, got) = (arena.given(from, scan.input), arena.take(to, scan.output));
            if !case.exclusive {
                fold.push(input)?;
            }
            if !fold.accepts(got) {
                let index = coordinates(&case.x.shape, lines.position(line, step));
                return wrong("result", index, &[input], got, &fold);
            }
            if case.exclusive {
                fold.push(input)?;
            }
        }
        if let Some(total) = &total {
            let got = arena.take(total.place(line), scan.output);
            if !fold.accepts(got) {
                return wrong("total", coordinates(&total.view.shape, line), &[], got, &fold);
            }
        }
    }
    Ok(arena.stray().map(|stray| Mismatch::new(case, stray)))
}
