//! Checks a route of the norm family.

mod cases;
mod rows;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Checked, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Placed,
    Rig, Tensor, View, Workload, check_all, coordinates,
};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype;

use self::cases::{Case, cases};
use self::rows::Bounded;
use super::Norm;

const DEFAULT_EPS: f32 = 1e-5;

impl HostReference for Norm {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let own = coverage.own_cases(|| cases(self.op, self.input == self.output, rng));
        let problems: Vec<Case> =
            coverage.problems.iter().map(|it| Case::usual(self.op, &it.shape)).collect();
        check_all(&own, &problems, |case| self.check_case(rig, case, coverage.ulps, rng))
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let (case, absent) =
            (Case::usual(self.op, &problem.shape), || Argument::Fixed(Tensor::Null));
        let dense = |dtype, view: &View| Argument::Tensor(Dense::new(dtype, &view.shape));
        let mut arguments = vec![dense(self.output, &case.x), absent(), dense(self.input, &case.x)];
        arguments.extend(
            [case.weight, case.bias].map(|it| it.map_or(absent(), |it| dense(self.output, &it))),
        );
        arguments.extend([
            absent(),
            absent(),
            absent(),
            absent(),
            Argument::Fixed(Tensor::Integer(0)),
        ]);
        Workload { arguments, ..Workload::default() }
    }

    fn typical_problem(&self) -> Problem {
        Problem { shape: vec![16_384, 4096], ..Problem::default() }
    }
}

struct Tensors {
    x: Placed,
    out: Placed,
    sum: Option<Placed>,
    weight: Option<Placed>,
    bias: Option<Placed>,
    addend: Option<Placed>,
}

fn real(arena: &Arena, tensor: &Placed, position: usize) -> f64 {
    arena.element(tensor, position).complex().re
}

impl Norm {
    fn place(&self, case: &Case, arena: &mut Arena, rng: &mut Rng) -> Result<Tensors> {
        let x = arena.add("x", case.x.clone(), self.input, rng)?;
        let mut add = |name, view: &Option<View>, dtype| {
            view.clone().map(|view| arena.add(name, view, dtype, rng)).transpose()
        };
        let tensors = Tensors {
            out: add("out", &case.out, self.output)?.unwrap_or(x.clone()),
            sum: add("sum", &case.sum, self.input)?,
            weight: add("weight", &case.weight, self.output)?,
            bias: add("bias", &case.bias, self.output)?,
            addend: add(
                if self.op.is_softmax() { "mask" } else { "residual" },
                &case.addend,
                self.input,
            )?,
            x,
        };
        let length = case.x.shape[case.x.shape.len() - 1] as usize;
        for start in (0..case.x.elements()).step_by(length.max(1)) {
            for (at, element) in rows::elements(length, rng).into_iter().enumerate() {
                arena.set(tensors.x.place(start + at), self.input, Number::Real(element));
            }
        }
        for tensor in tensors.weight.iter().chain(&tensors.bias) {
            arena.fill(tensor, || Number::Real(4.0 * rng.f64() - 2.0));
        }
        if let Some(addend) = &tensors.addend {
            let mut next =
                || if self.op.is_softmax() && rng.bool() { f64::NEG_INFINITY } else { rng.f64() };
            arena.fill(addend, || Number::Real(next()));
        }
        Ok(tensors)
    }

    fn arguments(&self, case: &Case, tensors: &Tensors, address: u64, device: i32) -> Vec<Tensor> {
        let optional =
            |it: &Option<Placed>| it.as_ref().map_or(Tensor::Null, |it| it.tensor(address, device));
        let number = case
            .number
            .map_or(Tensor::Null, |it| Tensor::Scalar(Number::Real(it.into()), Dtype::F32));
        let mut options = [optional(&tensors.addend), number, Tensor::Null, Tensor::Null];
        options.rotate_right(2 * usize::from(self.op.is_softmax()));
        let [out, x] = [&tensors.out, &tensors.x].map(|it| it.tensor(address, device));
        let first =
            [out, optional(&tensors.sum), x, optional(&tensors.weight), optional(&tensors.bias)];
        [&first[..], &options, &[Tensor::Integer(case.causal.into())]].concat()
    }

