//! Lists the functions of fused expressions: their names, arities and dtypes.

use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::functions::{self, BUILTINS, Builtin};

use crate::common::formula::Function::{self, *};

/// Each kind of operand is a bit, so that a signature can accept several.
pub(super) const TRUTH: u8 = 1;
const INTEGER: u8 = 2;
const FLOAT: u8 = 4;
const COMPLEX: u8 = 8;
const REAL: u8 = INTEGER | FLOAT;
const NUMBER: u8 = REAL | COMPLEX;

pub(super) struct Signature {
    pub function: Function,
    /// The function has this name in expressions, and in `ks::math` if it is defined there.
    pub name: &'static str,
    pub arity: usize,
    pub takes: u8,
}

const fn row(function: Function, name: &'static str, arity: usize, takes: u8) -> Signature {
    Signature { function, name, arity, takes }
}

/// The signatures are in the order of `Function`, which indexes them.
pub(super) static SIGNATURES: [Signature; Conj as usize + 1] = [
    row(Add, "add", 2, TRUTH | NUMBER),
    row(Sub, "sub", 2, NUMBER),
    row(Mul, "mul", 2, TRUTH | NUMBER),
    row(Neg, "neg", 1, NUMBER),
    row(Abs, "abs", 1, REAL),
    row(Min, "min", 2, TRUTH | REAL),
    row(Max, "max", 2, TRUTH | REAL),
    row(Pow, "pow", 2, NUMBER),
    row(Fma, "fma", 3, TRUTH | NUMBER),
    row(Div, "div", 2, TRUTH | NUMBER),
    row(FloorDiv, "floor_div", 2, REAL),
    row(TruncDiv, "trunc_div", 2, REAL),
    row(Remainder, "remainder", 2, REAL),
    row(TruncRem, "trunc_rem", 2, REAL),
    row(And, "and", 2, TRUTH | INTEGER),
    row(Or, "or", 2, TRUTH | INTEGER),
    row(Xor, "xor", 2, TRUTH | INTEGER),
    row(Not, "not", 1, TRUTH | INTEGER),
    row(Shl, "shl", 2, INTEGER),
    row(Shr, "shr", 2, INTEGER),
    row(Eq, "eq", 2, TRUTH | NUMBER),
    row(Ne, "ne", 2, TRUTH | NUMBER),
    row(Lt, "lt", 2, TRUTH | REAL),
    row(Le, "le", 2, TRUTH | REAL),
    row(Gt, "gt", 2, TRUTH | REAL),
    row(Ge, "ge", 2, TRUTH | REAL),
    row(Select, "select", 3, TRUTH | NUMBER),
    row(Exp, "exp", 1, FLOAT | COMPLEX),
    row(Exp2, "exp2", 1, FLOAT),
    row(Expm1, "expm1", 1, FLOAT),
    row(Log, "log", 1, FLOAT | COMPLEX),
    row(Log2, "log2", 1, FLOAT),
    row(Log10, "log10", 1, FLOAT),
    row(Log1p, "log1p", 1, FLOAT),
    row(Sqrt, "sqrt", 1, FLOAT | COMPLEX),
    row(Rsqrt, "rsqrt", 1, FLOAT),
    row(Sigmoid, "sigmoid", 1, FLOAT),
    row(Erf, "erf", 1, FLOAT),
    row(Erfc, "erfc", 1, FLOAT),
    row(Sin, "sin", 1, FLOAT | COMPLEX),
    row(Cos, "cos", 1, FLOAT | COMPLEX),
    row(Tan, "tan", 1, FLOAT),
    row(Asin, "asin", 1, FLOAT),
    row(Acos, "acos", 1, FLOAT),
    row(Atan, "atan", 1, FLOAT),
    row(Atan2, "atan2", 2, FLOAT),
    row(Sinh, "sinh", 1, FLOAT),
    row(Cosh, "cosh", 1, FLOAT),
    row(Tanh, "tanh", 1, FLOAT | COMPLEX),
    row(Hypot, "hypot", 2, FLOAT),
    row(Copysign, "copysign", 2, FLOAT),
    row(Floor, "floor", 1, FLOAT),
    row(Ceil, "ceil", 1, FLOAT),
    row(Trunc, "trunc", 1, FLOAT),
    row(Rint, "rint", 1, FLOAT),
    row(Conj, "conj", 1, COMPLEX),
];

