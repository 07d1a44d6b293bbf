//! Fills in the `{expr}`s of C++ text.

use std::ops::Range;
use std::sync::Arc;

use super::cpp::is_word;
use super::eval::eval_checked;
use super::{Expr, Scope, Value};
use crate::Piece;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::Dtype;

/// A dtype prints in its C++ spelling, a name or a string as it is, and a list with commas.
pub fn print_cpp(pieces: &[Piece], scope: &dyn Scope) -> Result<String, Diagnostic> {
    fill(pieces, |expr| eval_checked(expr, scope))
}

/// Prints the pieces as `print_cpp` does, but takes each `{expr}`'s value from `value_of`.
pub(super) fn fill<'a>(
    pieces: &'a [Piece],
    mut value_of: impl FnMut(&'a Expr) -> Result<Value, Diagnostic>,
) -> Result<String, Diagnostic> {
    let mut printer = Printer::default();
    for piece in pieces {
        match piece {
            Piece::Literal(literal) => printer.text.push_str(literal),
            Piece::Printed(expr) => printer.print(value_of(expr)?, expr.span)?,
        }
    }
    Ok(printer.finish())
}

#[derive(Default)]
pub(super) struct Printer {
    text: String,
    /// How a dtype is spelled depends on what follows it, so `finish` revisits each.
    dtypes: Vec<(Range<usize>, Dtype, Arc<str>)>,
}

impl Printer {
    pub fn print(&mut self, value: Value, span: Span) -> Result<(), Diagnostic> {
        let start = self.text.len();
        push(&mut self.text, &value, span)?;
        if let Value::Dtype(dtype, spelling) = value {
            self.dtypes.push((start..self.text.len(), dtype, spelling));
        }
        Ok(())
    }

    pub fn finish(self) -> String {
        let Printer { mut text, dtypes } = self;
        for (place, dtype, spelling) in dtypes.into_iter().rev() {
            if is_pasted(&text[..place.start], dtype, &text[place.end..]) {
                text.replace_range(place, spelling.rsplit(['.', ':']).next().unwrap_or_default());
            }
        }
        text
    }
}

/// Returns whether a dtype is part of a longer name, as in `Load_U4` or `Format::U4`, where the
/// user's own spelling is meant. CUDA's vector types, `__half2` and `make_float4`, need the C++
/// type.
fn is_pasted(before: &str, dtype: Dtype, after: &str) -> bool {
    let has_vectors = matches!(dtype, Dtype::F16 | Dtype::Bf16 | Dtype::F32 | Dtype::F64);
    if has_vectors && after.starts_with(|first: char| first.is_ascii_digit()) {
        return before.strip_suffix("make_").unwrap_or(before).ends_with(is_word);
    }
    let is_member = before.strip_suffix("::").is_some_and(|scope| scope.ends_with(is_word));
    is_member || before.ends_with(is_word) || after.starts_with(is_word)
}

pub(super) fn push(text: &mut String, value: &Value, span: Span) -> Result<(), Diagnostic> {
    match value {
        // CUTLASS's types have the same bits as CUDA's, but are distinct in C++.
        Value::Dtype(_, spelling) if spelling.starts_with("cutlass::") => text.push_str(spelling),
        Value::Dtype(dtype, _) => text.push_str(dtype.cpp()),
        // C++ reads a literal's digits without their sign, and those of this number do not fit.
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
