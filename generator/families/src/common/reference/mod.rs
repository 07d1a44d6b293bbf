//! The host reference interprets a formula, and gives the set of results that are right.
//!
//! It shares no code with the kernels. Integers and truth values have one right result. A float
//! has an interval, which every inexact step widens and later steps carry along.

mod complex;
mod complex_functions;
mod folds;
mod integer;
mod interval;
mod real;

use std::fmt;

use anyhow::{Context, Result, anyhow, bail};
use kernsmith_harness::Number;
use kernsmith_spec::dtype::Dtype;

use self::complex::Rectangle;
pub use self::folds::{epsilon, evaluate, is_within};
use self::interval::Interval;
use self::real::Arithmetic;
use crate::common::formula::{Formula, Function, Term};
use crate::common::matrix::arithmetic_dtype;

/// Holds the values that a term may rightly take.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Bool(bool),
    /// Rounding could tip the comparison either way.
    EitherBool,
    Int(i128),
    Real(Interval),
    Complex(Rectangle),
}

impl Expected {
    pub fn accepts(&self, got: Number) -> bool {
        match (self, got) {
            (Expected::Bool(expected), Number::Bool(got)) => *expected == got,
            (Expected::EitherBool, Number::Bool(_)) => true,
            (Expected::Int(expected), Number::Int(got)) => *expected == got,
            (Expected::Real(expected), Number::Real(got)) => expected.contains(got),
            (Expected::Complex(expected), Number::Complex(got)) => expected.contains(got),
            _ => false,
        }
    }

    fn exactly(number: Number) -> Expected {
        match number {
            Number::Bool(value) => Expected::Bool(value),
            Number::Int(value) => Expected::Int(value),
            Number::Real(value) => Expected::Real(Interval::point(value)),
            Number::Complex(value) => Expected::Complex(Rectangle::point(value)),
        }
    }

    fn truth(may_be_false: bool, may_be_true: bool) -> Expected {
        if may_be_false && may_be_true { Expected::EitherBool } else { Expected::Bool(may_be_true) }
    }

    fn truths(self) -> &'static [bool] {
        match self {
            Expected::Bool(false) => &[false],
            Expected::Bool(true) => &[true],
            _ => &[false, true],
        }
    }

    fn hull(self, other: Expected) -> Option<Expected> {
        use Expected::*;
        Some(match (self, other) {
            (Bool(a), Bool(b)) if a == b => self,
            (Bool(_) | EitherBool, Bool(_) | EitherBool) => EitherBool,
            (Real(a), Real(b)) => Real(a.hull(b)),
            (Complex(a), Complex(b)) => Complex(a.hull(b)),
            _ => return None,
        })
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expected::Bool(value) => write!(formatter, "{value}"),
            Expected::EitherBool => formatter.write_str("false or true"),
            Expected::Int(value) => write!(formatter, "{value}"),
            Expected::Real(value) => write!(formatter, "{value}"),
            Expected::Complex(value) => write!(formatter, "({}, {})", value.re, value.im),
        }
    }
}

pub struct Reference<'a> {
    formula: &'a Formula,
    dtype: Dtype,
    arithmetic: Arithmetic,
}

struct Bindings<'a> {
    inputs: &'a dyn Fn(usize) -> Expected,
    alpha: Number,
    locals: Vec<Expected>,
}

impl<'a> Reference<'a> {
    /// `extra_ulps` allows for fast math, as `Arithmetic` describes.
    pub fn new(formula: &'a Formula, extra_ulps: u32) -> Self {
        let dtype = arithmetic_dtype(formula.input);
        let double = matches!(dtype, Dtype::F64 | Dtype::Cf64);
        Reference { formula, dtype, arithmetic: Arithmetic { double, extra_ulps } }
    }

    pub fn takes_alpha(&self) -> bool {
        fn mentions_alpha(term: &Term) -> bool {
            match term {
                Term::Call(_, arguments) => arguments.iter().any(mentions_alpha),
                _ => *term == Term::Alpha,
            }
        }
        self.formula.locals.iter().chain([&self.formula.result]).any(mentions_alpha)
    }

    /// Returns what the output may hold for one element of each input.
    pub fn evaluate(&self, inputs: &[Number], alpha: Option<Number>) -> Result<Expected> {
        let output = self.formula.output;
        Ok(match self.unrounded(inputs, alpha)? {
            Expected::Real(result) if matches!(output, Dtype::F16 | Dtype::Bf16) => {
                Expected::Real(result.map(|end| Number::Real(end).cast(output).complex().re))
            }
            result => result,
        })
    }

    /// Works like `evaluate`, but stays in the dtype's arithmetic, before any rounding to 16 bits.
    pub fn unrounded(&self, inputs: &[Number], alpha: Option<Number>) -> Result<Expected> {
        self.bind(&|index| Expected::exactly(inputs[index].cast(self.dtype)), alpha)
    }