/// Rust's names for these functions are accepted too.
const ALIASES: [(&str, Function); 3] = [("ln", Log), ("powf", Pow), ("mul_add", Fma)];

pub(super) fn of(function: Function) -> &'static Signature {
    &SIGNATURES[function as usize]
}

/// Returns the kind of operand that a value of `dtype` is.
pub(super) fn kind(dtype: Dtype) -> u8 {
    match dtype {
        Dtype::Bool => TRUTH,
        _ if dtype.is_integer() => INTEGER,
        _ if dtype.is_complex() => COMPLEX,
        _ => FLOAT,
    }
}

/// Spells a set of kinds for a message, such as "integers and floats".
pub(super) fn describe(kinds: u8) -> String {
    let all =
        [(TRUTH, "bools"), (INTEGER, "integers"), (FLOAT, "floats"), (COMPLEX, "complex numbers")];
    let names: Vec<&str> =
        all.iter().filter(|(kind, _)| kinds & kind != 0).map(|(_, name)| *name).collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

pub(super) enum Callee {
    Function(Function),
    Clamp,
    /// `index(axis)` gives one of the element's coordinates.
    Index,
    /// The function takes only constants, and is evaluated while planning.
    Planning(&'static Builtin),
}

const FROM_NUMPY_AND_PYTORCH: [(&str, &str); 8] = [
    ("where", "select(condition, a, b)"),
    ("maximum", "max(a, b)"),
    ("minimum", "min(a, b)"),
    ("clip", "clamp(x, low, high)"),
    ("relu", "max(x, 0)"),
    ("silu", "x * sigmoid(x)"),
    ("gelu", "0.5 * x * (1 + erf(x / sqrt(2)))"),
    ("isnan", "x != x"),
];

pub(super) fn find(name: &Spanned<String>, arguments: usize) -> Result<Callee, Diagnostic> {
    let written = name.value.as_str();
    if let Some((_, instead)) = FROM_NUMPY_AND_PYTORCH.iter().find(|(name, _)| *name == written) {
        let message = format!("there is no function `{written}`");
        return Err(Diagnostic::error(name.span, message, format!("write `{instead}`")));
    }
    if Dtype::parse(written).is_some() || ["cast", "to", "astype"].contains(&written) {
        let message = format!("there is no function `{written}`");
        let dtype = Dtype::parse(written).unwrap_or(Dtype::F32);
        let remedy = format!("an elementwise kernel converts with `x as {dtype}`");
        return Err(Diagnostic::error(name.span, message, remedy));
    }
    let named = || SIGNATURES.iter().map(|row| (row.name, row.function)).chain(ALIASES);
    let (callee, arity) = match named().find(|(known, _)| *known == written) {
        Some((_, function @ (Min | Max))) => (Callee::Function(function), arguments.max(2)),
        Some((_, function)) => (Callee::Function(function), of(function).arity),
        None if written == "clamp" => (Callee::Clamp, 3),
        None if written == "index" && arguments != 1 => {
            return Err(functions::wrong_arity(name, arguments, "index(axis)"));
        }
        None if written == "index" => (Callee::Index, 1),
        None if written == "round" => {
            let message = "`round` is ambiguous: Rust and C round ties away from zero, NumPy and \
                           PyTorch to even";
            return Err(Diagnostic::error(name.span, message, "`rint` rounds ties to even"));
        }
        None if BUILTINS.iter().any(|builtin| builtin.name == written) => {
            return functions::find(name, arguments).map(Callee::Planning);
        }
        None => {
            let planning = ["clamp", "index", "one_of", "ceil_div"];
            return Err(functions::unknown(name, named().map(|(name, _)| name).chain(planning)));
        }
    };
    if arguments != arity {
        let usage = format!("{written}({})", ["x", "y", "z"][..arity].join(", "));
        return Err(functions::wrong_arity(name, arguments, &usage));
    }
    Ok(callee)
}
