//! Finds the values that the spec gives an axis, before `where`, `archs` and trimming remove any.

use std::collections::HashSet;

use kernsmith_spec::diagnostic::Spanned;
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Expr, Kind, Scope, Value};
use kernsmith_spec::{Axis, AxisValues, Kernel};

use super::{Rows, Vocabulary};

impl Rows<'_> {
    /// Returns the axis's distinct values, including those of branches that no row took.
    pub fn declared(&self, kernel: &Kernel, axis: &str) -> Vec<Spanned<Value>> {
        let mut seen = HashSet::new();
        let mut values = Vec::new();
        let mut note = |own: &Spanned<Value>| {
            if !seen.contains(&own.value) {
                seen.insert(own.value.clone());
                values.push(own.clone());
            }
        };
        self.all().filter_map(|row| row.get(axis)).for_each(&mut note);
        for written in definitions(kernel, axis) {
            match &written.values {
                AxisValues::Listed(items) => items.iter().for_each(&mut note),
                AxisValues::Computed(expr) => {
                    constants(expr, &self.vocabulary).iter().for_each(&mut note)
                }
            }
        }
        values
    }

    /// Returns whether the axis is a list, a range or a lone word, rather than one derived value.
    pub fn is_list(&self, kernel: &Kernel, axis: &str) -> bool {
        let is_axis =
            |expr: &Expr| matches!(&expr.kind, Kind::Name(it) if self.vocabulary.is_axis(it));
        let is_several = |leaf: &Expr, scope: &dyn Scope| {
            matches!(eval_checked(leaf, scope), Ok(Value::List(_) | Value::Range(_)))
        };
        let gives_several = |leaf: &Expr| match &leaf.kind {
            Kind::List(_) | Kind::Range { .. } => true,
            Kind::Field(base, field) if is_axis(base) => {
                field.value != "name"
                    && self.all().any(|row| is_several(leaf, &self.vocabulary.of(row)))
            }
            _ => is_several(leaf, &self.vocabulary.without_row()),
        };
        let is_list = |expr| self.is_word(expr) || leaves(expr).into_iter().any(gives_several);
        definitions(kernel, axis).any(|written| written.expr().is_none_or(is_list))
    }

    /// Returns whether the axis's values are listed, so that no `--set` or `--arch` can add one.
    pub fn is_closed(&self, kernel: &Kernel, axis: &str) -> bool {
        definitions(kernel, axis).filter_map(Axis::expr).all(|expr| self.is_word(expr))
    }

    fn is_word(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, Kind::Name(name) if name != "arch"
            && !self.vocabulary.is_axis(name)
            && self.vocabulary.binding(name).is_none())
    }
}

fn definitions<'a>(kernel: &'a Kernel, axis: &'a str) -> impl Iterator<Item = &'a Axis> {
    kernel.axes().filter(move |written| written.name.value == axis)
}

/// Returns the branches of an expression that can be its result.
pub(super) fn leaves(expr: &Expr) -> Vec<&Expr> {
    let (mut pending, mut leaves) = (vec![expr], Vec::new());
    while let Some(next) = pending.pop() {
        match &next.kind {
            Kind::If(_, then, otherwise) => pending.extend([&**otherwise, &**then]),
            Kind::Match(_, arms) => pending.extend(arms.iter().rev().map(|arm| &arm.body)),
            Kind::Let { body, .. } => pending.push(body),
            _ => leaves.push(next),
        }
    }
    leaves
}

/// Evaluates the branches that need no row. A range's start stands for the whole range.
fn constants(expr: &Expr, vocabulary: &Vocabulary) -> Vec<Spanned<Value>> {
    let mut constants = Vec::new();
    for leaf in leaves(expr) {
        let values = match eval_checked(leaf, &vocabulary.without_row()) {
            Ok(Value::List(items)) => items.to_vec(),
            Ok(Value::Range(range)) => range.take(1).map(Value::Int).collect(),
            other => other.into_iter().collect(),
        };
        constants.extend(values.into_iter().map(|value| Spanned { value, span: leaf.span }));
    }
    constants
}
