//! Decides what becomes of each module under the `--what-if` changes.

use std::collections::{BTreeMap, BTreeSet};

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::model::{Audit, Datum, Function, Inventory, NameId};
use rayon::prelude::*;
use wildmatch::WildMatch;

use super::copies::{Removals, Scopes, add_functions};
use super::edit::{Action, Copies, Mode, Target};
use crate::names::Names;
use crate::wording::{count, some_of};

#[derive(Default)]
pub(super) struct Scenario {
    /// The flags are in the order of `Inventory::modules`.
    pub is_dropped: Vec<bool>,
    pub removals: Removals,
    pub mode: Option<Mode>,
    pub notes: Vec<String>,
}

impl Scenario {
    /// An error has a message for every action that has nothing to act on.
    pub fn new(audit: &Audit, names: &Names, actions: &[&Action]) -> Result<Scenario, Vec<String>> {
        let inventory = &audit.inventory;
        let keeps = actions.iter().any(|action| matches!(action, Action::Keep(_)));
        let mut is_kept = vec![!keeps; inventory.modules.len()];
        let mut scenario =
            Scenario { is_dropped: vec![false; is_kept.len()], ..Scenario::default() };
        let mut errors = Vec::new();
        for action in actions {
            let outcome = match action {
                Action::Drop(target) => mark(inventory, *target, &mut scenario.is_dropped),
                Action::Keep(target) => mark(inventory, *target, &mut is_kept),
                Action::Slim(_) => unreachable!("`slimmed` predicts these"),
                Action::Compress(mode) => scenario.compress(inventory, *mode),
                Action::Remove(glob) => scenario.remove(audit, names, action, glob),
                Action::Dedupe(copies) => scenario.dedupe(audit, names, action, copies),
            };
            errors.extend(outcome.err().map(|complaint| format!("`{action}` {complaint}")));
        }
        for (is_dropped, is_kept) in scenario.is_dropped.iter_mut().zip(is_kept) {
            *is_dropped |= !is_kept;
        }
        if errors.is_empty() { Ok(scenario) } else { Err(errors) }
    }

    fn compress(&mut self, inventory: &Inventory, mode: Mode) -> Result<(), String> {
        if let Some(other) = self.mode.replace(mode).filter(|other| *other != mode) {
            return Err(format!("contradicts `{}`; give one mode", Action::Compress(other)));
        }
        if !(0..inventory.modules.len()).any(|module| can_compress(inventory, module)) {
            return Err("matches nothing: there is no cubin or PTX in a fat binary".into());
        }
        Ok(())
    }

    fn remove(
        &mut self,
        audit: &Audit,
        names: &Names,
        action: &Action,
        glob: &str,
    ) -> Result<(), String> {
        let pattern = WildMatch::new(&glob.replace(", ", ","));
        let ids = (0..audit.names.len() as NameId).into_par_iter();
        let is_named: Vec<bool> = ids.map(|id| is_named(audit, names, &pattern, id)).collect();
        let (mut functions, mut data) = (Vec::new(), Vec::new());
        for (module, contents) in audit.contents.iter().enumerate() {
            let named = contents.functions.iter().filter(|f| is_named[f.name as usize]);
            functions.extend(named.map(|function| (module, function)));
            let named = contents.data.iter().filter(|datum| is_named[datum.name as usize]);
            data.extend(named.map(|datum| (module, datum)));
        }
        self.take(names, action, functions, data).ok_or_else(|| alternatives(audit, names, glob))
    }

    fn dedupe(
        &mut self,
        audit: &Audit,
        names: &Names,
        action: &Action,
        copies: &Copies,
    ) -> Result<(), String> {
        let scopes = Scopes::new(&audit.inventory);
        let (functions, data, repeated) = if let Copies::Data(glob) = copies {
            let pattern = WildMatch::new(&glob.replace(", ", ","));
            let mut data = scopes.redundant_data(audit);
            let repeated: BTreeSet<_> = data.iter().map(|(_, d)| names.short(d.name)).collect();
            data.retain(|(_, datum)| is_named(audit, names, &pattern, datum.name));
            (Vec::new(), data, repeated)
        } else {
            let [same_name, new_name] = scopes.redundant_functions(audit);
            let functions = if *copies == Copies::Kernels { same_name } else { new_name };
            (functions, Vec::new(), BTreeSet::new())
        };
        self.take(names, action, functions, data).ok_or_else(|| match repeated.len() {
            0 => "matches nothing: there are no such copies within one library".into(),
            _ => format!("matches nothing; the repeated data is {}", some_of(repeated)),
        })
    }

