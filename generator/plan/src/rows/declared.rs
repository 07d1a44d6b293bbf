//! Finds the values that the spec gives an axis, before `where`, `archs` and trimming remove any.

use std::collections::HashSet;

use kernsmith_spec::diagnostic::Spanned;
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Expr, Kind, Value};
use kernsmith_spec::{Axis, AxisValues, Kernel};

use super::{Rows, Vocabulary};

impl Rows<'_> {
    /// Returns the axis's distinct values: those of its rows, and those of branches that no row
    /// took.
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
        let is_several = |value: &Value| matches!(value, Value::List(_) | Value::Range(_));
        let gives_several = |leaf: &Expr| match &leaf.kind {
            Kind::List(_) | Kind::Range { .. } => true,
            Kind::Field(base, field) if matches!(&base.kind, Kind::Name(name) if self.vocabulary.is_axis(name)) => {
                self.all().any(|row| {
                    field.value != "name"
                        && eval_checked(leaf, &self.vocabulary.of(row))
                            .is_ok_and(|value| is_several(&value))
                })
            }
            _ => eval_checked(leaf, &self.vocabulary.without_row())
                .is_ok_and(|value| is_several(&value)),
        };
        definitions(kernel, axis).any(|written| match &written.values {
            AxisValues::Listed(_) => true,
            AxisValues::Computed(expr) => {
                self.is_word(expr) || leaves(expr).into_iter().any(gives_several)
            }
        })
    }

    /// Returns whether every map lists the axis's values, so that no `--set` or architecture adds
    /// one.
    pub fn is_closed(&self, kernel: &Kernel, axis: &str) -> bool {
        definitions(kernel, axis).all(|written| match &written.values {
            AxisValues::Listed(_) => true,
            AxisValues::Computed(expr) => self.is_word(expr),
        })
    }

    fn is_word(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, Kind::Name(name) if name != "arch"
            && !self.vocabulary.is_axis(name)
            && self.vocabulary.binding(name).is_none())
    }
}

fn definitions<'a>(kernel: &'a Kernel, axis: &'a str) -> impl Iterator<Item = &'a Axis> {
    let axes = kernel.matrix.iter().flat_map(|product| &product.axes);
    axes.filter(move |written| written.name.value == axis)
}

/// Returns the branches of an expression that can be its result.
fn leaves(expr: &Expr) -> Vec<&Expr> {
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
