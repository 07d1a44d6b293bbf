//! Computes integer arithmetic exactly in i128, and then wraps it to the dtype.

use kernsmith_harness::{Number, integer_range};
use kernsmith_spec::dtype::Dtype;

use super::Expected;
use crate::common::formula::Function::{self, *};

pub fn compare(function: Function, a: i128, b: i128) -> Option<bool> {
    Some(match function {
        Eq => a == b,
        Ne => a != b,
        Lt => a < b,
        Le => a <= b,
        Gt => a > b,
        Ge => a >= b,
        _ => return None,
    })
}

pub fn call(function: Function, arguments: &[i128], dtype: Dtype) -> Option<Expected> {
    // A negative count shifts everything out, like a huge one.
    let shift = |count: i128| if (0..dtype.bits().into()).contains(&count) { count } else { 64 };
    // Only the low 64 bits of a product matter, so i128 may wrap too.
    let exact = match (function, arguments) {
        (Neg, &[a]) => -a,
        (Abs, &[a]) => a.abs(),
        (Not, &[a]) => !a,
        (Add, &[a, b]) => a + b,
        (Sub, &[a, b]) => a - b,
        (Mul, &[a, b]) => a.wrapping_mul(b),
        (Fma, &[a, b, c]) => a.wrapping_mul(b).wrapping_add(c),
        (Min, &[a, b]) => a.min(b),
        (Max, &[a, b]) => a.max(b),
        (Pow, &[a, b]) => power(a, b),
        (FloorDiv | TruncDiv | Remainder | TruncRem, &[_, 0]) => 0,
        (FloorDiv, &[a, b]) => floor_div(a, b),
        (TruncDiv, &[a, b]) => a / b,
        (Remainder, &[a, b]) => a - floor_div(a, b) * b,
        (TruncRem, &[a, b]) => a % b,
        (And, &[a, b]) => a & b,
        (Or, &[a, b]) => a | b,
        (Xor, &[a, b]) => a ^ b,
        (Shl, &[a, b]) => a << shift(b),
        (Shr, &[a, b]) => a >> shift(b),
        (_, &[a, b]) => return compare(function, a, b).map(Expected::Bool),
        _ => return None,
    };
    Some(Expected::exactly(Number::Int(exact).cast(dtype)))
}

/// Works like `call`, for operands that rounding has left open. Each of a few values is tried, and
/// with more of them any result may be right.
pub fn call_on_ranges(function: Function, operands: &[Expected], dtype: Dtype) -> Option<Expected> {
    const MOST_TRIED: i128 = 8;
    let mut choices = vec![Vec::new()];
    for operand in operands {
        let (low, high) = operand.integer_ends()?;
        if high - low >= MOST_TRIED {
            let (low, high) = integer_range(dtype).into_inner();
            let compares = compare(function, 0, 0).is_some();
            return Some(if compares { Expected::EitherBool } else { Expected::Ints(low, high) });
        }
        let extended =
            |chosen: Vec<i128>| (low..=high).map(move |it| [&chosen[..], &[it]].concat());
        choices = choices.into_iter().flat_map(extended).collect();
    }
    let results = choices.iter().map(|arguments| call(function, arguments, dtype));
    results.reduce(|all, next| all?.hull(next?))?
}

fn floor_div(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}

/// A negative power is truncated towards zero, and is 0 for a base of 0.
fn power(base: i128, exponent: i128) -> i128 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let (base, exponent) = (base as u64, exponent.unsigned_abs());
    let high = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
    high.wrapping_pow((exponent >> 32) as u32)
        .wrapping_mul(base.wrapping_pow(exponent as u32))
        .into()
}