    fn take(
        &mut self,
        names: &Names,
        action: &Action,
        functions: Vec<(usize, &Function)>,
        data: Vec<(usize, &Datum)>,
    ) -> Option<()> {
        let ids = functions.iter().map(|(_, f)| f.name).chain(data.iter().map(|(_, d)| d.name));
        let templates: BTreeSet<&str> = ids.map(|id| names.template(id)).collect();
        templates.first()?;
        let counts = [(functions.len(), "function"), (data.len(), "variable")];
        let counts: Vec<_> = counts.iter().filter(|c| c.0 > 0).map(|c| count(c.0, c.1)).collect();
        self.notes.push(format!(
            "{action} takes out {}, counting each unit and architecture: {}.",
            counts.join(" and "),
            some_of(templates),
        ));
        add_functions(&mut self.removals, functions);
        for (module, datum) in data {
            self.removals.entry(module).or_default().data.push(*datum);
        }
        Some(())
    }
}

/// Only a fat binary has compression modes, and what is inside LTO is not public.
pub(crate) fn can_compress(inventory: &Inventory, module: usize) -> bool {
    let module = &inventory.modules[module];
    inventory.units[module.unit].is_container && matches!(module.kind, Kind::Cubin | Kind::Ptx)
}

pub(crate) fn is_target(inventory: &Inventory, target: Target, module: usize) -> bool {
    let module = &inventory.modules[module];
    match target {
        Target::Every(kind) => module.kind == kind,
        Target::One(kind, arch) => (module.kind, module.arch) == (kind, arch),
        Target::OldPtx => {
            let unit = || inventory.modules[inventory.units[module.unit].modules.clone()].iter();
            // PTX with a suffix does not carry over to later GPUs.
            let newer = || unit().filter(|m| m.arch.suffix.is_none() && m.arch.sm > module.arch.sm);
            module.kind == Kind::Ptx
                && newer().any(|other| other.kind == Kind::Ptx)
                && unit().any(|other| (other.kind, other.arch) == (Kind::Cubin, module.arch))
        }
    }
}

/// Lists the modules' architectures, as `--what-if` spells them.
pub(crate) fn targets(inventory: &Inventory, modules: impl Iterator<Item = usize>) -> String {
    let modules = modules.map(|module| &inventory.modules[module]);
    let targets: BTreeSet<_> = modules.map(|module| (module.kind, module.arch)).collect();
    let words = targets.into_iter().map(|(kind, arch)| Target::One(kind, arch).to_string());
    words.collect::<Vec<_>>().join(", ")
}

fn mark(inventory: &Inventory, target: Target, marks: &mut [bool]) -> Result<(), String> {
    let all = || 0..inventory.modules.len();
    let matches: Vec<_> = all().filter(|module| is_target(inventory, target, *module)).collect();
    if matches.is_empty() {
        return Err(format!("matches nothing; there is {}", targets(inventory, all())));
    }
    matches.into_iter().for_each(|module| marks[module] = true);
    Ok(())
}

fn is_named(audit: &Audit, names: &Names, pattern: &WildMatch, id: NameId) -> bool {
    let matches = |name: &str| pattern.matches(&name.replace(", ", ","));
    let unqualified = |name: &str| {
        let namespaces = &name[..name.find(['<', '(']).unwrap_or(name.len())];
        let mut starts = [0].into_iter().chain(namespaces.match_indices("::").map(|m| m.0 + 2));
        starts.any(|start| matches(&name[start..]))
    };
    pattern.matches(&audit.names[id as usize])
        || unqualified(names.template(id))
        || unqualified(names.short(id))
        || matches(&names.full(id))
}

fn alternatives(audit: &Audit, names: &Names, glob: &str) -> String {
    let mut bytes = BTreeMap::<&str, u64>::new();
    for contents in &audit.contents {
        let functions = contents.functions.iter().map(|f| (f.name, f.raw_bytes));
        for (id, raw_bytes) in functions.chain(contents.data.iter().map(|d| (d.name, d.raw_bytes)))
        {
            *bytes.entry(names.template(id)).or_default() += raw_bytes;
        }
    }
    let mut largest: Vec<_> = bytes.into_iter().collect();
    largest.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    let largest = largest.into_iter().map(|(name, _)| name);
    let stem = glob.split('<').next().unwrap_or(glob).trim_matches('*').to_lowercase();
    let near: Vec<_> = largest.clone().filter(|name| name.to_lowercase().contains(&stem)).collect();
    match (largest.len(), near.len()) {
        (0, _) => "matches nothing: no kernel or variable can be seen".into(),
        (_, 0) => format!("matches nothing; the largest are {}", some_of(largest)),
        _ => format!("matches no whole name (`*` is any text); close are {}", some_of(near)),
    }
}
