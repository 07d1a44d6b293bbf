//! Computes complex division and functions in f64, for finite arguments of any size.
//!
//! num-complex uses the textbook formulas, whose steps overflow or underflow long before their
//! results do. These take out a power of two first.

use std::f64::consts::LN_2;

use num_complex::Complex64;

fn scaled(z: Complex64, exponent: i32) -> Complex64 {
    Complex64::new(libm::scalbn(z.re, exponent), libm::scalbn(z.im, exponent))
}

/// Splits `z` into a number of about unit size and an even power of two.
fn split(z: Complex64) -> (Complex64, i32) {
    let exponent = libm::frexp(z.re.abs().max(z.im.abs())).1 & !1;
    (scaled(z, -exponent), exponent)
}

pub fn div(a: Complex64, b: Complex64) -> Complex64 {
    let ((a, above), (b, below)) = (split(a), split(b));
    scaled(a / b, above - below)
}

pub fn sqrt(z: Complex64) -> Complex64 {
    let (z, exponent) = split(z);
    scaled(z.sqrt(), exponent / 2)
}

pub fn log(z: Complex64) -> Complex64 {
    let from_one = z - 1.0;
    if from_one.norm() < 0.5 {
        return Complex64::new((2.0 * from_one.re + from_one.norm_sqr()).ln_1p() / 2.0, z.arg());
    }
    let (unit, exponent) = split(z);
    Complex64::new(unit.norm().ln() + f64::from(exponent) * LN_2, z.arg())
}

/// Computes `factor * exp(z)`, applying the factor before the result can overflow.
fn exp_times(z: Complex64, factor: f64) -> Complex64 {
    let root = (z.re / 2.0).exp();
    Complex64::from_polar(root * factor, z.im) * root
}

pub fn exp(z: Complex64) -> Complex64 {
    exp_times(z, 1.0)
}

/// Returns half of e^iz and of e^-iz. Away from the real axis one is so much larger that they
/// cannot cancel.
fn waves(z: Complex64) -> Option<[Complex64; 2]> {
    let turned = Complex64::new(-z.im, z.re);
    (z.im.abs() > 2.0).then(|| [turned, -turned].map(|z| exp_times(z, 0.5)))
}

pub fn sin(z: Complex64) -> Complex64 {
    waves(z).map_or(z.sin(), |[forth, back]| (back - forth) * Complex64::I)
}

pub fn cos(z: Complex64) -> Complex64 {
    waves(z).map_or(z.cos(), |[forth, back]| forth + back)
}

pub fn tanh(z: Complex64) -> Complex64 {
    // Beyond this real part, the result is 1 or -1 to far within an epsilon.
    let z = Complex64::new(z.re.clamp(-50.0, 50.0), z.im);
    div(z.sinh(), z.cosh())
}