    /// Gives the row that starts at the position `start`, after its scale, mask or residual.
    fn operands(
        &self,
        case: &Case,
        arena: &Arena,
        x: &Placed,
        addend: Option<&Placed>,
        start: usize,
    ) -> Vec<f64> {
        let mut extents = case.x.shape.iter().rev().map(|&it| it as usize);
        let (length, rows) = (extents.next().unwrap_or(1), extents.next().unwrap_or(1));
        let hidden = if case.causal { rows - 1 - start / length % rows } else { 0 };
        let operand = |at: usize| {
            let (x, addend) =
                (real(arena, x, start + at), addend.map_or(0.0, |it| real(arena, it, start + at)));
            match self.op.is_softmax() {
                true if at + hidden >= length => f64::NEG_INFINITY,
                true => x * f64::from(case.number.unwrap_or(1.0)) + addend,
                false => Number::Real(x + addend).cast(self.input).complex().re,
            }
        };
        (0..length).map(operand).collect()
    }

    fn results(&self, case: &Case, arena: &Arena, tensors: &Tensors, row: &[f64]) -> Vec<Bounded> {
        if self.op.is_softmax() {
            return rows::softmax(self.op, row, case.number.is_some() || case.addend.is_some());
        }
        let affine = |(at, Bounded { value, error }): (usize, Bounded)| {
            let term = |tensor: &Option<Placed>, absent| {
                tensor.as_ref().map_or(absent, |it| real(arena, it, at))
            };
            let (weight, bias) = (term(&tensors.weight, 1.0), term(&tensors.bias, 0.0));
            Bounded {
                value: value * weight + bias,
                error: error * weight.abs() + f64::from(f32::EPSILON) * bias.abs(),
            }
        };
        let eps = case.number.unwrap_or(DEFAULT_EPS).into();
        rows::norm(self.op, row, eps).into_iter().enumerate().map(affine).collect()
    }

    fn check_case(&self, rig: &Rig, case: &Case, ulps: u32, rng: &mut Rng) -> Result<Checked> {
        let mut arena = Arena::default();
        let tensors = self.place(case, &mut arena, rng)?;
        let arguments = |address, device| self.arguments(case, &tensors, address, device);
        if let Some(refusal) = arena.run(rig, arguments, rng)? {
            return Ok(Err(Mismatch::new(case, refusal).into()));
        }
        let shape = &case.x.shape;
        let addend = tensors.addend.as_ref().map(|it| it.broadcast_to(shape));
        for start in (0..case.x.elements()).step_by(shape[shape.len() - 1].max(1) as usize) {
            let row = self.operands(case, &arena, &tensors.x, addend.as_ref(), start);
            for (at, result) in self.results(case, &arena, &tensors, &row).into_iter().enumerate() {
                let sum = tensors
                    .sum
                    .as_ref()
                    .map(|sum| ("sum", sum, Bounded { value: row[at], error: 0.0 }));
                for (name, tensor, Bounded { value, error }) in
                    sum.into_iter().chain([("result", &tensors.out, result)])
                {
                    let got = arena.take(tensor.place(start + at), tensor.dtype);
                    let slack = f64::from(ulps) * f64::from(f32::EPSILON) * value.abs();
                    if !got.is_rounding_of(value, error + slack, tensor.dtype) {
                        let mut mismatch = Mismatch::new(case, format!("wrong {name}"));
                        mismatch.element(
                            coordinates(shape, start + at),
                            &[Number::Real(row[at])],
                            got,
                            &value,
                        );
                        return Ok(Err(mismatch.into()));
                    }
                }
            }
        }
        Ok(arena.verdict(case, case.x.elements()))
    }
}
