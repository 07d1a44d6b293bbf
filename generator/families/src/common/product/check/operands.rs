//! Describes the tensors of a GEMM or a convolution, before they have memory.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{View, integer_range};
use kernsmith_spec::dtype::Dtype;

use crate::common::product::Product;

/// With over 40,000 terms, these pairs of operands overflow any one 32-bit sum of an i16 product's
/// bytes.
const I16_EXTREMES: [[i128; 2]; 4] =
    [[-32768, -32768], [32767, 32767], [-1, 255], [-32513, -32513]];

/// Says which values `a` and `b` get.
#[derive(Clone, Copy)]
pub enum Fill {
    MixedSigns,
    /// The values are uniform from 0 to 1.
    OneSign,
    /// Every element of `a` has the first value, and every element of `b` the second.
    Constants([i128; 2]),
}

/// Returns values and lengths of sums that do not cancel. Mixed signs keep a sum small, and so
/// would hide an accumulator with too few bits.
pub fn long_sums(product: &Product) -> Vec<(Fill, i64)> {
    let highest = |dtype| *integer_range(dtype).end();
    match product.a {
        Dtype::I16 => I16_EXTREMES.map(|values| (Fill::Constants(values), 40_200)).into(),
        // These sums pass 2^24, and stay within an i32.
        Dtype::I8 | Dtype::U8 => vec![(Fill::Constants([product.a, product.b].map(highest)), 4200)],
        // Random bits and nibbles are summed by the same instructions, and checked exactly.
        dtype if dtype.is_integer() => Vec::new(),
        // The sum of the ones is more than 14 bits hold, and less than the largest f16.
        _ => {
            vec![(Fill::OneSign, 4200), (Fill::OneSign, 28_800), (Fill::Constants([1, 1]), 40_200)]
        }
    }
}

pub enum Factor {
    Absent,
    Constant(f64),
    Vector(View),
}

pub struct Operands {
    pub a: View,
    pub b: View,
    pub out: View,
    /// `Some(None)` means that `c` is the output itself.
    pub c: Option<Option<View>>,
    pub alpha: Factor,
    pub beta: Factor,
    pub bias: Option<View>,
    /// `b` is the high and the low bytes of an i16 tensor, along its first axis.
    pub is_split: bool,
    pub fill: Fill,
}

impl fmt::Display for Operands {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "(a {}; b {}; out {}", self.a, self.b, self.out)?;
        match &self.c {
            Some(Some(c)) => write!(formatter, "; c {c}")?,
            Some(None) => formatter.write_str("; c as out")?,
            None => {}
        }
        for (name, factor) in [("alpha", &self.alpha), ("beta", &self.beta)] {
            match factor {
                Factor::Absent => {}
                Factor::Constant(value) => write!(formatter, "; {name} {value}")?,
                Factor::Vector(view) => write!(formatter, "; {name} {view}")?,
            }
        }
        self.bias.iter().try_for_each(|bias| write!(formatter, "; bias {bias}"))?;
        match self.fill {
            Fill::MixedSigns => formatter.write_str(")"),
            Fill::OneSign => formatter.write_str("; values from 0 to 1)"),
            Fill::Constants([a, b]) => write!(formatter, "; all of a {a}, all of b {b})"),
        }
    }
}

impl Operands {
    pub fn plain([out, a, b]: [View; 3]) -> Operands {
        let (alpha, beta) = (Factor::Absent, Factor::Absent);
        Operands {
            a,
            b,
            out,
            c: None,
            alpha,
            beta,
            bias: None,
            is_split: false,
            fill: Fill::MixedSigns,
        }
    }

    /// Replaces the operands' values. An e4m3 output is scaled down, since the sums would saturate
    /// it.
    pub fn filled(self, fill: Fill, product: &Product) -> Operands {
        let alpha =
            if product.out == Dtype::E4m3 { Factor::Constant(1.0 / 128.0) } else { self.alpha };
        Operands { fill, alpha, ..self }
    }

    /// Adds a random selection of `c`, alpha, beta and the bias.
    pub fn with_random_terms(
        self,
        like_out: impl Fn(&mut Rng) -> View,
        vector: impl Fn(&mut Rng) -> View,
        rng: &mut Rng,
    ) -> Operands {
        let factor = |rng: &mut Rng| match rng.u8(..4) {
            0 => Factor::Absent,
            1 => Factor::Constant(rng.i8(-2..=3).into()),
            _ => Factor::Vector(vector(rng)),
        };
        let c = rng.bool().then(|| rng.bool().then(|| like_out(rng)));
        let beta = if c.is_some() { factor(rng) } else { Factor::Absent };
        let (alpha, bias) = (factor(rng), rng.bool().then(|| vector(rng)));
        Operands { c, alpha, beta, bias, ..self }
    }

    /// Splits an i16 `b` into high and low bytes a third of the time. It then has `rank` axes after
    /// the axis that chooses the byte.
    pub fn sometimes_split(mut self, dtype: Dtype, rank: usize, rng: &mut Rng) -> Operands {
        self.is_split = dtype == Dtype::I16 && rng.u8(..3) == 0;
        if self.is_split {
            let (plane, missing) =
                (self.b.span().next_multiple_of(16) as i64, rank - self.b.shape.len());
            self.b.shape.splice(..0, [2, 1].into_iter().take(1 + missing));
            self.b.strides.splice(..0, [plane, 0].into_iter().take(1 + missing));
        }
        self
    }
}
