//! Tracks the inputs and the `let`s that are in scope, and which expressions have no dtype of their
//! own.

use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{BinaryOp, Expr, Kind, descend};

use super::check::Item;

pub(super) enum Binding<'a> {
    Checked(Item),
    /// An untyped `let` is checked once for each dtype that it is used beside.
    Untyped(&'a Expr, Vec<(Dtype, Item)>),
}

/// Says whether an expression takes its dtype from the place where it is used, as `1 / 2`,
/// `sqrt(2)` and `if a > 0 { 1 } else { 0 }` do. An input, a cast or a coordinate in its value
/// gives it a dtype.
pub(super) fn is_untyped<'a>(expr: &'a Expr, bindings: &[(&'a str, Binding)]) -> bool {
    let untyped = |(name, binding): &(&'a str, _)| (*name, matches!(binding, Binding::Untyped(..)));
    is_untyped_among(expr, &mut bindings.iter().map(untyped).collect())
}

fn is_untyped_among<'a>(expr: &'a Expr, names: &mut Vec<(&'a str, bool)>) -> bool {
    let parts: Vec<&Expr> = match &expr.kind {
        Kind::Name(name) => {
            return names.iter().rfind(|(known, _)| known == name).is_none_or(|(_, it)| *it);
        }
        Kind::Let { name, value, body } => {
            let of_value = descend(|| is_untyped_among(value, names));
            names.push((&name.value, of_value));
            let of_body = descend(|| is_untyped_among(body, names));
            names.pop();
            return of_body;
        }
        Kind::Cast(..) | Kind::Binary(BinaryOp::And | BinaryOp::Or, ..) => return false,
        Kind::Binary(op, ..) if op.compares() => return false,
        Kind::Call(name, _) if name.value == "index" => return false,
        Kind::Call(name, arguments) if name.value == "select" => arguments.iter().skip(1).collect(),
        Kind::If(_, then, otherwise) => vec![then, otherwise],
        Kind::Match(_, arms) => arms.iter().map(|arm| &arm.body).collect(),
        _ => expr.children(),
    };
    // A long sum leans to the left, so its right side gives the answer sooner.
    parts.into_iter().rev().all(|part| descend(|| is_untyped_among(part, names)))
}
