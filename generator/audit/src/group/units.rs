//! Makes a row for each translation unit, under the best name that can be found for it.

use std::collections::HashMap;

use kernsmith_binary::model::{Audit, Unit};

use super::{Functions, file_name, group};
use crate::estimate::{self, Tally};
use crate::manifest;
use crate::names::Names;
use crate::report::Group;

pub fn groups(audit: &Audit, names: &Names) -> Vec<Group> {
    let inventory = &audit.inventory;
    let file = |unit: &Unit| file_name(&inventory.binaries[unit.binary]);
    let has_one_file = inventory.units.windows(2).all(|pair| file(&pair[0]) == file(&pair[1]));
    // Units have other names to fall back on, so a manifest that cannot be used is no error.
    let (origins, _) = manifest::origins(audit, names);
    let label = |(index, unit)| match origins.0.get(&index) {
        Some(origin) => Some(origin.name.clone()),
        None => own_name(audit, unit),
    };
    let labels: Vec<Option<String>> = inventory.units.iter().enumerate().map(label).collect();
    let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
    for (unit, label) in inventory.units.iter().zip(&labels) {
        *counts.entry((file(unit), label.as_deref().unwrap_or_default())).or_default() += 1;
    }
    let groups = inventory.units.iter().zip(&labels).map(|(unit, label)| {
        let name = match label {
            Some(label) if counts[&(file(unit), label.as_str())] == 1 => label.clone(),
            Some(label) => format!("{label} at {:#x}", unit.offset),
            None => format!("{} at {:#x}", largest_template(audit, names, unit), unit.offset),
        };
        let mut tally = Tally::default();
        unit.modules.clone().for_each(|module| tally += estimate::whole(audit, module));
        group(if has_one_file { name } else { format!("{}: {name}", file(unit)) }, tally)
    });
    groups.collect()
}

fn own_name(audit: &Audit, unit: &Unit) -> Option<String> {
    let source = unit.modules.clone().find_map(|module| {
        audit.inventory.modules[module].source.as_ref().or(audit.contents[module].source.as_ref())
    });
    source.or(audit.inventory.binaries[unit.binary].member.as_ref()).cloned()
}

fn largest_template(audit: &Audit, names: &Names, unit: &Unit) -> String {
    let functions =
        Functions { rest: HashMap::new(), ..Functions::of(audit, unit.modules.clone()) };
    let templates = functions.templates(names).into_iter();
    let largest = templates.map(|(name, tally)| (tally.raw_bytes, name)).max();
    largest.map_or_else(|| "(no kernels)".to_owned(), |(_, name)| name)
}
