//! A type-checked elementwise computation, as it was asked for, before any sharing.

use kernsmith_spec::dtype::Dtype;

/// Each term is a number in the dtype's arithmetic (f32 for f16 and bf16), or a truth value.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub input: Dtype,
    pub output: Dtype,
    pub inputs: usize,
    /// The user's `let`s, in an order in which each uses only earlier ones.
    pub locals: Vec<Term>,
    pub result: Term,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Input(usize),
    Local(usize),
    /// The `alpha` of `add` and `sub`; 1 unless the caller gives it.
    Alpha,
    /// Fits the dtype.
    Int(i128),
    Float(f64),
    Bool(bool),
    Call(Function, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Function {
    Add, Sub, Mul, Neg, Abs, Min, Max, Pow,
    /// `a * b + c`, rounded once. On truth values, `a & b | c`.
    Fma,
    /// True division. Integers and truth values become f32 first.
    Div,
    FloorDiv, TruncDiv,
    /// With the divisor's sign.
    Remainder,
    /// With the dividend's sign: Rust's `%`.
    TruncRem,
    /// Bitwise on integers, logical on truth values.
    And, Or, Xor, Not,
    Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge,
    /// `if a { b } else { c }`
    Select,
    Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Sqrt, Rsqrt, Sigmoid, Erf, Erfc,
    Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Hypot, Copysign, Floor, Ceil, Trunc,
    /// To the nearest integer, ties to even.
    Rint,
    Conj,
}
