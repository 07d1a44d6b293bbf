//! Converts one element of any dtype to and from its bytes.

use std::fmt;
use std::ops::RangeInclusive;

use float8::{F8E4M3, F8E5M2};
use half::{bf16, f16};
use kernsmith_spec::dtype::{Class, Dtype};
use num_complex::Complex64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Real(f64),
    Complex(Complex64),
}

pub fn element_bytes(dtype: Dtype) -> usize {
    usize::from(dtype.bits() / 8)
}

pub fn integer_range(dtype: Dtype) -> RangeInclusive<i128> {
    let count = 1i128 << dtype.bits();
    if dtype.class() == Class::Signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

impl Number {
    /// Reads the element at the start of `bytes`. A bool that is neither 0 nor 1 becomes an `Int`.
    pub fn load(dtype: Dtype, bytes: &[u8]) -> Number {
        let size = element_bytes(dtype);
        let mut padded = [0; 16];
        padded[..size].copy_from_slice(&bytes[..size]);
        Number::from_bits(dtype, u128::from_le_bytes(padded))
    }

    /// Writes the element, rounded or wrapped to `dtype`, at the start of `bytes`.
    pub fn store(self, dtype: Dtype, bytes: &mut [u8]) {
        let size = element_bytes(dtype);
        bytes[..size].copy_from_slice(&self.to_bits(dtype).to_le_bytes()[..size]);
    }

    /// Rounds or wraps to `dtype`.
    pub fn cast(self, dtype: Dtype) -> Number {
        Number::from_bits(dtype, self.to_bits(dtype))
    }

    /// Says whether this is what some real number within `error` of `value` rounds to in `dtype`.
    pub fn is_rounding_of(self, value: f64, error: f64, dtype: Dtype) -> bool {
        let (own, error) = (self.complex().re, if error.is_finite() { error } else { 0.0 });
        let [low, high] =
            [value - error, value + error].map(|it| Number::Real(it).cast(dtype).complex().re);
        (low..=high).contains(&own) || (own.is_nan() && value.is_nan())
    }

    /// Ignores the bits above the dtype's.
    pub fn from_bits(dtype: Dtype, bits: u128) -> Number {
        let single = |bits: u128| f64::from(f32::from_bits(bits as u32));
        let double = |bits: u128| f64::from_bits(bits as u64);
        let unused = 128 - dtype.bits();
        match dtype {
            Dtype::Bool if bits as u8 <= 1 => Number::Bool(bits as u8 == 1),
            Dtype::F16 => Number::Real(f16::from_bits(bits as u16).to_f32().into()),
            Dtype::Bf16 => Number::Real(bf16::from_bits(bits as u16).to_f32().into()),
            Dtype::E4m3 => Number::Real(F8E4M3::from_bits(bits as u8).to_f64()),
            Dtype::E5m2 => Number::Real(F8E5M2::from_bits(bits as u8).to_f64()),
            Dtype::F32 => Number::Real(single(bits)),
            Dtype::F64 => Number::Real(double(bits)),
            Dtype::Cf32 => Number::Complex(Complex64::new(single(bits), single(bits >> 32))),
            Dtype::Cf64 => Number::Complex(Complex64::new(double(bits), double(bits >> 64))),
            _ if dtype.class() == Class::Signed => Number::Int((bits << unused) as i128 >> unused),
            _ => Number::Int((bits << unused >> unused) as i128),
        }
    }

    fn to_bits(self, dtype: Dtype) -> u128 {
        let single = |part: f64| u128::from((part as f32).to_bits());
        let double = |part: f64| u128::from(part.to_bits());
        match dtype {
            Dtype::Bool => u128::from(self.complex().re != 0.0),
            Dtype::F16 => f16::from_f32(self.complex().re as f32).to_bits().into(),
            Dtype::Bf16 => bf16::from_f32(self.complex().re as f32).to_bits().into(),
            Dtype::E4m3 => F8E4M3::from_f64(self.complex().re).to_bits().into(),
            Dtype::E5m2 => F8E5M2::from_f64(self.complex().re).to_bits().into(),
            Dtype::F32 => single(self.complex().re),
            Dtype::F64 => double(self.complex().re),
            Dtype::Cf32 => single(self.complex().re) | single(self.complex().im) << 32,
            Dtype::Cf64 => double(self.complex().re) | double(self.complex().im) << 64,
            _ => match self {
                Number::Int(value) => value as u128,
                _ => self.complex().re as i128 as u128,
            },
        }
    }

    pub fn complex(self) -> Complex64 {
        match self {
            Number::Bool(value) => f64::from(u8::from(value)).into(),
            Number::Int(value) => (value as f64).into(),
            Number::Real(value) => value.into(),
            Number::Complex(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Bool(value) => write!(formatter, "{value}"),
            Number::Int(value) => write!(formatter, "{value}"),
            Number::Real(value) => write!(formatter, "{value:?}"),
            Number::Complex(value) => write!(formatter, "({:?}, {:?})", value.re, value.im),
        }
    }
}