    /// Returns what a formula of floats may give for any one input from `low` to `high`.
    pub fn between(&self, low: f64, high: f64) -> Result<Expected> {
        let [low, high] = [low, high].map(|end| Number::Real(end).cast(self.dtype).complex().re);
        self.bind(&|_| Expected::Real(Interval::between(low, high)), None)
    }

    fn bind(&self, inputs: &dyn Fn(usize) -> Expected, alpha: Option<Number>) -> Result<Expected> {
        let alpha = alpha.unwrap_or(Number::Int(1));
        let mut bindings = Bindings { inputs, alpha, locals: Vec::new() };
        for local in &self.formula.locals {
            let value = self.term(local, &bindings, false)?;
            bindings.locals.push(value);
        }
        self.term(&self.formula.result, &bindings, true)
    }

    fn term(&self, term: &Term, bindings: &Bindings, last: bool) -> Result<Expected> {
        let number = |number: Number| Ok(Expected::exactly(number.cast(self.dtype)));
        match term {
            Term::Input(index) => Ok((bindings.inputs)(*index)),
            Term::Local(index) => Ok(bindings.locals[*index]),
            Term::Alpha => number(bindings.alpha),
            Term::Int(value) => number(Number::Int(*value)),
            Term::Float(value) => number(Number::Real(*value)),
            Term::Bool(value) => Ok(Expected::Bool(*value)),
            Term::Call(Function::Select, terms) if terms.len() == 3 => {
                let branch = |index: usize| self.term(&terms[index], bindings, last);
                match self.term(&terms[0], bindings, false)? {
                    Expected::Bool(holds) => branch(if holds { 1 } else { 2 }),
                    _ => branch(1)?.hull(branch(2)?).context("the branches differ in type"),
                }
            }
            Term::Call(function, terms) => {
                let mut values = [Expected::EitherBool; 3];
                if !(1..=values.len()).contains(&terms.len()) {
                    bail!("the reference has no {function:?} of {} arguments", terms.len());
                }
                for (value, term) in values.iter_mut().zip(terms) {
                    *value = self.term(term, bindings, false)?;
                }
                let values = &values[..terms.len()];
                self.call(*function, values, last)
                    .ok_or_else(|| anyhow!("the reference has no {function:?} of {values:?}"))
            }
        }
    }

    fn call(&self, function: Function, values: &[Expected], last: bool) -> Option<Expected> {
        use Expected::*;
        let arithmetic = self.arithmetic;
        match (function, values) {
            (Function::Div, &[Bool(a), Bool(b)]) => Some(self.ratio(a.into(), b.into())),
            (Function::Div, &[Int(a), Int(b)]) => Some(self.ratio(a, b)),
            (Function::Mul, &[Real(a), Real(b)]) if !last => Some(Real(arithmetic.product(a, b))),
            (Function::Div, &[Real(a), Real(b)]) if !last => Some(Real(arithmetic.quotient(a, b))),
            (_, [Bool(_) | EitherBool, ..]) => logic(function, values),
            (_, &[Int(a)]) => integer::call(function, &[a], self.dtype),
            (_, &[Int(a), Int(b)]) => integer::call(function, &[a, b], self.dtype),
            (_, &[Int(a), Int(b), Int(c)]) => integer::call(function, &[a, b, c], self.dtype),
            (_, &[Real(a)]) => arithmetic.unary(function, a).map(Real),
            (_, &[Real(a), Real(b)]) => real::compare(function, a, b)
                .or_else(|| arithmetic.binary(function, a, b).map(Real)),
            (Function::Fma, &[Real(a), Real(b), Real(c)]) => Some(Real(arithmetic.fma(a, b, c))),
            (_, &[Complex(a)]) => complex::unary(arithmetic, function, a).map(Complex),
            (_, &[Complex(a), Complex(b)]) => complex::binary(arithmetic, function, a, b),
            (Function::Fma, &[Complex(a), Complex(b), Complex(c)]) => {
                Some(Complex(complex::fma(arithmetic, a, b, c)))
            }
            _ => None,
        }
    }

    fn ratio(&self, a: i128, b: i128) -> Expected {
        let single = |value: i128| Interval::point(f64::from(value as f32));
        Expected::Real(self.arithmetic.div(single(a), single(b)))
    }
}

fn logic(function: Function, values: &[Expected]) -> Option<Expected> {
    use Function::*;
    let truths = |index: usize| values.get(index).map_or(&[false][..], |value| value.truths());
    let mut seen = [false; 2];
    for &a in truths(0) {
        for &b in truths(1) {
            for &c in truths(2) {
                let result = match function {
                    Not => !a,
                    Abs => a,
                    And | Mul | Min => a & b,
                    Or | Add | Max => a | b,
                    Fma => a & b | c,
                    Xor => a ^ b,
                    _ => integer::compare(function, a.into(), b.into())?,
                };
                seen[usize::from(result)] = true;
            }
        }
    }
    Some(Expected::truth(seen[0], seen[1]))
}
