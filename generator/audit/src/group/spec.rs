//! Adds up bytes in a spec's own words: by its kernels, or by its axes' values.

use std::collections::BTreeSet;
use std::rc::Rc;

use kernsmith_binary::model::Audit;

use super::{Rows, add};
use crate::estimate::{self, Owner};
use crate::manifest::{Instance, Origins};

pub fn kernels(audit: &Audit, origins: &Origins) -> Rows {
    rows(audit, origins, |instances| {
        let joined = |instance: &Rc<Instance>| {
            Vec::from_iter(instance.kernels().collect::<BTreeSet<_>>()).join(" + ")
        };
        let names = Vec::from_iter(instances.iter().map(joined).collect::<BTreeSet<_>>());
        if names.len() == 1 { names } else { vec![format!("(one of {})", names.join(", "))] }
    })
}

/// A kernel counts for a value only if every instance that it may belong to has that value.
pub fn axes(audit: &Audit, origins: &Origins) -> Rows {
    rows(audit, origins, |instances| {
        let each: Vec<BTreeSet<&str>> = instances.iter().map(|i| i.settings().collect()).collect();
        let rows = each.iter().flatten().map(|setting| {
            match each.iter().all(|settings| settings.contains(setting)) {
                true => (*setting).to_owned(),
                false => format!("{}=(not told apart)", setting.split('=').next().unwrap_or("")),
            }
        });
        let rows = Vec::from_iter(rows.collect::<BTreeSet<_>>());
        if rows.is_empty() { vec!["(no axes)".to_owned()] } else { rows }
    })
}

fn rows(audit: &Audit, origins: &Origins, names: impl Fn(&[Rc<Instance>]) -> Vec<String>) -> Rows {
    let mut rows = Rows::new();
    for (index, module) in audit.inventory.modules.iter().enumerate() {
        let Some(origin) = origins.0.get(&module.unit) else {
            add(&mut rows, "(not in a manifest)", estimate::whole(audit, index));
            continue;
        };
        estimate::split(audit, index, |owner, tally| match owner {
            Owner::Data(_) => add(&mut rows, estimate::DATA, tally),
            Owner::Rest(name) => add(&mut rows, name, tally),
            Owner::Function(function) => match origin.kernels.get(&function.name) {
                Some(instances) if !instances.is_empty() => {
                    names(instances).iter().for_each(|name| add(&mut rows, name, tally));
                }
                _ => add(&mut rows, "(of no instance)", tally),
            },
        });
    }
    rows
}
