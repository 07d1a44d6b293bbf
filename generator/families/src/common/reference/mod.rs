//! The host reference interprets a formula, and gives the set of results that are right.
//!
//! It shares no code with the kernels. A float has an interval, which every inexact step widens and
//! later steps carry along. Integers and truth values have one right result, unless they come from
//! such a float.

mod cast;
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
    /// Rounding could give any integer from the first to the second.
    Ints(i128, i128),
    Real(Interval),
    Complex(Rectangle),
}

impl Expected {
    pub fn accepts(&self, got: Number) -> bool {
        match (self, got) {
            (Expected::Bool(expected), Number::Bool(got)) => *expected == got,
            (Expected::EitherBool, Number::Bool(_)) => true,
            (Expected::Int(expected), Number::Int(got)) => *expected == got,
            (Expected::Ints(low, high), Number::Int(got)) => (*low..=*high).contains(&got),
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

    fn integers(low: i128, high: i128) -> Expected {
        if low == high { Expected::Int(low) } else { Expected::Ints(low, high) }
    }

    /// Returns the least and the greatest value of an integer.
    fn integer_ends(self) -> Option<(i128, i128)> {
        match self {
            Expected::Int(value) => Some((value, value)),
            Expected::Ints(low, high) => Some((low, high)),
            _ => None,
        }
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
            _ => {
                let (a, b) = (self.integer_ends()?, other.integer_ends()?);
                Expected::integers(a.0.min(b.0), a.1.max(b.1))
            }
        })
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expected::Bool(value) => write!(formatter, "{value}"),
            Expected::EitherBool => formatter.write_str("false or true"),
            Expected::Int(value) => write!(formatter, "{value}"),
            Expected::Ints(low, high) => write!(formatter, "{low} to {high}"),
            Expected::Real(value) => write!(formatter, "{value}"),
            Expected::Complex(value) => write!(formatter, "({}, {})", value.re, value.im),
        }
    }
}

pub struct Reference<'a> {
    formula: &'a Formula,
    extra_ulps: u32,
}

/// Holds a term's values, and the dtype of their arithmetic.
type Typed = (Expected, Dtype);

struct Bindings<'a> {
    inputs: &'a dyn Fn(usize, Dtype) -> Expected,
    coordinates: &'a [i64],
    alpha: Number,
    locals: Vec<Typed>,
}

impl<'a> Reference<'a> {
    /// `extra_ulps` allows for fast math, as `Arithmetic` describes.
    pub fn new(formula: &'a Formula, extra_ulps: u32) -> Self {
        Reference { formula, extra_ulps }
    }

    pub fn takes_alpha(&self) -> bool {
        self.formula.terms().any(|term| *term == Term::Alpha)
    }

    /// Returns what each output may hold for one element of each input. `coordinates` has a value
    /// for each of the formula's.
    pub fn outputs(
        &self,
        inputs: &[Number],
        coordinates: &[i64],
        alpha: Option<Number>,
    ) -> Result<Vec<Expected>> {
        let inputs = |index: usize, dtype| Expected::exactly(inputs[index].cast(dtype));
        let bindings = self.bind(&inputs, coordinates, alpha)?;
        let stored = |(result, output): (&Term, &Dtype)| {
            let (value, dtype) = self.term(result, &bindings, true)?;
            if dtype == *output { Ok(value) } else { cast::convert(value, *output) }
        };
        self.formula.results.iter().zip(&self.formula.outputs).map(stored).collect()
    }

    /// Works like `outputs`, for a formula that has one output and no coordinates.
    pub fn evaluate(&self, inputs: &[Number], alpha: Option<Number>) -> Result<Expected> {
        Ok(self.outputs(inputs, &[], alpha)?[0])
    }

    /// Works like `evaluate`, but stays in the dtype's arithmetic, before any rounding to 16 bits.
    pub fn unrounded(&self, inputs: &[Number], alpha: Option<Number>) -> Result<Expected> {
        self.first_result(&|index, dtype| Expected::exactly(inputs[index].cast(dtype)), alpha)
    }

    /// Returns what a formula of floats may give for any one input from `low` to `high`.
    pub fn between(&self, low: f64, high: f64) -> Result<Expected> {
        let input = |_, dtype| {
            let [low, high] = [low, high].map(|end| Number::Real(end).cast(dtype).complex().re);
            Expected::Real(Interval::between(low, high))
        };
        self.first_result(&input, None)
    }

    fn first_result(
        &self,
        inputs: &dyn Fn(usize, Dtype) -> Expected,
        alpha: Option<Number>,
    ) -> Result<Expected> {
        Ok(self.term(&self.formula.results[0], &self.bind(inputs, &[], alpha)?, true)?.0)
    }

