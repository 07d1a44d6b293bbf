//! Finds the copies that a change to the sources could remove.
//!
//! Only what is linked together can share a copy, so `libk.a` beside `libk.so` repeats nothing.

use std::collections::BTreeMap;

use kernsmith_binary::fatbin::{Arch, Kind};
use kernsmith_binary::model::{Audit, Datum, Function, Inventory};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cut::Removal;
use super::host;

/// What to remove, by the index of the module. Modules that are absent stay as they are.
pub(crate) type Removals = BTreeMap<usize, Removal>;

/// A number for each module. Modules with the same number could share one copy of their code.
pub(crate) struct Scopes(Vec<u32>);

impl Scopes {
    pub fn new(inventory: &Inventory) -> Scopes {
        let products: Vec<&str> = (inventory.binaries.iter())
            .map(|binary| match &binary.member {
                Some(member) => {
                    let stem =
                        binary.name.strip_suffix(&format!("{member})")).unwrap_or(&binary.name);
                    stem.rsplit_once('(').map_or(stem, |(archive, _)| archive)
                }
                // Loose objects are assumed to be linked into one product later.
                None if host::is_object(&binary.data) => "",
                None => &binary.name,
            })
            .collect();
        let mut numbers = FxHashMap::<(&str, &str, Kind, Arch), u32>::default();
        let scopes = inventory.modules.iter().map(|module| {
            let unit = &inventory.units[module.unit];
            let next = numbers.len() as u32;
            let key = (products[unit.binary], &*unit.section, module.kind, module.arch);
            *numbers.entry(key).or_insert(next)
        });
        Scopes(scopes.collect())
    }

    /// Lists each later copy of a function's code: under a name seen before, and under a new one.
    pub fn redundant_functions<'a>(&self, audit: &'a Audit) -> [Vec<(usize, &'a Function)>; 2] {
        let mut first_names = FxHashMap::default();
        let mut later_names = FxHashSet::default();
        let (mut same_name, mut new_name) = (Vec::new(), Vec::new());
        for (module, contents) in audit.contents.iter().enumerate() {
            for function in contents.functions.iter().filter(|function| function.code_bytes > 0) {
                let code = (self.0[module], function.digest);
                match first_names.get(&code) {
                    None => drop(first_names.insert(code, function.name)),
                    Some(first)
                        if *first != function.name && later_names.insert((code, function.name)) =>
                    {
                        new_name.push((module, function));
                    }
                    Some(_) => same_name.push((module, function)),
                }
            }
        }
        [same_name, new_name]
    }

    /// Lists every copy of a variable's bytes but the first.
    pub fn redundant_data<'a>(&self, audit: &'a Audit) -> Vec<(usize, &'a Datum)> {
        let mut seen = FxHashSet::default();
        let all =
            audit.contents.iter().enumerate().flat_map(|(module, contents)| {
                contents.data.iter().map(move |datum| (module, datum))
            });
        all.filter(|(module, datum)| !seen.insert((self.0[*module], datum.digest))).collect()
    }
}

pub(crate) fn add_functions<'a>(
    removals: &mut Removals,
    functions: impl IntoIterator<Item = (usize, &'a Function)>,
) {
    for (module, function) in functions {
        removals.entry(module).or_default().functions.push(function.name);
    }
}
