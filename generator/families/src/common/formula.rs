//! A formula is a type-checked elementwise computation as the user asked for it, before it is
//! rewritten to share machine code.

use kernsmith_spec::dtype::Dtype;

use super::matrix::has_arithmetic;

/// Each term is a truth value, or a number in the arithmetic of some dtype. That arithmetic is f32
/// for every narrower float. The operands of one call have the same arithmetic.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    /// A constant has this dtype if nothing beside it has one. Unless the formula is mixed, so do
    /// all the inputs.
    pub dtype: Dtype,
    pub inputs: Vec<Dtype>,
    pub outputs: Vec<Dtype>,
    /// The formula reads the element's position along these axes. Negative ones count from the end.
    pub coordinates: Vec<i8>,
    /// These are the user's `let`s, ordered so that each uses only earlier ones.
    pub locals: Vec<Term>,
    /// Each result is rounded to the output in the same place.
    pub results: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Input(usize),
    Local(usize),
    /// This is the i64 for one of `Formula::coordinates`.
    Coordinate(usize),
    /// This is the `alpha` of `add` and `sub`, which is 1 unless the caller passes it.
    Alpha,
    /// A constant comes with the dtype of its arithmetic, and is known to fit that.
    Int(i128, Dtype),
    Float(f64, Dtype),
    Bool(bool),
    /// Converts to the dtype, and goes on in that dtype's arithmetic.
    Cast(Dtype, Box<Term>),
    Call(Function, Vec<Term>),
}

impl Formula {
    /// Visits every term of the locals and the results.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let mut pending: Vec<&Term> = self.locals.iter().chain(&self.results).collect();
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            match term {
                Term::Call(_, operands) => pending.extend(operands),
                Term::Cast(_, operand) => pending.push(operand),
                _ => {}
            }
            Some(term)
        })
    }

    /// Says whether the formula needs more than a functor from one dtype to that dtype, to a bool,
    /// or to the f32 of an integer quotient.
    pub fn is_mixed(&self) -> bool {
        let dtype = self.dtype;
        let is_quotient =
            |output| output == Dtype::F32 && (dtype.is_integer() || dtype == Dtype::Bool);
        let is_usual = |output| output == dtype || output == Dtype::Bool || is_quotient(output);
        !matches!(self.outputs[..], [output] if is_usual(output))
            || !has_arithmetic(dtype)
            || self.inputs.iter().any(|input| *input != dtype)
            || self.terms().any(|term| matches!(term, Term::Cast(..) | Term::Coordinate(_)))
    }

    /// Returns the fewest dimensions that the outputs must have for the coordinates.
    pub fn least_rank(&self) -> usize {
        let rank = |axis: &i8| usize::from(axis.unsigned_abs()) + usize::from(*axis >= 0);
        self.coordinates.iter().map(rank).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Function {
    Add, Sub, Mul, Neg, Abs, Min, Max, Pow,
    /// Computes `a * b + c`, rounded once. On truth values it computes `a & b | c`.
    Fma,
    /// Divides without truncating. Integers and truth values become f32 first.
    Div,
    FloorDiv, TruncDiv,
    /// The remainder has the divisor's sign.
    Remainder,
    /// The remainder has the dividend's sign, as with Rust's `%`.
    TruncRem,
    /// These are bitwise on integers, and logical on truth values.
    And, Or, Xor, Not,
    Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge,
    /// Computes `if a { b } else { c }`.
    Select,
    Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sqrt, Rsqrt, Sigmoid, Erf, Erfc,
    Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Hypot, Copysign, Floor, Ceil, Trunc,
    /// Rounds to the nearest integer, with ties to even.
    Rint,
    Conj,
}
