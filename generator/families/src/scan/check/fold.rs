//! The host reference of a scan combines one element after another, in f64 or i128.

use anyhow::Result;
use kernsmith_harness::{Number, integer_range};
use kernsmith_spec::dtype::Dtype;

use crate::common::fold::Operator;
use crate::common::reference::{epsilon, evaluate, is_within};
use crate::scan::{Op, Scan};

/// The order of rounding may cost an inexact operator this many epsilons of the line's largest
/// value.
const ROUNDINGS: f64 = 64.0;

pub struct Running<'a> {
    scan: &'a Scan,
    /// The line's sums are inexact.
    rounds: bool,
    extra_ulps: u32,
    value: Number,
    largest: f64,
    steps: f64,
}

fn identity(op: Op, dtype: Dtype) -> Number {
    let number = match op {
        Op::Sum | Op::Or | Op::Xor => Number::Int(0),
        Op::Prod => Number::Int(1),
        Op::And => Number::Int(-1),
        Op::Min | Op::Max if dtype == Dtype::Bool => Number::Bool(op == Op::Min),
        Op::Min if dtype.is_integer() => Number::Int(*integer_range(dtype).end()),
        Op::Max if dtype.is_integer() => Number::Int(*integer_range(dtype).start()),
        Op::Min => Number::Real(f64::INFINITY),
        Op::Max | Op::Logsumexp => Number::Real(f64::NEG_INFINITY),
    };
    number.cast(dtype)
}

fn combine(op: Op, a: Number, b: Number) -> Number {
    use Number::{Bool, Complex, Int, Real};
    match (op, a, b) {
        (Op::Min | Op::And, Bool(a), Bool(b)) => Bool(a & b),
        (Op::Max | Op::Or, Bool(a), Bool(b)) => Bool(a | b),
        (_, Bool(a), Bool(b)) => Bool(a ^ b),
        (_, Int(a), Int(b)) => Int(match op {
            Op::Prod => a.wrapping_mul(b),
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Sum | Op::Logsumexp => a.wrapping_add(b),
        }),
        (_, Real(a), Real(b)) => Real(match op {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Op::Prod => a * b,
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::Logsumexp if a.min(b) == f64::NEG_INFINITY => a.max(b),
            Op::Logsumexp => (a.exp() + b.exp()).ln(),
            _ => a + b,
        }),
        (Op::Prod, a, b) => Complex(a.complex() * b.complex()),
        (_, a, b) => Complex(a.complex() + b.complex()),
    }
}

impl<'a> Running<'a> {
    pub fn new(scan: &'a Scan, rounds: bool, extra_ulps: u32) -> Result<Self> {
        let value = match &scan.operator {
            Operator::BuiltIn(op) => identity(*op, scan.output),
            Operator::Own(own) => evaluate(&own.identity, &[])?,
        };
        Ok(Running { scan, rounds, extra_ulps, value, largest: 0.0, steps: 0.0 })
    }

    pub fn push(&mut self, input: Number) -> Result<()> {
        let input = input.cast(self.scan.input).cast(self.scan.output);
        self.value = match &self.scan.operator {
            Operator::BuiltIn(op) => combine(*op, self.value, input),
            // The first input is not combined with the identity, so that a wrong identity shows up.
            Operator::Own(_) if self.steps == 0.0 => input,
            Operator::Own(own) => evaluate(&own.combine, &[self.value, input])?,
        };
        let size = self.value.complex().l1_norm();
        if size.is_finite() {
            self.largest = self.largest.max(size);
        }
        self.steps += 1.0;
        Ok(())
    }

    pub fn expected(&self) -> Number {
        self.value.cast(self.scan.output)
    }

    pub fn accepts(&self, got: Number) -> bool {
        let (expected, output) = (self.expected(), self.scan.output);
        if got == expected || got.complex().is_nan() && expected.complex().is_nan() {
            return true;
        }
        let roundings = match self.scan.operator {
            _ if !output.is_float() && !output.is_complex() => return false,
            Operator::BuiltIn(Op::Logsumexp) => ROUNDINGS,
            Operator::BuiltIn(_) if self.rounds => ROUNDINGS,
            Operator::BuiltIn(_) => return false,
            // Once a value has overflowed, the order decides what is left.
            Operator::Own(_) if self.largest > 1e18 => return true,
            // Here the reference rounds at each step too.
            Operator::Own(_) => ROUNDINGS + 4.0 * self.steps.sqrt(),
        };
        let step = epsilon(output) * self.largest.max(1.0);
        is_within(got, self.value, (roundings + f64::from(self.extra_ulps)) * step, output)
    }
}
