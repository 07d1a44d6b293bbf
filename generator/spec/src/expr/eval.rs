//! Evaluates an expression while planning.

use super::{
    Arm, BinaryOp, Expr, Kind, Pattern, Result, Scope, Value, cpp, descend, functions, names,
    operators,
};
use crate::diagnostic::{Diagnostic, Span, Spanned};

/// Evaluates an expression. An unknown name is an error even in a branch that is not taken.
pub fn eval(expr: &Expr, scope: &dyn Scope) -> Result<Value> {
    match names::check(expr, scope).into_iter().next() {
        Some(error) => Err(error),
        None => eval_checked(expr, scope),
    }
}

/// Evaluates an expression that has passed `names::check`, which need run only once for all rows.
pub fn eval_checked(expr: &Expr, scope: &dyn Scope) -> Result<Value> {
    match &expr.kind {
        Kind::Int(value) => operators::narrow(*value, expr.span),
        Kind::Name(name) => names::resolve(name, expr.span, scope),
        _ => descend(|| eval_compound(expr, scope)),
    }
}

fn eval_compound(expr: &Expr, scope: &dyn Scope) -> Result<Value> {
    let span = expr.span;
    let value = |part: &Expr| eval_checked(part, scope);
    let truth = |part: &Expr| operators::truth(&value(part)?, part.span);
    let integer = |part: &Expr| operators::integer(&value(part)?, part.span);
    match &expr.kind {
        Kind::Int(_) | Kind::Name(_) => value(expr),
        Kind::Float(value) => Ok(Value::Float(*value)),
        Kind::Bool(value) => Ok(Value::Bool(*value)),
        Kind::Text(text) => Ok(Value::Text(text.as_str().into())),
        Kind::List(items) => {
            let items = items.iter().map(|item| list_item(value(item)?, item.span));
            Ok(Value::List(items.collect::<Result<_>>()?))
        }
        Kind::Range { start, end, inclusive } => {
            range(integer(start)?, integer(end)?, *inclusive, span)
        }
        Kind::Field(base, field) => operators::field(&value(base)?, field),
        Kind::Negate(operand) => match operand.kind {
            // The digits of i64::MIN do not fit without their sign.
            Kind::Int(digits) => operators::narrow(-digits, span),
            _ => operators::negate(&value(operand)?, span),
        },
        Kind::Not(operand) => operators::not(&value(operand)?, operand.span),
        Kind::Binary(BinaryOp::And, left, right) => Ok(Value::Bool(truth(left)? && truth(right)?)),
        Kind::Binary(BinaryOp::Or, left, right) => Ok(Value::Bool(truth(left)? || truth(right)?)),
        Kind::Binary(op, left, right) => {
            operators::binary(*op, &value(left)?, &value(right)?, span)
        }
        Kind::Call(name, arguments) => {
            let builtin = functions::find(name, arguments.len())?;
            let arguments = arguments
                .iter()
                .map(|argument| Ok(Spanned { value: value(argument)?, span: argument.span }));
            (builtin.apply)(&arguments.collect::<Result<Vec<_>>>()?, span)
        }
        Kind::Cpp(_) => Err(cpp::misplaced(span)),
        Kind::Tuple(_) => Err(names::misplaced_tuple(span)),
        Kind::Cast(..) => Err(names::misplaced_cast(span)),
        Kind::If(condition, then, otherwise) => {
            value(if truth(condition)? { then } else { otherwise })
        }
        Kind::Match(subject, arms) => {
            let subject = Spanned { value: value(subject)?, span: subject.span };
            value(choose_arm(&subject, arms, value)?)
        }
        Kind::Let { name, value: bound, body } => {
            eval_checked(body, &Binding { name: &name.value, value: value(bound)?, outer: scope })
        }
    }
}

/// Refuses a nested list, with which a few `let`s could build a value of exponential size.
pub fn list_item(value: Value, span: Span) -> Result<Value> {
    match value {
        Value::List(_) | Value::Range(_) => {
            let message = format!("a list cannot hold {}", value.describe());
            Err(Diagnostic::error(span, message, "remove the outer brackets, or list each value"))
        }
        single => Ok(single),
    }
}

pub fn range(start: i64, end: i64, inclusive: bool, span: Span) -> Result<Value> {
    let end = end.checked_add(inclusive.into()).ok_or_else(|| operators::overflow(span))?;
    Ok(Value::Range(start..end))
}

/// Returns the body of the first arm that matches.
pub fn choose_arm<'a>(
    subject: &Spanned<Value>,
    arms: &'a [Arm],
    mut value: impl FnMut(&'a Expr) -> Result<Value>,
) -> Result<&'a Expr> {
    for arm in arms {
        for pattern in &arm.alternatives {
            let matches = match pattern {
                Pattern::Any => true,
                Pattern::Equal(expected) => {
                    operators::equals(&subject.value, &value(expected)?, expected.span)?
                }
                Pattern::Between(low, high) => {
                    (*low..=*high).contains(&operators::integer(&subject.value, subject.span)?)
                }
            };
            if matches {
                return Ok(&arm.body);
            }
        }
    }
    Err(no_arm(&subject.value.describe(), subject.span))
}

pub(super) fn no_arm(subject: &str, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("no arm matches {subject}"), "add an arm for it, or `_ => …`")
}

struct Binding<'a> {
    name: &'a str,
    value: Value,
    outer: &'a dyn Scope,
}

impl Scope for Binding<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        if name == self.name { Some(self.value.clone()) } else { self.outer.get(name) }
    }

    fn names(&self) -> Vec<String> {
        self.outer.names()
    }
}
