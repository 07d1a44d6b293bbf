//! Bounds how far a float sum of products may be from the exact one.
//!
//! The bounds follow what NVIDIA's libraries achieve by default, with a margin for chance, and are
//! far below the worst case. tests/python/test_accuracy.py holds both them and us to these.

use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::common::product::{Op, Product};

/// Holds an exact sum of products, and the sizes that its rounding error depends on. Sums of
/// integers are exact in each field.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub value: Complex64,
    /// This is the sum of the products' magnitudes.
    size: f64,
    /// This is the sum of the products' squares.
    squares: f64,
    /// The sum may be off by this much more, because its operands are not known exactly.
    pub doubt: f64,
}

impl Sum {
    pub fn of(op: Op, pairs: impl Iterator<Item = (Complex64, Complex64)>) -> Sum {
        pairs.fold(Sum::default(), |Sum { value, size, squares, doubt }, (a, b)| {
            let term = if op == Op::Xor { (a.re - b.re).abs().into() } else { a * b };
            let magnitude = a.l1_norm() * b.l1_norm();
            Sum {
                value: value + term,
                size: size + magnitude,
                squares: squares + term.norm_sqr(),
                doubt,
            }
        })
    }

    /// Returns the error allowed in a sum of `k` products.
    pub fn bound(&self, product: &Product, k: usize) -> f64 {
        let (k, epsilon) = (k as f64, epsilon(product));
        // The scatter is three standard deviations of a sum of these products with random signs.
        let scatter = 3.0 * self.squares.sqrt();
        // Tensor cores truncate, so each product loses a share of the running sum.
        let drift = k * (self.value.l1_norm() + scatter).min(self.size);
        let truncates = product.op == Op::Tf32 || matches!(product.a, Dtype::F16 | Dtype::Bf16);
        // Roundings to the nearest mostly cancel, so they grow with the root of their number.
        let roundings = k.sqrt() * self.size + if truncates { drift / 8.0 } else { 0.0 };
        let of_inputs = match (product.a, product.op) {
            (_, Op::Tf32) => 2_f64.powi(-10) * scatter.min(self.size),
            // The sums within a slice of 128 products keep about 14 bits.
            (Dtype::E4m3, Op::Mul) => 2_f64.powi(-9) * self.size,
            (Dtype::E4m3, _) => 2_f64.powi(-9) * self.size + 2_f64.powi(-15) * drift,
            _ => 0.0,
        };
        of_inputs + epsilon * (roundings.min(k * self.size) + EPILOGUE_EPSILONS * self.size)
    }
}

/// This many epsilons allow for the roundings of alpha, beta and the bias.
pub const EPILOGUE_EPSILONS: f64 = 4.0;

pub fn epsilon(product: &Product) -> f64 {
    if product.value() == Dtype::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}
