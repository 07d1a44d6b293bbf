//! Words the remedies that quote a part of the user's expression.

use kernsmith_spec::diagnostic::{Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Expr, Kind};

use crate::common::matrix::arithmetic_dtype;

/// Advises a cast of the operand whose dtype holds less to the other's.
pub(super) fn convert_one(whole: &Expr, operands: [Spanned<Dtype>; 2]) -> String {
    let mut ranked = operands.map(|it| (arithmetic_dtype(it.value), it.span));
    ranked.sort();
    let [(_, narrow), (wider, _)] = ranked;
    format!(
        "nothing is promoted, so convert one of them, as in `{} as {wider}`",
        quote(whole, narrow)
    )
}

/// Spells the operand at `span` so that `as` can follow it. A long one is shown as `(…)`.
pub(super) fn quote(whole: &Expr, span: Span) -> String {
    whole.descendants().find(|part| part.span == span).and_then(short).unwrap_or("(…)".into())
}

fn short(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Kind::Negate(inner) => Some(format!("-{}", word(inner)?)),
        Kind::Call(name, arguments) => {
            let argument =
                |it: &Expr| if let Kind::Negate(_) = it.kind { short(it) } else { word(it) };
            let arguments = arguments.iter().map(argument).collect::<Option<Vec<_>>>()?;
            Some(format!("{}({})", name.value, arguments.join(", ")))
        }
        _ => word(expr),
    }
}

fn word(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Kind::Name(name) => Some(name.clone()),
        Kind::Int(integer) => Some(integer.to_string()),
        Kind::Float(float) => Some(format!("{float:?}")),
        _ => None,
    }
}
