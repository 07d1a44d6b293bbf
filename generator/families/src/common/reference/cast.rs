//! Converts values to another dtype, as `as` and the store of a result do.

use anyhow::{Result, bail};
use kernsmith_harness::integer_range;
use kernsmith_spec::dtype::Dtype;

use super::Expected;
use super::complex::Rectangle;
use super::interval::Interval;

pub fn convert(value: Expected, dtype: Dtype) -> Result<Expected> {
    use Expected::*;
    Ok(match value {
        Complex(Rectangle { re, im }) if dtype.is_complex() => {
            let part = |part: Interval| part.map(|end| round(end, dtype));
            Complex(Rectangle { re: part(re), im: part(im) })
        }
        Complex(_) => bail!("the reference has no cast from a complex number to {dtype}"),
        Bool(truth) => from_integers(truth.into(), truth.into(), dtype),
        EitherBool => from_integers(0, 1, dtype),
        Int(integer) => from_integers(integer, integer, dtype),
        Ints(low, high) => from_integers(low, high, dtype),
        Real(real) if dtype == Dtype::Bool => {
            let is_only_zero = !real.nan && real.low == 0.0 && real.high == 0.0;
            Expected::truth(real.has_equal(0.0), !is_only_zero)
        }
        Real(real) if dtype.is_integer() => {
            let (least, greatest) = integer_range(dtype).into_inner();
            // Rust's own cast truncates and saturates, and makes 0 of a NaN.
            let ends = [real.low, real.high].into_iter().filter(|_| real.has_numbers());
            let all = ends.chain(real.nan.then_some(f64::NAN));
            let all = all.map(|end| (end as i128).clamp(least, greatest));
            Expected::integers(all.clone().min().unwrap_or(0), all.max().unwrap_or(0))
        }
        Real(real) => float(real.map(|end| round(end, dtype)), dtype),
    })
}

fn from_integers(low: i128, high: i128, dtype: Dtype) -> Expected {
    if dtype == Dtype::Bool {
        return Expected::truth((low..=high).contains(&0), (low, high) != (0, 0));
    }
    if !dtype.is_integer() {
        let [low, high] = [low, high].map(|end| round_integer(end, dtype));
        return float(Interval::between(low, high), dtype);
    }
    let (least, greatest) = integer_range(dtype).into_inner();
    let wrapped = (low - least).rem_euclid(1 << dtype.bits()) + least;
    match wrapped + (high - low) {
        end if end <= greatest => Expected::integers(wrapped, end),
        _ => Expected::Ints(least, greatest),
    }
}

fn float(re: Interval, dtype: Dtype) -> Expected {
    match dtype.is_complex() {
        true => Expected::Complex(Rectangle { re, im: Interval::point(0.0) }),
        false => Expected::Real(re),
    }
}

/// Returns a float dtype's significant bits, the exponent of its least normal number, and its
/// largest finite number.
fn format(dtype: Dtype) -> (i32, i32, f64) {
    match dtype {
        Dtype::E4m3 => (4, -6, 448.0),
        Dtype::E5m2 => (3, -14, 57344.0),
        Dtype::F16 => (11, -14, 65504.0),
        Dtype::Bf16 => (8, -126, f32::from_bits(0x7f7f_0000).into()),
        Dtype::F32 | Dtype::Cf32 => (24, -126, f32::MAX.into()),
        _ => (53, -1022, f64::MAX),
    }
}

/// Rounds once, to nearest with ties to even. An 8-bit float saturates, and a wider one overflows.
fn round(value: f64, dtype: Dtype) -> f64 {
    let (digits, least_exponent, largest) = format(dtype);
    let last_place = (libm::frexp(value).1 - 1).max(least_exponent) + 1 - digits;
    let rounded = libm::scalbn(libm::scalbn(value, -last_place).round_ties_even(), last_place);
    let beyond = if dtype.bits() == 8 { largest } else { f64::INFINITY };
    if rounded.abs() > largest { beyond.copysign(value) } else { rounded }
}

/// Rounds in integer arithmetic, since a large integer is not exact as an f64.
fn round_integer(value: i128, dtype: Dtype) -> f64 {
    let magnitude = value.abs();
    let length = 128 - magnitude.leading_zeros() as i32;
    let unit = 1 << (length - format(dtype).0).max(0);
    let (units, rest) = (magnitude / unit, magnitude % unit);
    let rounded = (units + i128::from(2 * rest + units % 2 > unit)) * unit;
    round((rounded * value.signum()) as f64, dtype)
}
