//! Generates the lines that `verify` scans. A misplaced element shows on them, and so does a loss
//! of precision.

use fastrand::Rng;
use kernsmith_harness::{Number, Values, integer_range};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::scan::{Op, Scan};

/// A longer line of positive quarters could pass 2^22, where an f32 no longer holds its sums.
const LONGEST_OF_ONE_SIGN: usize = 1 << 21;

/// Says which floats fill a line. Mixed signs keep sums small, which would hide a narrow
/// accumulator.
#[derive(Clone, Copy, PartialEq)]
enum Floats {
    MixedSigns,
    OneSign,
    /// Every sum rounds, and always the same way.
    Tenths,
}

/// Generates the inputs of one line, in the order of the scan.
pub struct Line {
    op: Option<Op>,
    dtype: Dtype,
    length: f64,
    floats: Floats,
    /// The input at this step is a NaN.
    nan: Option<usize>,
    /// This is the binary exponent of the product so far.
    exponent: i32,
}

impl Line {
    pub fn new(scan: &Scan, length: usize, rng: &mut Rng) -> Line {
        let op = scan.op();
        let has_nan = op.is_some() && scan.input.is_float() && length > 0 && rng.u8(..8) == 0;
        let nan = has_nan.then(|| rng.usize(length / 2..length));
        let adds = matches!(op, Some(Op::Sum | Op::Logsumexp));
        let is_inexact = scan.input.is_float() || scan.input.is_complex();
        let floats = match rng.u8(..3) {
            0 if length <= LONGEST_OF_ONE_SIGN => Floats::OneSign,
            1 if adds && is_inexact => Floats::Tenths,
            _ => Floats::MixedSigns,
        };
        Line { op, dtype: scan.input, length: length as f64, floats, nan, exponent: 0 }
    }

    /// Returns whether the order of a built-in sum's steps can change its result.
    pub fn rounds(&self) -> bool {
        self.floats == Floats::Tenths
    }

    pub fn next(&mut self, step: usize, rng: &mut Rng) -> Number {
        let (dtype, bits) = (self.dtype, f64::from(self.dtype.bits()));
        // The ramp rises along the line, with dips, so that a running extreme keeps changing.
        let ramp = (step as f64 + rng.f64()) / self.length * rng.f64().sqrt();
        let is_rare = rng.f64() * self.length < if dtype == Dtype::Bool { 2.0 } else { 2.0 * bits };
        let bit = if is_rare { 1 << (ramp * bits) as u32 } else { 0 };
        let least = if self.floats == Floats::OneSign { 0 } else { -8 };
        let mut quarters = || f64::from(rng.i8(least..=8)) / 4.0;
        let small = Number::Complex(Complex64::new(quarters(), quarters()));
        match self.op {
            _ if self.nan == Some(step) => Number::Real(f64::NAN),
            // With only an f32's digits, the reference's own sums stay exact.
            _ if self.rounds() => Number::Real(0.1_f32.into()),
            Some(Op::Min | Op::And | Op::Prod) if dtype == Dtype::Bool => Number::Bool(!is_rare),
            Some(Op::Max | Op::Or) if dtype == Dtype::Bool => Number::Bool(is_rare),
            Some(Op::Min) => self.within_range(1.0 - ramp),
            Some(Op::Max) => self.within_range(ramp),
            Some(Op::And) => Number::Int(!bit),
            Some(Op::Or) => Number::Int(bit),
            Some(Op::Logsumexp) if step < 2 && rng.bool() => Number::Real(f64::NEG_INFINITY),
            Some(Op::Logsumexp) => Number::Real(40.0 * ramp - 20.0),
            Some(Op::Prod) if dtype.is_integer() => Number::Int((rng.i64(..) | 1).into()),
            Some(Op::Prod) => self.factor(rng),
            _ if dtype == Dtype::Bool || dtype.is_integer() => Values::typical(dtype, rng),
            _ => small,
        }
    }

    fn within_range(&self, fraction: f64) -> Number {
        if !self.dtype.is_integer() {
            return Number::Real(2000.0 * fraction - 1000.0);
        }
        let (low, high) = integer_range(self.dtype).into_inner();
        Number::Int((low + ((high - low) as f64 * fraction) as i128).min(high))
    }

    /// Returns a power of two times a unit, such that the product stays near 1.
    fn factor(&mut self, rng: &mut Rng) -> Number {
        let exponent = (self.exponent + rng.i32(-1..=1)).clamp(-4, 4);
        let size = 2_f64.powi(exponent - std::mem::replace(&mut self.exponent, exponent));
        let size = if rng.bool() { size } else { -size };
        let is_imaginary = self.dtype.is_complex() && rng.bool();
        Number::Complex(if is_imaginary { Complex64::new(0.0, size) } else { size.into() })
    }
}
