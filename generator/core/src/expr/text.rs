//! Fills in the `{expr}`s of C++ text.

use super::eval::eval_checked;
use super::{Scope, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::spec::Piece;

/// A dtype prints in its C++ spelling, a name or a string as it is, and a list with commas.
pub fn print_cpp(pieces: &[Piece], scope: &dyn Scope) -> Result<String, Diagnostic> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Literal(literal) => text.push_str(literal),
            Piece::Printed(expr) => push(&mut text, &eval_checked(expr, scope)?, expr.span)?,
        }
    }
    Ok(text)
}

pub(super) fn push(text: &mut String, value: &Value, span: Span) -> Result<(), Diagnostic> {
    match value {
        // These are other C++ types than CUDA's, with the same bits.
        Value::Dtype(_, spelling) if spelling.starts_with("cutlass::") => text.push_str(spelling),
        Value::Dtype(dtype, _) => text.push_str(dtype.cpp()),
        // C++ reads the digits without their sign, and they do not fit.
        Value::Int(i64::MIN) => text.push_str("(-9223372036854775807 - 1)"),
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index > 0 { ", " } else { "" });
                push(text, item, span)?;
            }
        }
        Value::Record(_) | Value::Range(_) => {
            let message = format!("{} has no C++ spelling", value.describe());
            return Err(Diagnostic::error(span, message, "print one value, such as `{tile.m}`"));
        }
        other => text.push_str(&other.to_string()),
    }
    Ok(())
}
