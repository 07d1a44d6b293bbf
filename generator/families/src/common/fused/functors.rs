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
            let mut name = format!("{kernel}_{}", dtypes_in_name(formula));
            if self.taken.contains(&name) {
                name = names::tagged(&name, names::hash([body.as_str()]));
            }
            names::unused(name, &mut self.taken)
        });
        name.clone()
    }
}

/// Gives `f16` for a functor of one dtype, and such as `f16_f32_to_e4m3` for a mixed one.
fn dtypes_in_name(formula: &Formula) -> String {
    if !formula.is_mixed() {
        return formula.dtype.to_string();
    }
    let [inputs, outputs] = [&formula.inputs, &formula.outputs].map(|dtypes| {
        let mut names: Vec<&str> = dtypes.iter().map(|dtype| dtype.name()).collect();
        names.dedup();
        names.join("_")
    });
    format!("{inputs}_to_{outputs}")
}
