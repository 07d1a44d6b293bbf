//! Names the C++ functors of a library's expressions.

use std::collections::{HashMap, HashSet};

use kernsmith_plan::names;

use super::functor;
use crate::common::formula::Formula;

/// Holds the fused functors of a library. Equal bodies get one name, and so one instance.
#[derive(Default)]
pub struct Functors {
    names_by_body: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Functors {
    /// Returns the functor's name within `ks::fused`, and its definition.
    pub fn define(&mut self, formula: &Formula, kernel: &str) -> (String, String) {
        let name = self.name(formula, kernel);
        let functor = functor(formula, &name);
        let definition =
            format!("namespace ks::fused {{\n{}\n}}  // namespace ks::fused", functor.trim_end());
        (name, definition)
    }

    fn name(&mut self, formula: &Formula, kernel: &str) -> String {
        let name = self.names_by_body.entry(functor(formula, "")).or_insert_with_key(|body| {
            let mut name = format!("{kernel}_{}", formula.input);
            if self.taken.contains(&name) {
                name = names::tagged(&name, names::hash([body.as_str()]));
            }
            names::unused(name, &mut self.taken)
        });
        name.clone()
    }
}
