//! Evaluates the parts of a fused expression that are known while planning.

use std::ops::RangeInclusive;

use kernsmith_spec::diagnostic::{Diagnostic, Span};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::{BinaryOp, Value, operators};

use crate::common::formula::Term;
use crate::common::matrix::arithmetic_dtype;

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone)]
pub(super) enum Constant {
    /// The integer is wider than a `Value`'s, so that it can hold every u64.
    Int(i128),
    Other(Value),
}

impl From<Value> for Constant {
    fn from(value: Value) -> Self {
        match value {
            Value::Int(integer) => Constant::Int(integer.into()),
            other => Constant::Other(other),
        }
    }
}

impl Constant {
    pub fn value(&self, span: Span) -> Result<Value> {
        match self {
            Constant::Int(integer) => operators::narrow(*integer, span),
            Constant::Other(value) => Ok(value.clone()),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Constant::Other(Value::Bool(truth)) => Some(*truth),
            _ => None,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Constant::Other(Value::Float(_)))
    }

    fn as_float(&self) -> Option<f64> {
        match self {
            Constant::Int(integer) => Some(*integer as f64),
            Constant::Other(value) => value.as_float(),
        }
    }

    pub fn negate(&self, span: Span) -> Result<Constant> {
        match self {
            Constant::Int(integer) => {
                integer.checked_neg().map(Constant::Int).ok_or_else(|| operators::overflow(span))
            }
            Constant::Other(value) => operators::negate(value, span).map(Constant::from),
        }
    }

    pub fn not(&self, dtype: Dtype, span: Span) -> Result<Constant> {
        match self {
            Constant::Int(bits)
                if dtype.class() == Class::Unsigned && range(dtype).contains(bits) =>
            {
                Ok(Constant::Int(range(dtype).end() - bits))
            }
            Constant::Int(bits) => Ok(Constant::Int(!bits)),
            Constant::Other(value) => operators::not(value, span).map(Constant::from),
        }
    }

    pub fn binary(
        &self,
        op: BinaryOp,
        right: &Constant,
        dtype: Dtype,
        span: Span,
    ) -> Result<Constant> {
        if let (&Constant::Int(left), &Constant::Int(right)) = (self, right) {
            let has_fraction = || left.checked_rem(right).is_some_and(|rest| rest != 0);
            if op == BinaryOp::Div && has_fractions(dtype) && has_fraction() {
                return Ok(Value::Float(left as f64 / right as f64).into());
            }
            if let Some(integer) = operators::wide_arithmetic(op, left, right, span)? {
                return Ok(Constant::Int(integer));
            }
            if let Some(truth) = operators::holds(op, left.cmp(&right)) {
                return Ok(truth.into());
            }
        }
        // An integer that is too wide for a `Value` gets here only beside a float, so it becomes a
        // float too.
        let value = |constant: &Constant| {
            constant.value(span).or_else(|error| constant.as_float().map(Value::Float).ok_or(error))
        };
        operators::binary(op, &value(self)?, &value(right)?, span).map(Constant::from)
    }

    /// Converts the constant to the type in which `dtype` does arithmetic.
    pub fn term(&self, dtype: Dtype, span: Span) -> Result<Term> {
        let refuse = |message: String, remedy: &str| Err(Diagnostic::error(span, message, remedy));
        if let Some(truth) = self.truth() {
            return Ok(Term::Bool(truth));
        }
        let Some(float) = self.as_float() else {
            let message = format!("expected a number, found {}", self.value(span)?.describe());
            return refuse(
                message,
                "use it in a condition, or make it a number: the spec's `let` values are not evaluated",
            );
        };
        match *self {
            _ if has_fractions(dtype) => {
                let rounded = if is_double(dtype) { float } else { f64::from(float as f32) };
                if rounded.classify() != float.classify() {
                    let message = format!("`{float:?}` is out of range for {dtype}");
                    return refuse(message, "its arithmetic is f32's: stay within 1e-45 to 3.4e38");
                }
                Ok(Term::Float(rounded, arithmetic_dtype(dtype)))
            }
            Constant::Int(integer) if !range(dtype).contains(&integer) => {
                let (low, high) = range(dtype).into_inner();
                refuse(format!("`{integer}` does not fit {dtype}"), &format!("use {low} to {high}"))
            }
            Constant::Int(integer) if dtype == Dtype::Bool => Ok(Term::Bool(integer == 1)),
            Constant::Int(integer) => Ok(Term::Int(integer, dtype)),
            Constant::Other(_) => refuse(
                format!("`{float:?}` is a float, but the dtype is {dtype}"),
                "write an integer",
            ),
        }
    }
}

pub(super) fn has_fractions(dtype: Dtype) -> bool {
    dtype.is_float() || dtype.is_complex()
}

pub(super) fn is_double(dtype: Dtype) -> bool {
    matches!(dtype, Dtype::F64 | Dtype::Cf64)
}

/// Returns the range of a bool or an integer dtype.
pub(super) fn range(dtype: Dtype) -> RangeInclusive<i128> {
    let count = 1i128 << dtype.bits();
    match dtype.class() {
        Class::Bool => 0..=1,
        Class::Signed => -count / 2..=count / 2 - 1,
        _ => 0..=count - 1,
    }
}
