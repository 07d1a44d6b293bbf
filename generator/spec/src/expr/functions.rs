//! Defines the functions that an expression can call, as planning evaluates them.

use std::cmp::Ordering;

use super::text::Printer;
use super::{Result, Value, operators};
use crate::diagnostic::{Diagnostic, Span, Spanned, suggest};
use crate::limits;

pub struct Builtin {
    pub name: &'static str,
    usage: &'static str,
    arity: std::ops::RangeInclusive<usize>,
    pub apply: fn(&[Spanned<Value>], Span) -> Result<Value>,
}

pub static BUILTINS: [Builtin; 9] = [
    Builtin { name: "not", usage: "not(x)", arity: 1..=1, apply: not },
    Builtin { name: "one_of", usage: "one_of(x, a, b, …)", arity: 2..=usize::MAX, apply: one_of },
    Builtin { name: "min", usage: "min(a, b, …)", arity: 2..=usize::MAX, apply: min },
    Builtin { name: "max", usage: "max(a, b, …)", arity: 2..=usize::MAX, apply: max },
    Builtin { name: "ceil_div", usage: "ceil_div(a, b)", arity: 2..=2, apply: ceil_div },
    Builtin { name: "lower", usage: "lower(x)", arity: 1..=1, apply: lower },
    Builtin { name: "upper", usage: "upper(x)", arity: 1..=1, apply: upper },
    Builtin { name: "concat", usage: "concat(a, b, …)", arity: 1..=usize::MAX, apply: concat },
    Builtin { name: "format", usage: "format(\"…\")", arity: 0..=usize::MAX, apply: format },
];

pub fn find(name: &Spanned<String>, arguments: usize) -> Result<&'static Builtin> {
    let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.name == name.value) else {
        return Err(unknown(name, BUILTINS.iter().map(|builtin| builtin.name)));
    };
    if !builtin.arity.contains(&arguments) {
        return Err(wrong_arity(name, arguments, builtin.usage));
    }
    Ok(builtin)
}

pub fn unknown<'a>(name: &Spanned<String>, valid: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let message = format!("unknown function `{}`", name.value);
    let remedy = match name.value.as_str() {
        "sizeof" | "alignof" => {
            format!("use `dtype.bits / 8`, or C++: `cpp(\"{}(…)\")`", name.value)
        }
        "div_ceil" | "cdiv" | "div_up" | "divup" => suggest("ceil_div", valid),
        other => suggest(other, valid),
    };
    Diagnostic::error(name.span, message, remedy)
}

pub fn wrong_arity(name: &Spanned<String>, arguments: usize, usage: &str) -> Diagnostic {
    let plural = if arguments == 1 { "" } else { "s" };
    let message = format!("`{}` cannot take {arguments} argument{plural}", name.value);
    Diagnostic::error(name.span, message, format!("write `{usage}`"))
}

fn not(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    Ok(Value::Bool(!operators::truth(&arguments[0].value, arguments[0].span)?))
}

fn one_of(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    let subject = &arguments[0];
    let mut found = false;
    // The loop never exits early, so that a candidate of the wrong kind is always an error.
    for Spanned { value, span } in &arguments[1..] {
        match value {
            Value::Range(range) => {
                found |= range.contains(&operators::integer(&subject.value, subject.span)?);
            }
            Value::List(items) => {
                for item in items.iter() {
                    found |= operators::equals(&subject.value, item, *span)?;
                }
            }
            single => found |= operators::equals(&subject.value, single, *span)?,
        }
    }
    Ok(Value::Bool(found))
}

fn min(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    extreme(arguments, Ordering::Less)
}

fn max(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    extreme(arguments, Ordering::Greater)
}

fn extreme(arguments: &[Spanned<Value>], wanted: Ordering) -> Result<Value> {
    let mut best = &arguments[0].value;
    for Spanned { value, span } in arguments {
        let order = operators::order(value, best).ok_or_else(|| {
            let message = format!("expected a number, found {}", value.describe());
            Diagnostic::error(*span, message, "pass numbers; a dtype's width is `dtype.bits`")
        })?;
        if order == wanted {
            best = value;
        }
    }
    Ok(best.clone())
}

fn ceil_div(arguments: &[Spanned<Value>], span: Span) -> Result<Value> {
    let integer = |index: usize| operators::integer(&arguments[index].value, arguments[index].span);
    let (dividend, divisor) = (i128::from(integer(0)?), i128::from(integer(1)?));
    if divisor == 0 {
        return Err(operators::division_by_zero(span));
    }
    let rounded_down = (dividend % divisor).signum() == divisor.signum();
    operators::narrow(dividend / divisor + i128::from(rounded_down), span)
}

fn lower(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    Ok(Value::Text(text(&arguments[0])?.to_ascii_lowercase().into()))
}

fn upper(arguments: &[Spanned<Value>], _: Span) -> Result<Value> {
    Ok(Value::Text(text(&arguments[0])?.to_ascii_uppercase().into()))
}

fn concat(arguments: &[Spanned<Value>], span: Span) -> Result<Value> {
    let mut joined = String::new();
    for argument in arguments {
        joined += &text(argument)?;
        check_length(&joined, span)?;
    }
    Ok(Value::Text(joined.into()))
}

/// The parser has split the string into its literal parts and the values between them.
fn format(arguments: &[Spanned<Value>], span: Span) -> Result<Value> {
    let mut printer = Printer::default();
    arguments.iter().try_for_each(|it| printer.print(it.value.clone(), it.span))?;
    let printed = printer.finish();
    check_length(&printed, span)?;
    Ok(Value::Text(printed.into()))
}

fn check_length(text: &str, span: Span) -> Result<()> {
    if text.len() > limits::TEXT_BYTES {
        let message = format!("this text would have more than {} bytes", limits::TEXT_BYTES);
        return Err(Diagnostic::error(span, message, "print its parts one after another"));
    }
    Ok(())
}

/// A dtype gives the spelling that the spec has, as `dtype.name` does.
fn text(Spanned { value, span }: &Spanned<Value>) -> Result<String> {
    match value {
        Value::Dtype(_, spelling) => Ok(spelling.to_string()),
        Value::Record(_) | Value::List(_) | Value::Range(_) => {
            let message = format!("expected text, a name or a number, found {}", value.describe());
            Err(Diagnostic::error(
                *span,
                message,
                "pass one value, such as `tile.m`; `format(\"{list}\")` prints a list",
            ))
        }
        single => Ok(single.to_string()),
    }
}
