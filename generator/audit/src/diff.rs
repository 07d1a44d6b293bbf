//! Compares two builds, for `--diff`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kernsmith_binary::model::{Audit, NameId, Part};
use rayon::prelude::*;

use crate::estimate::Tally;
use crate::group::{self, Functions, Rows};
use crate::names::Names;
use crate::report::{Change, Diff, Share};
use crate::summary::sizes;

pub fn diff(old: &Audit, new: &Audit) -> Diff {
    let (before, after) = (Build::new(old), Build::new(new));
    let templates = |build: &Build| build.functions.templates(&build.names);
    let mut kernels = kernels(&before, &after);
    let others = |build: &Build| build.functions.others(&build.names);
    kernels.extend(changes(&others(&before), &others(&after)));
    Diff {
        before: sizes(&old.inventory),
        after: sizes(&new.inventory),
        unread: old.inventory.unread.clone(),
        parts: sorted(changes(&parts(old), &parts(new))),
        archs: sorted(changes(&group::archs(old), &group::archs(new))),
        templates: sorted(changes(&templates(&before), &templates(&after))),
        kernels: sorted(kernels),
    }
}

struct Build<'a> {
    names: Names<'a>,
    functions: Functions,
}

impl<'a> Build<'a> {
    fn new(audit: &'a Audit) -> Self {
        Build { names: Names::new(audit), functions: Functions::of(audit, 0..audit.contents.len()) }
    }

    /// Adds up kernels by `Names::identity`, which holds across builds, with one symbol for each.
    fn kernels(&self) -> BTreeMap<u128, (&'a str, Tally)> {
        let named = self.functions.named.par_iter();
        let identified: Vec<_> = named.map(|(&id, t)| (self.names.identity(id), id, *t)).collect();
        let mut kernels = BTreeMap::new();
        for (identity, id, tally) in identified {
            kernels.entry(identity).or_insert((self.names.symbol(id), Tally::default())).1 += tally;
        }
        kernels
    }
}

fn parts(audit: &Audit) -> Rows {
    let row = |Part { name, bytes, .. }: &Part| (name.clone(), Tally::uncompressed(*bytes));
    audit.inventory.breakdown.iter().map(row).collect()
}

fn kernels(before: &Build, after: &Build) -> Vec<Change> {
    let (before, after) = (before.kernels(), after.kernels());
    let removed = before.iter().filter(|(identity, _)| !after.contains_key(identity));
    let changed = after.iter().chain(removed).filter_map(|(identity, (symbol, _))| {
        let [before, after] = [&before, &after].map(|all| all.get(identity).map(|each| &each.1));
        Some((Box::from(*symbol), change("", before, after)?))
    });
    let (symbols, changes): (Vec<Box<str>>, Vec<Change>) = changed.unzip();
    let ids: Vec<NameId> = (0..).take(symbols.len()).collect();
    let names = Names::of_symbols(&symbols).distinct(&ids);
    changes.into_iter().zip(names).map(|(change, name)| Change { name, ..change }).collect()
}

fn changes(before: &Rows, after: &Rows) -> Vec<Change> {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    names.into_iter().filter_map(|name| change(name, before.get(name), after.get(name))).collect()
}

/// Returns `None` if nothing changed. A change in an estimated size alone does not count, as an
/// estimate moves with the rest of its module.
fn change(name: &str, before: Option<&Tally>, after: Option<&Tally>) -> Option<Change> {
    let stored_is_estimate = before.iter().chain(&after).any(|tally| tally.stored_is_estimate);
    let known = |tally: &Tally| {
        (tally.kernels, tally.raw_bytes, (!stored_is_estimate).then_some(tally.stored_bytes))
    };
    let share = |&Tally { kernels, stored_bytes, raw_bytes, .. }: &Tally| Share {
        kernels,
        stored_bytes,
        raw_bytes,
    };
    (before.map(known) != after.map(known)).then(|| Change {
        name: name.to_owned(),
        before: before.map(share),
        after: after.map(share),
        stored_is_estimate,
    })
}

fn sorted(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by_cached_key(|change| {
        let (before, after) = (change.before.unwrap_or_default(), change.after.unwrap_or_default());
        let stored = before.stored_bytes.abs_diff(after.stored_bytes);
        (Reverse((stored, before.raw_bytes.abs_diff(after.raw_bytes))), change.name.clone())
    });
    changes
}
