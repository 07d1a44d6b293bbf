//! Caches a result that depends on only a few of a row's axes.

use std::collections::hash_map::{Entry, HashMap};

use kernsmith_spec::expr::runtime::Variable;
use kernsmith_spec::expr::{Expr, Value};

use super::Result;
use crate::rows::{Row, Rows};

pub(super) struct PerRow<'a, T> {
    /// The expressions read these axes, whose values are the cache's key.
    pub axes: Vec<&'a str>,
    known: HashMap<Vec<Option<Value>>, T>,
}

impl<'a, T: Clone> PerRow<'a, T> {
    /// Finds the axes that `exprs` read. A variable shadows an axis, except in `cpp("…")`.
    pub fn new(rows: &Rows, exprs: impl Iterator<Item = &'a Expr>, variables: &[Variable]) -> Self {
        let mut axes = Vec::new();
        for expr in exprs {
            let is_hidden = |name: &str| {
                !expr.has_cpp() && variables.iter().any(|variable| variable.name == name)
            };
            let names = expr.free_names().into_iter().map(|name| name.value);
            axes.extend(names.filter(|name| rows.vocabulary.is_axis(name) && !is_hidden(name)));
        }
        axes.sort_unstable();
        axes.dedup();
        PerRow { axes, known: HashMap::new() }
    }

    pub fn get(&mut self, row: &Row, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        let values = self.axes.iter().map(|axis| row.get(axis).map(|own| own.value.clone()));
        Ok(match self.known.entry(values.collect()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(compute()?).clone(),
        })
    }
}
