//! Makes the rows that `verify` normalises, and works out their results in f64.

use fastrand::Rng;

use crate::norm::Op;

const EPSILON: f64 = f32::EPSILON as f64;

/// Gives a row's elements. Some rows have a large offset, are constant, or hold a NaN or infinities.
pub fn elements(length: usize, rng: &mut Rng) -> Vec<f64> {
    let (offset, spread) =
        [(0.0, 4.0), (0.0, 4.0), (1.0, 1.0), (0.0, 60.0), (0.0, 1e-3), (-900.0, 16.0), (0.1, 0.0)]
            [rng.usize(..7)];
    let mut row: Vec<f64> =
        (0..length).map(|_| offset + spread * (2.0 * rng.f64() - 1.0)).collect();
    if length > 0 && rng.u8(..12) == 0 {
        row[rng.usize(..length)] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)];
    }
    row
}

/// A result may lie within `error` of `value`, before it is rounded to the output's dtype.
#[derive(Clone, Copy)]
pub struct Bounded {
    pub value: f64,
    pub error: f64,
}

/// `is_rounded` says that the kernel has to round `row` to f32, after a scale or a mask.
pub fn softmax(op: Op, row: &[f64], is_rounded: bool) -> Vec<Bounded> {
    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let log_sum = row.iter().map(|it| (it - largest).exp()).sum::<f64>().ln();
    let shared = 8.0 + (row.len() as f64).log2() + f64::from(u8::from(is_rounded)) * largest.abs();
    let bounded = |element: &f64| {
        let logarithm = element - largest - log_sum;
        let error = EPSILON * (shared + 2.0 * logarithm.abs());
        match op {
            Op::LogSoftmax => Bounded { value: logarithm, error },
            _ => Bounded {
                value: logarithm.exp(),
                error: logarithm.exp() * error + f64::from(f32::MIN_POSITIVE),
            },
        }
    };
    row.iter().map(bounded).collect()
}

pub fn norm(op: Op, row: &[f64], eps: f64) -> Vec<Bounded> {
    let count = row.len() as f64;
    // Subtracting an element keeps the mean of a constant row exact.
    let mean = match (op, row.first()) {
        (Op::LayerNorm, Some(first)) => {
            first + row.iter().map(|it| it - first).sum::<f64>() / count
        }
        _ => 0.0,
    };
    let variance = row.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / count;
    let factor = (variance + eps).powf(-0.5);
    // An f32 mean is off by a few ulps, unless the row is constant.
    let drift = if variance > 0.0 { 4.0 * mean.abs() * factor } else { 0.0 };
    let relative = EPSILON * (8.0 + count.log2() + drift);
    let centring = f64::from(u8::from(op == Op::LayerNorm && variance > 0.0));
    let bounded = |element: &f64| {
        let value = (element - mean) * factor;
        Bounded { value, error: relative * (value.abs() + centring) }
    };
    row.iter().map(bounded).collect()
}
