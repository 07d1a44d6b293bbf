//! Checks a reduction's route.

mod answer;
mod cases;
mod inputs;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Checked, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Placed,
    Rig, Tensor, View, Workload, check_all, coordinates, element_bytes,
};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype;

use self::answer::Answer;
use self::cases::{Case, cases};
use self::inputs::Elements;
use super::problems::ReducedAxes;
use super::{Op, Reduction};

impl HostReference for Reduction {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let needs_elements = self.op().is_some_and(Op::needs_elements);
        let own = coverage.own_cases(|| cases(element_bytes(self.input), needs_elements, rng));
        let problems: Vec<Case> = coverage.problems.iter().map(case_of).collect();
        check_all(&own, &problems, |case| self.check_case(rig, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let case = case_of(problem);
        let arguments = vec![
            Argument::Tensor(Dense::new(self.output, &case.out.shape)),
            Argument::Tensor(Dense::new(self.input, &case.x.shape)),
            Argument::Fixed(axes_argument(&case, || false)),
            Argument::Fixed(Tensor::Integer(0)),
        ];
        Workload { arguments, axes: case.axes, ..Workload::default() }
    }
}

fn case_of(problem: &Problem) -> Case {
    let axes = problem.details::<ReducedAxes>().map(|axes| axes.0.clone());
    Case::new(View::dense(&problem.shape), axes, false)
}

/// Gives the case's `ks_axes`. `counts_back` decides for each axis whether it is written as negative.
fn axes_argument(case: &Case, mut counts_back: impl FnMut() -> bool) -> Tensor {
    let Some(axes) = &case.axes else { return Tensor::Null };
    let rank = case.x.shape.len() as i32;
    let mut fields = vec![axes.len() as i32];
    fields.extend(axes.iter().map(|&axis| axis as i32 - if counts_back() { rank } else { 0 }));
    fields.resize(9, 0);
    Tensor::Struct(fields)
}

/// The distance in bytes from the first element to each, in row-major order over these axes.
fn byte_offsets((shape, strides): (Vec<i64>, Vec<i64>), x: &Placed) -> Vec<isize> {
    let view = View { shape, strides, skew: 0 };
    let bytes = |offset: usize| {
        (offset as isize - view.origin() as isize) * element_bytes(x.dtype) as isize
    };
    view.offsets(&view.shape).into_iter().map(bytes).collect()
}

impl Reduction {
    /// Says what may be wrong with a user's own operator.
    fn hint(&self) -> String {
        let laws = "; is `expr` associative and commutative, and `identity` neutral?";
        match self.op() {
            Some(_) => String::new(),
            None if self.output.is_integer() || self.output == Dtype::Bool => laws.into(),
            None => format!("{laws} If rounding is the cause, try --ulps"),
        }
    }

    fn check_case(&self, rig: &Rig, case: &Case, ulps: u32, rng: &mut Rng) -> Result<Checked> {
        let mut arena = Arena::default();
        let x = arena.add("x", case.x.clone(), self.input, rng)?;
        let out = arena.add("out", case.out.clone(), self.output, rng)?;
        let [kept, reduced] =
            [false, true].map(|reduced| byte_offsets(case.axes_of_x(reduced), &x));
        let first = if case.x.elements() > 0 { x.place(0) } else { 0 };
        let places = |start: isize| {
            reduced.iter().map(move |offset| first.wrapping_add_signed(start + offset))
        };
        for &start in &kept {
            let elements = Elements::new(self.op(), self.input, reduced.len(), rng);
            places(start).for_each(|place| arena.set(place, self.input, elements.next(rng)));
        }

        let correction =
            [0.0, 1.5].get(rng.usize(..3)).copied().filter(|_| self.op() == Some(Op::Var));
        let scalar =
            correction.map_or(Tensor::Null, |it| Tensor::Scalar(Number::Real(it), Dtype::F64));
        let options =
            [axes_argument(case, || rng.bool()), Tensor::Integer(case.keepdims.into()), scalar];
        let arguments = |address, device| {
            [&[out.tensor(address, device), x.tensor(address, device)][..], &options].concat()
        };
        if let Some(refusal) = arena.run(rig, arguments, rng)? {
            return Ok(Err(Mismatch::new(case, refusal).into()));
        }

        for (position, &start) in kept.iter().enumerate() {
            let given = |place| arena.given(place, self.input).cast(self.input);
            let elements: Vec<Number> = places(start).map(given).collect();
            let answer = Answer::of(self, &elements, correction.unwrap_or(1.0))?;
            let got = arena.take(out.place(position), self.output);
            if !answer.accepts(got, self.output, ulps) {
                let hint = self.hint();
                let mut mismatch = Mismatch::new(case, format!("wrong result{hint}"));
                mismatch.element(
                    coordinates(&case.out.shape, position),
                    &[],
                    got,
                    &answer.expected(self.output),
                );
                return Ok(Err(mismatch.into()));
            }
        }
        Ok(arena.verdict(case, case.x.elements()))
    }
}
