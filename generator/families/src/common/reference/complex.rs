//! Computes the reference for complex numbers. Sums and products are checked part by part, and the
//! rest against the norm.

use num_complex::Complex64;

use super::interval::Interval;
use super::real::{self, Arithmetic};
use super::{Expected, complex_functions as exact};
use crate::common::formula::Function::{self, *};

/// Each part of a quotient or a function may be off by this many epsilons of the result's norm.
const NORM_EPSILONS: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub re: Interval,
    pub im: Interval,
}

impl Rectangle {
    const ANYTHING: Rectangle = Rectangle { re: Interval::ANYTHING, im: Interval::ANYTHING };

    pub fn point(value: Complex64) -> Rectangle {
        Rectangle { re: Interval::point(value.re), im: Interval::point(value.im) }
    }

    pub fn hull(self, other: Rectangle) -> Rectangle {
        Rectangle { re: self.re.hull(other.re), im: self.im.hull(other.im) }
    }

    pub fn contains(self, value: Complex64) -> bool {
        self.re.has_equal(value.re) && self.im.has_equal(value.im)
    }

    fn is_zero(self) -> bool {
        is_zero(self.re) && is_zero(self.im)
    }

    fn centre(self) -> Complex64 {
        Complex64::new(self.re.low.midpoint(self.re.high), self.im.low.midpoint(self.im.high))
    }

    fn corners(self) -> impl Iterator<Item = Complex64> {
        let ends = |part: Interval| {
            let distinct = part.low.to_bits() != part.high.to_bits();
            [part.low, part.high].into_iter().take(1 + usize::from(distinct))
        };
        ends(self.re).flat_map(move |re| ends(self.im).map(move |im| Complex64::new(re, im)))
    }

    /// Libraries disagree on the results for infinite and NaN arguments, so callers test for those.
    fn is_finite(self) -> bool {
        !self.re.nan && !self.im.nan && self.corners().all(Complex64::is_finite)
    }
}

fn is_zero(part: Interval) -> bool {
    part.low == 0.0 && part.high == 0.0 && !part.nan
}

/// Surrounds `centre` so as to hold the results at the arguments' `corners`, and a rounding error
/// in proportion to its norm.
fn around(
    arithmetic: Arithmetic,
    centre: Complex64,
    corners: impl Iterator<Item = Complex64>,
) -> Rectangle {
    let norm = centre.norm().min(f64::MAX);
    let distances = corners.map(|corner| (corner - centre).norm());
    let spread = distances.max_by(f64::total_cmp).unwrap_or(0.0);
    let fits = [centre.re, centre.im].iter().all(|part| part.abs() <= arithmetic.largest());
    // Corners far apart say little about what lies between them.
    let tame = fits && spread <= norm / 4.0;
    if !tame {
        return Rectangle::ANYTHING;
    }
    let epsilons = f64::from(NORM_EPSILONS.saturating_add(arithmetic.extra_ulps));
    // Subnormals are as far apart as the smallest normal numbers, and fast math flushes them.
    let tiny = arithmetic.smallest_normal();
    let flushed = if arithmetic.extra_ulps > 0 { tiny } else { 0.0 };
    let radius = 2.0 * spread + epsilons * arithmetic.epsilon() * norm.max(tiny) + flushed;
    let part =
        |x: f64| Interval::between(arithmetic.round(x - radius), arithmetic.round(x + radius));
    Rectangle { re: part(centre.re), im: part(centre.im) }
}

pub fn unary(arithmetic: Arithmetic, function: Function, a: Rectangle) -> Option<Rectangle> {
    let result_at: fn(Complex64) -> Complex64 = match function {
        Neg => return Some(Rectangle { re: a.re.map(|x| -x), im: a.im.map(|x| -x) }),
        Conj => return Some(Rectangle { re: a.re, im: a.im.map(|x| -x) }),
        Exp => exact::exp,
        Log => exact::log,
        Sqrt => exact::sqrt,
        Sin => exact::sin,
        Cos => exact::cos,
        Tanh => exact::tanh,
        _ => return None,
    };
    let periodic = !matches!(function, Log | Sqrt);
    let may_skip_a_period = periodic && (a.re.high - a.re.low).max(a.im.high - a.im.low) > 1.0;
    if !a.is_finite() || may_skip_a_period {
        return Some(Rectangle::ANYTHING);
    }
    Some(around(arithmetic, result_at(a.centre()), a.corners().map(result_at)))
}

pub fn binary(
    arithmetic: Arithmetic,
    function: Function,
    a: Rectangle,
    b: Rectangle,
) -> Option<Expected> {
    Some(Expected::Complex(match function {
        Add => add(arithmetic, a, b),
        Sub => Rectangle { re: arithmetic.sub(a.re, b.re), im: arithmetic.sub(a.im, b.im) },
        Mul => mul(arithmetic, a, b),
        Div => div(arithmetic, a, b),
        Pow => pow(arithmetic, a, b)?,
        Eq | Ne => {
            let parts =
                [real::compare(function, a.re, b.re)?, real::compare(function, a.im, b.im)?];
            return super::logic(if function == Eq { And } else { Or }, &parts);
        }
        _ => return None,
    }))
}

/// A real factor scales each part, so that `a + 1 * b` is `a + b` even for an infinite `b`.
pub fn fma(arithmetic: Arithmetic, a: Rectangle, b: Rectangle, c: Rectangle) -> Rectangle {
    let scaled =
        || Rectangle { re: arithmetic.fma(a.re, b.re, c.re), im: arithmetic.fma(a.re, b.im, c.im) };
    if is_zero(a.im) {
        return scaled();
    }
    let general = add(arithmetic, mul(arithmetic, a, b), c);
    if a.im.has_equal(0.0) { general.hull(scaled()) } else { general }
}

fn add(arithmetic: Arithmetic, a: Rectangle, b: Rectangle) -> Rectangle {
    Rectangle { re: arithmetic.add(a.re, b.re), im: arithmetic.add(a.im, b.im) }
}

fn mul(arithmetic: Arithmetic, a: Rectangle, b: Rectangle) -> Rectangle {
    Rectangle {
        re: arithmetic.sub(arithmetic.product(a.re, b.re), arithmetic.product(a.im, b.im)),
        im: arithmetic.add(arithmetic.product(a.re, b.im), arithmetic.product(a.im, b.re)),
    }
}

fn div(arithmetic: Arithmetic, a: Rectangle, b: Rectangle) -> Rectangle {
    if !a.is_finite() || !b.is_finite() || b.contains(Complex64::ZERO) {
        return Rectangle::ANYTHING;
    }
    let centre = exact::div(a.centre(), b.centre());
    let corners = a.corners().flat_map(|a| b.corners().map(move |b| exact::div(a, b)));
    around(arithmetic, centre, corners)
}

fn pow(arithmetic: Arithmetic, base: Rectangle, exponent: Rectangle) -> Option<Rectangle> {
    let one = Rectangle::point(Complex64::ONE);
    if exponent.is_zero() {
        return Some(one);
    }
    if base.is_zero() && exponent.re.low > 0.0 && !exponent.re.nan {
        return Some(Rectangle::point(Complex64::ZERO));
    }
    let logarithm = unary(arithmetic, Log, base)?;
    let power = unary(arithmetic, Exp, mul(arithmetic, exponent, logarithm))?;
    Some(if exponent.contains(Complex64::ZERO) { power.hull(one) } else { power })
}
