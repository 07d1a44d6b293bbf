//! Computes real arithmetic on intervals, rounded as the device rounds.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::Expected;
use super::interval::Interval;
use crate::common::formula::Function::{self, *};

/// CUDA documents at most 5 ulps for these functions; the rest is for the reference's own error.
const LIBRARY_ULPS: u32 = 8;
/// This error is allowed in a `floor_div` so large that the spacing of floats nears 1.
const LARGE_QUOTIENT_ULPS: u32 = 4;

#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The arithmetic is in f64 if this is set, and otherwise in f32.
    pub double: bool,
    /// Every step that rounds may be off by this many more ulps. Above 0, subnormal results may
    /// also be flushed to zero.
    pub extra_ulps: u32,
}

impl Arithmetic {
    pub fn epsilon(self) -> f64 {
        if self.double { f64::EPSILON } else { f32::EPSILON.into() }
    }

    pub fn smallest_normal(self) -> f64 {
        if self.double { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
    }

    pub fn largest(self) -> f64 {
        if self.double { f64::MAX } else { f32::MAX.into() }
    }

    /// Rounding an f64 sum, product, quotient or root of f32s again is the same as rounding once.
    pub fn round(self, value: f64) -> f64 {
        if self.double { value } else { f64::from(value as f32) }
    }

    /// Returns the floats within `ulps` of the rounded `value` that have its sign.
    fn near(self, value: f64, ulps: u32) -> Interval {
        let value = self.round(value);
        let ulps = ulps.saturating_add(self.extra_ulps);
        if ulps == 0 || value.is_nan() {
            return Interval::point(value);
        }
        let [mut smaller, larger] = if self.double {
            let (bits, ulps) = (value.abs().to_bits(), u64::from(ulps));
            [bits.saturating_sub(ulps), f64::INFINITY.to_bits().min(bits + ulps)]
                .map(f64::from_bits)
        } else {
            let bits = (value.abs() as f32).to_bits();
            [bits.saturating_sub(ulps), f32::INFINITY.to_bits().min(bits.saturating_add(ulps))]
                .map(|bits| f32::from_bits(bits).into())
        };
        if self.extra_ulps > 0 && smaller < self.smallest_normal() {
            smaller = 0.0;
        }
        Interval::between(smaller.copysign(value), larger.copysign(value))
    }

    pub fn add(self, a: Interval, b: Interval) -> Interval {
        a.pairs(b, |a, b| self.near(a + b, 0))
    }

    pub fn sub(self, a: Interval, b: Interval) -> Interval {
        a.pairs(b, |a, b| self.near(a - b, 0))
    }

    pub fn div(self, a: Interval, b: Interval) -> Interval {
        a.pairs(b, |a, b| self.near(a / b, 0))
    }

    /// Computes a product that the compiler may fuse into a later sum, and so not round at all.
    pub fn product(self, a: Interval, b: Interval) -> Interval {
        a.pairs(b, |a, b| {
            let rounded = self.round(a * b);
            let special = a == 0.0 || b == 0.0 || !a.is_finite() || !b.is_finite();
            let error_is_representable = rounded.abs() > f64::MIN_POSITIVE / f64::EPSILON.powi(2);
            let exact = special || error_is_representable && a.mul_add(b, -rounded) == 0.0;
            self.near(rounded, u32::from(!exact))
        })
    }

    /// Computes a quotient that feeds a later step. Dividing by a power of two may become such a
    /// product.
    pub fn quotient(self, a: Interval, b: Interval) -> Interval {
        let quotient = self.div(a, b);
        let power_of_two = !b.is_wide() && b.low.is_normal() && libm::frexp(b.low).0.abs() == 0.5;
        if power_of_two { quotient.hull(self.product(a, b.map(f64::recip))) } else { quotient }
    }

    pub fn fma(self, a: Interval, b: Interval, c: Interval) -> Interval {
        c.flat_map(|c| {
            a.pairs(b, |a, b| match self.double {
                true => self.near(a.mul_add(b, c), 0),
                false => self.near((a as f32).mul_add(b as f32, c as f32).into(), 0),
            })
        })
    }

    pub fn unary(self, function: Function, a: Interval) -> Option<Interval> {
        let library =
            |function: fn(f64) -> f64| a.flat_map(|a| self.near(function(a), LIBRARY_ULPS));
        let one = Interval::point(1.0);
        let mut result = match function {
            Neg => a.map(|a| -a),
            Abs => a.map(f64::abs),
            Floor => a.map(f64::floor),
            Ceil => a.map(f64::ceil),
            Trunc => a.map(f64::trunc),
            Rint => a.map(f64::round_ties_even),
            Sqrt => a.flat_map(|a| self.near(a.sqrt(), 0)),
            Sigmoid => self.div(one, self.add(one, library(|a| libm::exp(-a)))),
            Rsqrt => library(|a| 1.0 / a.sqrt()),
            Exp => library(libm::exp),
            Exp2 => library(libm::exp2),
            Expm1 => library(libm::expm1),
            Log => library(libm::log),
            Log2 => library(libm::log2),
            Log10 => library(libm::log10),
            Log1p => library(libm::log1p),
            Erf => library(libm::erf),
            Erfc => library(libm::erfc),
            Asin => library(libm::asin),
            Acos => library(libm::acos),
            Atan => library(libm::atan),
            Sinh => library(libm::sinh),
            Cosh => library(libm::cosh),
            Tanh => library(libm::tanh),
            Sin => library(libm::sin).hull(self.crests(a, FRAC_PI_2)),
            Cos => library(libm::cos).hull(self.crests(a, 0.0)),
            Tan if passes(a, FRAC_PI_2, PI) => Interval::ANYTHING,
            Tan => library(libm::tan),
            _ => return None,
        };
        // The fast forms of these functions have an absolute error.
        if self.extra_ulps > 0 && matches!(function, Sin | Cos | Tan | Tanh | Log | Log2 | Log10) {
            let error = f64::from(self.extra_ulps) * self.epsilon();
            result = self.add(result, Interval::between(-error, error));
        }
        Some(result)
    }

    /// Returns the extremes that a sine wave reaches within `a`. The wave is 1 at `crest`.
    fn crests(self, a: Interval, crest: f64) -> Interval {
        let extremes = [(crest, 1.0), (crest + PI, -1.0)].into_iter();
        let reached = extremes.filter(|&(at, _)| passes(a, at, TAU));
        reached
            .map(|(_, value)| self.near(value, LIBRARY_ULPS))
            .fold(Interval::EMPTY, Interval::hull)
    }

    pub fn binary(self, function: Function, a: Interval, b: Interval) -> Option<Interval> {
        let library = |function: fn(f64, f64) -> f64| {
            a.pairs(b, |a, b| self.near(function(a, b), LIBRARY_ULPS))
        };
        Some(match function {
            Add => self.add(a, b),
            Sub => self.sub(a, b),
            Mul => a.pairs(b, |a, b| self.near(a * b, 0)),
            Div => self.div(a, b),
            TruncDiv => self.div(a, b).map(f64::trunc),
            FloorDiv => a.pairs(b, |a, b| self.floor_div(a, b)),
            Remainder | TruncRem => self.remainder(a, b, function == Remainder),
            Min => a.pairs(b, |a, b| extreme(a, b, f64::min)),
            Max => a.pairs(b, |a, b| extreme(a, b, f64::max)),
            // A NaN's sign is not specified.
            Copysign => a.pairs(b, |a, b| match b.is_nan() {
                true => Interval::between(a, -a),
                false => Interval::point(a.copysign(b)),
            }),
            // A negative base gives numbers of either sign at integers, and NaN between them.
            Pow if a.low.is_sign_negative() && b.is_wide() && b.low.ceil() <= b.high => {
                Interval::ANYTHING
            }
            Pow => library(libm::pow),
            Atan2 => library(libm::atan2),
            Hypot => library(libm::hypot),
            _ => return None,
        })
    }

    /// Returns the floor of the exact quotient. Special values behave as in NumPy.
    fn floor_div(self, a: f64, b: f64) -> Interval {
        if b == 0.0 || a.is_nan() || b.is_nan() {
            return Interval::point(a / b);
        }
        if a.is_infinite() {
            return Interval::point(f64::NAN);
        }
        let floor = (a / b).floor();
        if floor.abs() * self.epsilon() >= 0.25 {
            return self.near(floor, LARGE_QUOTIENT_ULPS);
        }
        let rest = if floor == 0.0 { a } else { (-floor).mul_add(b, a) };
        let rounded_up = rest != 0.0 && (rest < 0.0) != (b < 0.0);
        Interval::point(if rounded_up { floor - 1.0 } else { floor })
    }

    fn remainder(self, a: Interval, b: Interval, divisors_sign: bool) -> Interval {
        let at_ends = a.pairs(b, |a, b| match a % b {
            rest if !divisors_sign => Interval::point(rest),
            0.0 => Interval::point(0f64.copysign(b)),
            rest if (rest < 0.0) != (b < 0.0) => self.near(rest + b, 0),
            rest => Interval::point(rest),
        });
        let quotient = a.pairs(b, |a, b| Interval::between((a / b).next_down(), (a / b).next_up()));
        if !(a.is_wide() || b.is_wide()) || quotient.low.ceil() > quotient.high {
            return at_ends;
        }
        // The quotient may pass an integer, where the remainder jumps across its whole range.
        let sign = if divisors_sign { b } else { a };
        at_ends
            .hull(sign.pairs(b, |sign, b| Interval::between(0f64.copysign(sign), b.copysign(sign))))
    }
}

/// Returns whether a wide interval may hold `at` plus a multiple of `period`.
fn passes(a: Interval, at: f64, period: f64) -> bool {
    let [low, high] = [a.low, a.high].map(|end| (end - at) / period);
    let doubt = 4.0 * f64::EPSILON * low.abs().max(high.abs()).min(f64::MAX);
    a.is_wide() && (low - doubt).ceil() <= high + doubt
}

/// Computes a minimum or a maximum. A NaN on either side wins, and either of -0 and +0 may win.
fn extreme(a: f64, b: f64, choose: fn(f64, f64) -> f64) -> Interval {
    if a.is_nan() || b.is_nan() {
        Interval::point(f64::NAN)
    } else if a == b {
        Interval::between(a, b)
    } else {
        Interval::point(choose(a, b))
    }
}

pub fn compare(function: Function, a: Interval, b: Interval) -> Option<Expected> {
    let ordered = a.has_numbers() && b.has_numbers();
    let unordered = a.nan || b.nan;
    let below = ordered && a.low < b.high;
    let above = ordered && a.high > b.low;
    let equal = ordered && a.low <= b.high && b.low <= a.high;
    Some(match function {
        Eq => Expected::truth(below || above || unordered, equal),
        Ne => Expected::truth(equal, below || above || unordered),
        Lt => Expected::truth(equal || above || unordered, below),
        Le => Expected::truth(above || unordered, below || equal),
        Gt => Expected::truth(equal || below || unordered, above),
        Ge => Expected::truth(below || unordered, above || equal),
        _ => return None,
    })
}