    fn bind<'b>(
        &self,
        inputs: &'b dyn Fn(usize, Dtype) -> Expected,
        coordinates: &'b [i64],
        alpha: Option<Number>,
    ) -> Result<Bindings<'b>> {
        let alpha = alpha.unwrap_or(Number::Int(1));
        let mut bindings = Bindings { inputs, coordinates, alpha, locals: Vec::new() };
        for local in &self.formula.locals {
            let value = self.term(local, &bindings, false)?;
            bindings.locals.push(value);
        }
        Ok(bindings)
    }

    /// If `last` is set, no sum follows that the compiler could fuse the term into.
    fn term(&self, term: &Term, bindings: &Bindings, last: bool) -> Result<Typed> {
        let number = |number: Number, dtype| Ok((Expected::exactly(number.cast(dtype)), dtype));
        match term {
            Term::Input(index) => {
                let dtype = arithmetic_dtype(self.formula.inputs[*index]);
                Ok(((bindings.inputs)(*index, dtype), dtype))
            }
            Term::Local(index) => Ok(bindings.locals[*index]),
            Term::Coordinate(index) => {
                number(Number::Int(bindings.coordinates[*index].into()), Dtype::I64)
            }
            Term::Alpha => number(bindings.alpha, arithmetic_dtype(self.formula.dtype)),
            Term::Int(value, dtype) => number(Number::Int(*value), *dtype),
            Term::Float(value, dtype) => number(Number::Real(*value), *dtype),
            Term::Bool(value) => Ok((Expected::Bool(*value), Dtype::Bool)),
            Term::Cast(dtype, operand) => {
                // A cast within one arithmetic emits no instruction, and so does not stop fusing.
                let may_vanish = *dtype == arithmetic_dtype(*dtype) && !dtype.is_integer();
                let (value, _) = self.term(operand, bindings, last || !may_vanish)?;
                Ok((cast::convert(value, *dtype)?, arithmetic_dtype(*dtype)))
            }
            Term::Call(Function::Select, terms) if terms.len() == 3 => {
                let branch = |index: usize| self.term(&terms[index], bindings, last);
                if let (Expected::Bool(holds), _) = self.term(&terms[0], bindings, false)? {
                    return branch(if holds { 1 } else { 2 });
                }
                let ((first, dtype), (second, _)) = (branch(1)?, branch(2)?);
                Ok((first.hull(second).context("the branches differ in type")?, dtype))
            }
            Term::Call(function, terms) => {
                let (mut values, mut dtype) = ([Expected::EitherBool; 3], Dtype::Bool);
                if !(1..=values.len()).contains(&terms.len()) {
                    bail!("the reference has no {function:?} of {} arguments", terms.len());
                }
                for (value, term) in values.iter_mut().zip(terms) {
                    (*value, dtype) = self.term(term, bindings, false)?;
                }
                let values = &values[..terms.len()];
                let result = self
                    .call(*function, values, dtype, last)
                    .ok_or_else(|| anyhow!("the reference has no {function:?} of {values:?}"))?;
                Ok(match result {
                    Expected::Bool(_) | Expected::EitherBool => (result, Dtype::Bool),
                    Expected::Real(_) if !dtype.is_float() => (result, Dtype::F32),
                    _ => (result, dtype),
                })
            }
        }
    }

    /// `dtype` is the arithmetic of the `values`.
    fn call(
        &self,
        function: Function,
        values: &[Expected],
        dtype: Dtype,
        last: bool,
    ) -> Option<Expected> {
        use Expected::*;
        let double = matches!(dtype, Dtype::F64 | Dtype::Cf64);
        let arithmetic = Arithmetic { double, extra_ulps: self.extra_ulps };
        match (function, values) {
            (Function::Div, &[a, b]) if !dtype.is_float() && !dtype.is_complex() => {
                let [a, b] = [a, b].map(|value| cast::convert(value, Dtype::F32).ok());
                self.call(function, &[a?, b?], Dtype::F32, last)
            }
            (Function::Mul, &[Real(a), Real(b)]) if !last => Some(Real(arithmetic.product(a, b))),
            (Function::Div, &[Real(a), Real(b)]) if !last => Some(Real(arithmetic.quotient(a, b))),
            (_, [Bool(_) | EitherBool, ..]) => logic(function, values),
            (_, &[Int(a)]) => integer::call(function, &[a], dtype),
            (_, &[Int(a), Int(b)]) => integer::call(function, &[a, b], dtype),
            (_, &[Int(a), Int(b), Int(c)]) => integer::call(function, &[a, b, c], dtype),
            (_, [Int(_) | Ints(..), ..]) => integer::call_on_ranges(function, values, dtype),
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
