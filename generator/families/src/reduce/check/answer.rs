//! The host reference of a reduction: one output from its elements, in f64 or i128.

use std::cmp::Ordering;

use anyhow::Result;
use kernsmith_harness::Number;
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::common::fold::Operator;
use crate::common::reference::{epsilon, evaluate, is_within};
use crate::reduce::{Op, Reduction};

/// What the order of rounding may cost an inexact result, in epsilons of its scale.
const ROUNDINGS: f64 = 32.0;

pub struct Answer {
    value: Number,
    /// Rounding errors grow in proportion to this. It is 0 if the result is exact in any order.
    scale: f64,
}

impl Answer {
    /// `elements` are in row-major order, and a variance is divided by their number minus `correction`.
    pub fn of(reduction: &Reduction, elements: &[Number], correction: f64) -> Result<Answer> {
        let exact = |value| Answer { value, scale: 0.0 };
        let op = match &reduction.operator {
            Operator::BuiltIn(op) => *op,
            Operator::Own(own) => {
                // A kernel adds the identity many times, so one that is not neutral shows.
                let (mut value, mut largest) = (evaluate(&own.identity, &[])?, 0.0_f64);
                for element in elements.iter().map(|it| it.cast(reduction.output)) {
                    value = evaluate(&own.combine, &[value, element])?;
                    largest = largest.max(value.complex().l1_norm());
                }
                // Here the reference rounds at each step too.
                let own_roundings = 4.0 * (elements.len() as f64).sqrt();
                return Ok(Answer {
                    value,
                    scale: largest.max(1.0) * (1.0 + own_roundings / ROUNDINGS),
                });
            }
        };
        let count = elements.len() as f64;
        let integers = elements.iter().map(|&it| integer(it));
        let is_true = |element: &Number| element.complex() != Complex64::ZERO;
        Ok(match op {
            Op::Sum if reduction.output.is_integer() => {
                exact(Number::Int(integers.fold(0, i128::wrapping_add)))
            }
            Op::Prod if reduction.output.is_integer() => {
                exact(Number::Int(integers.fold(1, i128::wrapping_mul)))
            }
            Op::Prod => exact(Number::Complex(elements.iter().map(|it| it.complex()).product())),
            Op::Any => exact(Number::Bool(elements.iter().any(is_true))),
            Op::All => exact(Number::Bool(elements.iter().all(is_true))),
            Op::Min | Op::Max => exact(elements[extreme(op, elements)]),
            Op::Argmin | Op::Argmax => exact(Number::Int(extreme(op, elements) as i128)),
            Op::Sum | Op::Mean => {
                let sizes = sum(elements, &|it| it.l1_norm().into()).re;
                // Any sum of quarters below 2^22 fits the 24 bits of an f32.
                let are_quarters = elements.iter().all(|it| (4.0 * it.complex().re).fract() == 0.0);
                let is_exact = op == Op::Sum && are_quarters && sizes < f64::from(1 << 22);
                let divisor = if op == Op::Mean { count } else { 1.0 };
                let value = Number::Complex(sum(elements, &|it| it) / divisor);
                Answer { value, scale: if is_exact { 0.0 } else { sizes / divisor } }
            }
            Op::Var => {
                let mean = sum(elements, &|it| it) / count;
                let squares = sum(elements, &|it| (it - mean).powi(2)).re;
                let freedom = if count == 0.0 { 0.0 } else { (count - correction).max(0.0) };
                // An error in the running mean is multiplied by each element's distance from it.
                let scale = (squares * sum(elements, &|it| it * it).re).sqrt() / freedom;
                Answer { value: Number::Real(squares / freedom), scale }
            }
            Op::Logsumexp => {
                let high =
                    elements.iter().map(|it| it.complex().re).fold(f64::NEG_INFINITY, f64::max);
                let shift = if high.is_finite() { high } else { 0.0 };
                let value = shift + sum(elements, &|it| (it.re - shift).exp().into()).re.ln();
                // Adding the highest element back costs one rounding of its own size.
                Answer { value: Number::Real(value), scale: 1.0 + value.abs() / ROUNDINGS }
            }
        })
    }

    pub fn expected(&self, output: Dtype) -> Number {
        self.value.cast(output)
    }

    pub fn accepts(&self, got: Number, output: Dtype, extra_ulps: u32) -> bool {
        let expected = self.expected(output);
        let allowed = (ROUNDINGS + f64::from(extra_ulps)) * epsilon(output) * self.scale;
        got == expected
            || got.complex().is_nan() && expected.complex().is_nan()
            || (output.is_float() || output.is_complex())
                && is_within(got, self.value, allowed, output)
    }
}

fn integer(number: Number) -> i128 {
    if let Number::Int(value) = number { value } else { number.complex().re as i128 }
}

/// Adding halves keeps the reference's own error far below that of an f64 kernel.
fn sum(elements: &[Number], term: &dyn Fn(Complex64) -> Complex64) -> Complex64 {
    if elements.len() <= 4 {
        return elements.iter().map(|it| term(it.complex())).sum();
    }
    let (front, back) = elements.split_at(elements.len() / 2);
    sum(front, term) + sum(back, term)
}

/// The position of the first NaN, or else of the first of the lowest or highest elements.
fn extreme(op: Op, elements: &[Number]) -> usize {
    let wanted =
        if matches!(op, Op::Min | Op::Argmin) { Ordering::Less } else { Ordering::Greater };
    let beats = |a: Number, b: Number| match (a, b) {
        (Number::Real(a), Number::Real(b)) => a.partial_cmp(&b) == Some(wanted),
        _ => integer(a).cmp(&integer(b)) == wanted,
    };
    let better =
        |best: usize, next: usize| if beats(elements[next], elements[best]) { next } else { best };
    let nan = elements.iter().position(|it| it.complex().is_nan());
    nan.unwrap_or_else(|| (0..elements.len()).fold(0, better))
}
