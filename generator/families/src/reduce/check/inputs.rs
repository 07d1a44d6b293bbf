//! The elements that `verify` reduces. A lost or a repeated one shows in the result, and so does a
//! loss of precision.

use fastrand::Rng;
use kernsmith_harness::{Number, Values};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::reduce::Op;

/// The kind of floats that one output gets.
#[derive(Clone, Copy, PartialEq)]
enum Floats {
    MixedSigns,
    /// Mixed signs keep a sum small, which would hide a narrow accumulator.
    OneSign,
    /// Every sum of tenths rounds, and always the same way.
    Constant,
    /// These have a NaN or two among them.
    Spoilt,
}

/// Makes the elements of one output.
pub struct Elements {
    op: Option<Op>,
    dtype: Dtype,
    count: usize,
    floats: Floats,
}

impl Elements {
    pub fn new(op: Option<Op>, dtype: Dtype, count: usize, rng: &mut Rng) -> Elements {
        let floats = match rng.u8(..8) {
            0 if op.is_some() && dtype.is_float() => Floats::Spoilt,
            1 | 2 if op.is_some() => Floats::Constant,
            3..6 => Floats::OneSign,
            _ => Floats::MixedSigns,
        };
        Elements { op, dtype, count, floats }
    }

    pub fn next(&self, rng: &mut Rng) -> Number {
        let Elements { op, dtype, floats, .. } = *self;
        // About two elements of an output are rare, so some outputs have none and some have a tie.
        let is_rare = rng.usize(..self.count + 1) < 2;
        let least = if floats == Floats::OneSign { 0 } else { -8 };
        let [re, im] = [(); 2].map(|()| f64::from(rng.i8(least..=8)) / 4.0);
        let is_exact = dtype == Dtype::Bool || dtype.is_integer();
        match op {
            _ if floats == Floats::Spoilt && is_rare => Number::Real(f64::NAN),
            Some(Op::Any) if !is_rare => Number::Real(0.0_f64.copysign(re)),
            Some(Op::All) if is_rare => Number::Int(0),
            Some(Op::Any | Op::All) => Number::Int(1 << rng.u8(..dtype.bits().min(12))),
            Some(Op::Max | Op::Argmax) if dtype == Dtype::Bool => Number::Bool(is_rare),
            Some(Op::Min | Op::Argmin | Op::Prod) if dtype == Dtype::Bool => Number::Bool(!is_rare),
            Some(Op::Prod) if is_exact => Number::Int((rng.i64(..) | 1).into()),
            _ if is_exact => Values::typical(dtype, rng),
            Some(Op::Prod) => self.factor(is_rare, rng),
            // Every element then equals the identity.
            Some(Op::Max | Op::Argmax | Op::Logsumexp)
                if floats == Floats::Constant && !is_rare =>
            {
                Number::Real(f64::NEG_INFINITY)
            }
            Some(Op::Min | Op::Argmin) if floats == Floats::Constant => Number::Real(f64::INFINITY),
            // The two zeros are equal, so they tie.
            Some(Op::Max | Op::Argmax) if !is_rare => {
                Number::Real(if re == 0.0 { 0.0_f64.copysign(im) } else { -re.abs() })
            }
            Some(Op::Min | Op::Argmin) if is_rare => Number::Real(-3.0 - re.abs().floor()),
            Some(Op::Max | Op::Argmax) => Number::Real(3.0 + re.abs().floor()),
            Some(Op::Logsumexp) => Number::Real(100.0 + 4.0 * re),
            // A sum of squares would lose most of its digits to this mean.
            Some(Op::Var) if floats == Floats::OneSign => Number::Real(60.0 + re),
            // With only an f32's digits, the reference's own sums stay exact.
            _ if floats == Floats::Constant => Number::Real(0.1_f32.into()),
            _ => Number::Complex(Complex64::new(re, im)),
        }
    }

    /// A unit, or rarely a small power of two, so that a product is exact in any order.
    fn factor(&self, is_rare: bool, rng: &mut Rng) -> Number {
        let size = if is_rare { [0.5, 2.0][rng.usize(..2)] } else { 1.0 };
        let size = if rng.bool() { size } else { -size };
        let is_imaginary = self.dtype.is_complex() && rng.bool();
        Number::Complex(if is_imaginary { Complex64::new(0.0, size) } else { size.into() })
    }
}
