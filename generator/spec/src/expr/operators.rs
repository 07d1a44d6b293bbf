//! Applies operators to the values that planning knows, and reads their fields.

use std::cmp::Ordering;

use super::{BinaryOp, Result, Value};
use crate::diagnostic::{Diagnostic, Span, Spanned, suggest};
use crate::dtype::Dtype;

pub fn overflow(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this overflows 64 bits", "use smaller numbers")
}

pub fn division_by_zero(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this divides by zero", "rule that case out with `if` or `&&`")
}

pub fn truth(value: &Value, span: Span) -> Result<bool> {
    match value {
        Value::Bool(truth) => Ok(*truth),
        other => Err(Diagnostic::error(
            span,
            format!("expected true or false, found {}", other.describe()),
            "compare it with something, as in `x != 0` or `dtype == f16`",
        )),
    }
}

pub fn integer(value: &Value, span: Span) -> Result<i64> {
    match value {
        Value::Int(integer) => Ok(*integer),
        other => {
            let message = format!("expected an integer, found {}", other.describe());
            Err(Diagnostic::error(span, message, "use a whole number"))
        }
    }
}

pub fn negate(value: &Value, span: Span) -> Result<Value> {
    match value {
        Value::Int(value) => value.checked_neg().map(Value::Int).ok_or_else(|| overflow(span)),
        Value::Float(value) => Ok(Value::Float(-value)),
        other => {
            let message = format!("cannot negate {}", other.describe());
            Err(Diagnostic::error(span, message, "use `-` on numbers and `!` on bools"))
        }
    }
}

pub fn not(value: &Value, span: Span) -> Result<Value> {
    match value {
        Value::Int(bits) => Ok(Value::Int(!bits)),
        other => Ok(Value::Bool(!truth(other, span)?)),
    }
}

pub fn binary(op: BinaryOp, left: &Value, right: &Value, span: Span) -> Result<Value> {
    use BinaryOp::*;
    let result = match (op, left, right) {
        (Eq | Ne, ..) => Some(Value::Bool(equals(left, right, span)? == (op == Eq))),
        (Lt | Le | Gt | Ge, ..) => order(left, right).and_then(|order| holds(op, order)),
        (And | BitAnd, Value::Bool(left), Value::Bool(right)) => Some(Value::Bool(left & right)),
        (Or | BitOr, Value::Bool(left), Value::Bool(right)) => Some(Value::Bool(left | right)),
        (BitXor, Value::Bool(left), Value::Bool(right)) => Some(Value::Bool(left ^ right)),
        (_, &Value::Int(left), &Value::Int(right)) => {
            let wide = wide_arithmetic(op, left.into(), right.into(), span)?;
            wide.map(|wide| narrow(wide, span)).transpose()?
        }
        _ => match (left.as_float(), right.as_float()) {
            (Some(left), Some(right)) => float_arithmetic(op, left, right, span)?,
            _ => None,
        },
    };
    result.ok_or_else(|| mismatch(op, left, right, span))
}

pub fn narrow(wide: i128, span: Span) -> Result<Value> {
    i64::try_from(wide).map(Value::Int).map_err(|_| overflow(span))
}

/// Returns `None` for an operator that does not give an integer.
pub fn wide_arithmetic(op: BinaryOp, left: i128, right: i128, span: Span) -> Result<Option<i128>> {
    use BinaryOp::*;
    let result = match op {
        Div | Rem if right == 0 => return Err(division_by_zero(span)),
        Shl | Shr if !(0..64).contains(&right) => {
            let message = format!("cannot shift by {right} bits");
            return Err(Diagnostic::error(span, message, "shift by 0 to 63"));
        }
        Add => left.checked_add(right),
        Sub => left.checked_sub(right),
        Mul => left.checked_mul(right),
        Div => left.checked_div(right),
        Rem => left.checked_rem(right),
        Shl => left.checked_mul(1 << right),
        Shr => Some(left >> right),
        BitAnd => Some(left & right),
        BitOr => Some(left | right),
        BitXor => Some(left ^ right),
        And | Or | Eq | Ne | Lt | Le | Gt | Ge => return Ok(None),
    };
    result.map(Some).ok_or_else(|| overflow(span))
}

