//! The tensors of a GEMM or a convolution, before they have memory.

use std::fmt;

use fastrand::Rng;
use kernsmith::dtype::Dtype;

use crate::verify::view::View;

/// With over 40,000 terms, these overflow any one 32-bit sum of an i16 product's bytes.
pub const I16_EXTREMES: [[i128; 2]; 4] =
    [[-32768, -32768], [32767, 32767], [-1, 255], [-32513, -32513]];

pub enum Factor {
    Absent,
    Constant(f64),
    Vector(View),
}

pub struct Operands {
    pub a: View,
    pub b: View,
    pub out: View,
    /// `Some(None)` is the output itself.
    pub c: Option<Option<View>>,
    pub alpha: Factor,
    pub beta: Factor,
    pub bias: Option<View>,
    /// `b` is the high and the low bytes of an i16 tensor, along its first axis.
    pub is_split: bool,
    /// The value of every element of `a`, and of `b`.
    pub constants: Option<[i128; 2]>,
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
        formatter.write_str(")")
    }
}

impl Operands {
    pub fn plain([out, a, b]: [View; 3]) -> Operands {
        let (alpha, beta) = (Factor::Absent, Factor::Absent);
        Operands { a, b, out, c: None, alpha, beta, bias: None, is_split: false, constants: None }
    }

    /// Adds any of `c`, the factors and the bias.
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

    /// Splits an i16 `b` a third of the time. It then has `rank` axes after its planes.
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
