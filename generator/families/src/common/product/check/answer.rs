//! Computes the values that one output of a sum of products may have after the epilogue.

use std::fmt;

use kernsmith_harness::{Number, integer_range};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use super::bound::{EPILOGUE_EPSILONS, Sum, epsilon};
use crate::common::product::{Activation, Product};
use crate::common::reference::{Expected, Reference};

/// The epilogue applies these terms to one sum. `c` is `None` where the kernel must not read it.
pub struct Terms {
    pub alpha: Number,
    pub beta: Number,
    pub c: Option<Number>,
    pub bias: Number,
}

/// An output is right if its real and imaginary parts each lie between the roundings of
/// `value - slack` and `value + slack`.
pub struct Answer {
    value: Complex64,
    slack: f64,
    out: Dtype,
    /// i16 operands have an exact answer, which an f64 may not hold.
    exact: Option<i128>,
    /// An `expr` gives a range, which replaces `value` and `slack`.
    range: Option<Expected>,
}

fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::None | Activation::Expr => x,
        Activation::Relu => x.max(0.0),
        Activation::Gelu => 0.5 * x * (1.0 + libm::erf(x / 2_f64.sqrt())),
        Activation::GeluTanh => {
            let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
            0.5 * x * (1.0 + inner.tanh())
        }
        Activation::Silu => x / (1.0 + (-x).exp()),
    }
}

fn of_i16(product: &Product, sum: f64, terms: &Terms) -> i128 {
    let whole = |number| if let Number::Int(value) = number { value } else { 0 };
    let added = whole(terms.beta) * terms.c.map_or(0, whole) + whole(terms.bias);
    let value = match product.out {
        Dtype::I16 => {
            ((sum * terms.alpha.complex().re + 0.5).floor() as i128 + added).clamp(-32768, 32767)
        }
        out => whole(Number::Int(sum as i128 * whole(terms.alpha) + added).cast(out)),
    };
    if product.activation == Activation::Relu { value.max(0) } else { value }
}

impl Answer {
    pub fn new(product: &Product, k: usize, exact: Sum, terms: &Terms, extra_ulps: u32) -> Answer {
        let [alpha, beta, bias] = [terms.alpha, terms.beta, terms.bias].map(Number::complex);
        let c = terms.c.map_or(0.0.into(), Number::complex);
        let (sum, epsilon) = (exact.value, epsilon(product));
        let (mut value, mut slack) = (alpha * sum + beta * c + bias, 0.0);
        if product.out == Dtype::I32 {
            value = f64::from(value.re as i128 as i32).into();
        } else if product.a.is_integer() {
            let scaled = sum.re as f32 * alpha.re as f32;
            value =
                f64::from((beta.re as f32).mul_add(c.re as f32, scaled) + bias.re as f32).into();
        } else {
            let added = beta.l1_norm() * c.l1_norm() + bias.l1_norm();
            slack = alpha.l1_norm() * exact.bound(product, k) + EPILOGUE_EPSILONS * epsilon * added;
        }
        slack += alpha.l1_norm() * exact.doubt;
        if matches!(product.activation, Activation::Gelu | Activation::GeluTanh | Activation::Silu)
        {
            slack = 1.2 * slack + (16.0 + f64::from(extra_ulps)) * epsilon * value.re.abs();
        }
        value.re = activate(product.activation, value.re);
        let exact = (product.a == Dtype::I16).then(|| of_i16(product, sum.re, terms));
        let range = product.expression.as_ref().map(|expression| {
            let reference = Reference::new(&expression.formula, extra_ulps);
            reference.between(value.re - slack, value.re + slack).expect("a formula of floats")
        });
        Answer { value, slack, out: product.out, exact, range }
    }

    fn rounded(&self, part: f64) -> f64 {
        if !self.out.is_integer() {
            return Number::Real(part).cast(self.out).complex().re;
        }
        let (lowest, highest) = integer_range(self.out).into_inner();
        part.round_ties_even().clamp(lowest as f64, highest as f64)
    }

    /// Gives the least and the greatest value that a real output may have. They are NaN if it may
    /// be a NaN.
    pub fn ends(&self) -> [f64; 2] {
        match (self.exact, self.range) {
            (Some(exact), _) => [exact as f64; 2],
            (_, Some(Expected::Real(range))) if range.nan => [f64::NAN; 2],
            (_, Some(Expected::Real(range))) => [range.low, range.high].map(|it| self.rounded(it)),
            _ => [-self.slack, self.slack].map(|it| self.rounded(self.value.re + it)),
        }
    }

    pub fn accepts(&self, got: Number) -> bool {
        if let Some(exact) = self.exact {
            return got == Number::Int(exact);
        }
        if let Some(Expected::Real(range)) = self.range {
            // An integer output stores a NaN as 0.
            let got = got.complex().re;
            return range.nan && (got.is_nan() || self.out.is_integer() && got == 0.0)
                || range.has_numbers()
                    && (self.rounded(range.low)..=self.rounded(range.high)).contains(&got);
        }
        let holds = |part: f64, got| {
            (self.rounded(part - self.slack)..=self.rounded(part + self.slack)).contains(&got)
        };
        holds(self.value.re, got.complex().re)
            && (!self.out.is_complex() || holds(self.value.im, got.complex().im))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(exact) = self.exact {
            return write!(formatter, "{exact}");
        }
        if let Some(range) = self.range {
            return write!(formatter, "{range}");
        }
        match self.out.is_complex() {
            true => write!(formatter, "{}", self.value),
            false => write!(formatter, "{}", self.rounded(self.value.re)),
        }?;
        if self.slack > 0.0 { write!(formatter, " ± {:.1e}", self.slack) } else { Ok(()) }
    }
}
