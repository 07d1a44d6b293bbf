//! A formula is a type-checked elementwise computation as the user asked for it, before it is
//! rewritten to share machine code.

use kernsmith_spec::dtype::Dtype;

/// Each term is a number in the dtype's arithmetic (f32 for f16 and bf16), or a truth value.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub input: Dtype,
    pub output: Dtype,
    pub inputs: usize,
    /// These are the user's `let`s, ordered so that each uses only earlier ones.
    pub locals: Vec<Term>,
    pub result: Term,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Input(usize),
    Local(usize),
    /// This is the `alpha` of `add` and `sub`, which is 1 unless the caller passes it.
    Alpha,
    /// The value is known to fit the dtype.
    Int(i128),
    Float(f64),
    Bool(bool),
    Call(Function, Vec<Term>),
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