fn float_arithmetic(op: BinaryOp, left: f64, right: f64, span: Span) -> Result<Option<Value>> {
    use BinaryOp::*;
    let result = match op {
        Div | Rem if right == 0.0 => return Err(division_by_zero(span)),
        Add => left + right,
        Sub => left - right,
        Mul => left * right,
        Div => left / right,
        Rem => left % right,
        _ => return Ok(None),
    };
    if result.is_nan() {
        return Err(Diagnostic::error(span, "this is not a number", "use finite numbers"));
    }
    if result.is_infinite() && left.is_finite() && right.is_finite() {
        return Err(overflow(span));
    }
    Ok(Some(Value::Float(result)))
}

/// Compares two numbers. Returns `None` if either value is not a number.
pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

/// Returns the comparison's result for this order, or `None` if `op` is not a comparison.
pub fn holds(op: BinaryOp, order: Ordering) -> Option<Value> {
    Some(Value::Bool(match op {
        BinaryOp::Eq => order.is_eq(),
        BinaryOp::Ne => order.is_ne(),
        BinaryOp::Lt => order.is_lt(),
        BinaryOp::Le => order.is_le(),
        BinaryOp::Gt => order.is_gt(),
        BinaryOp::Ge => order.is_ge(),
        _ => return None,
    }))
}

pub fn equals(left: &Value, right: &Value, span: Span) -> Result<bool> {
    use Value::*;
    Ok(match (left, right) {
        (Int(_) | Float(_), Int(_) | Float(_)) => order(left, right) == Some(Ordering::Equal),
        (Text(_) | Name(_), Text(_) | Name(_)) => left == right,
        // A plain name such as `half` reads as a dtype when an expression spells it.
        (Dtype(dtype, spelling), Name(name)) | (Name(name), Dtype(dtype, spelling)) => {
            name == spelling || **name == *dtype.name()
        }
        (Dtype(dtype, _), Text(text)) | (Text(text), Dtype(dtype, _)) => {
            *dtype == quoted_dtype(text, span)?
        }
        _ if std::mem::discriminant(left) == std::mem::discriminant(right) => left == right,
        _ => {
            let message = format!("cannot compare {} with {}", left.describe(), right.describe());
            let remedy = "compare values of one kind; `dtype.bits` is a number, `x.name` a string";
            return Err(Diagnostic::error(span, message, remedy));
        }
    })
}

fn quoted_dtype(text: &str, span: Span) -> Result<Dtype> {
    Dtype::parse(text).ok_or_else(|| {
        let remedy = suggest(text, Dtype::all().map(Dtype::name));
        Diagnostic::error(span, format!("`{text}` is not a dtype"), remedy)
    })
}

fn mismatch(op: BinaryOp, left: &Value, right: &Value, span: Span) -> Diagnostic {
    use BinaryOp::*;
    let remedy = match op {
        And | Or => "use it on bools, as in `x != 0`",
        BitAnd | BitOr | BitXor => "use it on two integers or two bools",
        Shl | Shr => "use it on integers",
        _ => "use it on numbers; a dtype's width is `dtype.bits`",
    };
    let (symbol, left, right) = (op.symbol(), left.describe(), right.describe());
    Diagnostic::error(span, format!("cannot apply `{symbol}` to {left} and {right}"), remedy)
}

pub fn field(value: &Value, field: &Spanned<String>) -> Result<Value> {
    let name = field.value.as_str();
    let valid = match (value, name) {
        (Value::Record(fields), _) => match fields.iter().find(|(known, _)| known == name) {
            Some((_, found)) => return Ok(found.clone()),
            None => fields.iter().map(|(known, _)| known.as_str()).collect(),
        },
        (Value::Dtype(dtype, _), "bits") => return Ok(Value::Int(dtype.bits().into())),
        (Value::Dtype(_, spelling), "name") => return Ok(Value::Text(spelling.clone())),
        (Value::Dtype(..), _) => vec!["bits", "name"],
        (_, "name") => return Ok(Value::Text(value.to_string().into())),
        _ => vec!["name"],
    };
    let message = format!("{} has no field `{name}`", value.describe());
    Err(Diagnostic::error(field.span, message, suggest(name, valid)))
}
