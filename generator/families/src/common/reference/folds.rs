//! Holds what the host references of scans and reductions share.

use anyhow::{Result, bail};
use kernsmith_harness::Number;
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use super::{Expected, Reference};
use crate::common::formula::Formula;

/// Returns the relative spacing of the floats in which a fold to `output` is computed.
pub fn epsilon(output: Dtype) -> f64 {
    if matches!(output, Dtype::F64 | Dtype::Cf64) { f64::EPSILON } else { f32::EPSILON.into() }
}

/// Returns whether `got` is some number within `allowed` of `value`, once that is rounded to
/// `output`.
pub fn is_within(got: Number, value: Number, allowed: f64, output: Dtype) -> bool {
    // The output's own rounding comes last, and may overflow.
    let rounded = |part: f64| Number::Real(part).cast(output).complex().re;
    let holds = |part: f64, got| (rounded(part - allowed)..=rounded(part + allowed)).contains(&got);
    let (value, got) = (value.complex(), got.complex());
    holds(value.re, got.re) && holds(value.im, got.im)
}

/// Returns the middle of the results that a formula may give, before any rounding to 16 bits.
pub fn evaluate(formula: &Formula, inputs: &[Number]) -> Result<Number> {
    let middle = |low: f64, high: f64| if low == high { low } else { f64::midpoint(low, high) };
    Ok(match Reference::new(formula, 0).unrounded(inputs, None)? {
        Expected::Bool(value) => Number::Bool(value),
        Expected::Int(value) => Number::Int(value),
        Expected::Real(it) => Number::Real(middle(it.low, it.high)),
        Expected::Complex(it) => Number::Complex(Complex64::new(
            middle(it.re.low, it.re.high),
            middle(it.im.low, it.im.high),
        )),
        Expected::EitherBool | Expected::Ints(..) => {
            bail!("the operator's result depends on rounding")
        }
    })
}
