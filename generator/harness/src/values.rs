//! Generates the numbers that `verify` feeds to a kernel.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::{Number, integer_range};

#[rustfmt::skip]
const ORDINARY_EDGES: [f64; 11] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -1.5, 2.5, -7.0, 0.1, PI];
#[rustfmt::skip]
const EXTREME_EDGES: [f64; 10] = [
    -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 6e-8, 78.0 * 6e-8, 0.01, 65536.0, 100.0, -100.0,
];

pub struct Values {
    dtype: Dtype,
    /// No float is huge, tiny or special: fast math does not try to get those right.
    ordinary: bool,
    pub edges: Vec<Number>,
}

impl Values {
    pub fn new(dtype: Dtype, ordinary: bool) -> Values {
        let edges = if dtype == Dtype::Bool {
            vec![Number::Bool(false), Number::Bool(true)]
        } else if dtype.is_integer() {
            integer_edges(dtype)
        } else if dtype.is_complex() {
            complex_edges(dtype, ordinary)
        } else {
            let extremes = EXTREME_EDGES.into_iter().chain(limits(dtype)).filter(|_| !ordinary);
            ORDINARY_EDGES.into_iter().chain(extremes).map(Number::Real).collect()
        };
        Values { dtype, ordinary, edges: edges.into_iter().map(|edge| edge.cast(dtype)).collect() }
    }

    pub fn is_ordinary(&self) -> bool {
        self.ordinary
    }

    pub fn edge(&self, rng: &mut Rng) -> Number {
        self.edges[rng.usize(..self.edges.len())]
    }

    /// Gives mostly numbers whose results differ, so that a misplaced element shows. Small integers
    /// make equal pairs, exact quotients and useful shift counts common.
    pub fn random(&self, rng: &mut Rng) -> Number {
        let dtype = self.dtype;
        let number = match rng.u8(..20) {
            _ if dtype == Dtype::Bool => return Number::Bool(rng.bool()),
            0 => return self.edge(rng),
            1 if !self.ordinary => return Number::from_bits(dtype, rng.u128(..)),
            2..6 if dtype.is_complex() => {
                Number::Complex(Complex64::new(rng.i8(-1..=2).into(), rng.i8(-1..=1).into()))
            }
            2..6 => Number::Int(rng.i128(-3..=5)),
            6..9 if dtype.is_integer() => Number::Int(rng.i128(0..=dtype.bits().into())),
            9..15 if dtype.is_integer() => {
                Number::Int((rng.i64(..) >> (64 - rng.u8(1..=dtype.bits()))).into())
            }
            _ => return Values::typical(dtype, rng),
        };
        number.cast(dtype)
    }

    /// Returns a number that is uniform over an integer's range, or for a float between -4 and 4.
    pub fn typical(dtype: Dtype, rng: &mut Rng) -> Number {
        if dtype == Dtype::Bool {
            return Number::Bool(rng.bool());
        }
        if dtype.is_integer() {
            return Number::from_bits(dtype, rng.u64(..).into());
        }
        Number::Complex(Complex64::new(rng.f64() * 8.0 - 4.0, rng.f64() * 8.0 - 4.0)).cast(dtype)
    }
}

fn integer_edges(dtype: Dtype) -> Vec<Number> {
    let (min, max) = integer_range(dtype).into_inner();
    let bits = i128::from(dtype.bits());
    let small = [0, 1, -1, 2, -2, 3, -5, 7, -7, 32, 40, bits - 1, bits, bits + 1];
    let large = [min, min + 1, max - 1, max, max / 2, max / 2 + 1, 1 << (bits / 2)];
    let beyond_floats = [(1 << 24) + 1, (1 << 53) + 1].into_iter().filter(|&edge| edge < max);
    small.into_iter().chain(large).chain(beyond_floats).map(Number::Int).collect()
}

/// Returns the largest numbers, the smallest normal and subnormal ones, and the neighbour of 1.
fn limits(dtype: Dtype) -> [f64; 6] {
    let (largest, normal, epsilon): (f64, f64, f64) = match dtype {
        Dtype::F16 => {
            (half::f16::MAX.into(), half::f16::MIN_POSITIVE.into(), half::f16::EPSILON.into())
        }
        Dtype::Bf16 => {
            (half::bf16::MAX.into(), half::bf16::MIN_POSITIVE.into(), half::bf16::EPSILON.into())
        }
        Dtype::F32 | Dtype::Cf32 => {
            (f32::MAX.into(), f32::MIN_POSITIVE.into(), f32::EPSILON.into())
        }
        _ => (f64::MAX, f64::MIN_POSITIVE, f64::EPSILON),
    };
    [largest, -largest, normal, normal * epsilon, -normal * epsilon, 1.0 + epsilon]
}

fn complex_edges(dtype: Dtype, ordinary: bool) -> Vec<Number> {
    let [largest, _, _, subnormal, _, one_up] = limits(dtype);
    let mut parts = vec![0.0, 1.0, -2.5];
    if !ordinary {
        parts.extend([-0.0, f64::INFINITY, f64::NAN, largest]);
    }
    let row = |&re: &f64| parts.iter().map(move |&im| Complex64::new(re, im));
    // A textbook formula overflows, underflows or cancels at each of these.
    let hard = [
        (0.45 * largest, 0.45 * largest),
        (7.0 * subnormal, -3.0 * subnormal),
        (largest.ln() + 0.2, 0.8),
        (0.8, -largest.ln() - 0.9),
        (0.0, FRAC_PI_2),
        (one_up, 1e-7),
    ];
    let hard = hard.into_iter().filter(|_| !ordinary).map(|(re, im)| Complex64::new(re, im));
    parts.iter().flat_map(row).chain(hard).map(Number::Complex).collect()
}

/// Writes an input's element at `place`. Any nonzero byte is a true bool, so true is stored as
/// various bytes.
pub fn store_input(number: Number, dtype: Dtype, bytes: &mut [u8], place: usize) {
    const TRUTHS: [u8; 5] = [1, 2, 255, 128, 1];
    number.store(dtype, &mut bytes[place..]);
    if dtype == Dtype::Bool && bytes[place] != 0 {
        bytes[place] = TRUTHS[place % TRUTHS.len()];
    }
}
