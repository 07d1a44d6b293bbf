//! Turns a map's entries, as written, into entries with distinct keys.

use std::collections::hash_map::{Entry as Slot, HashMap};
use std::rc::Rc;

use super::{Entry, Kind, Node};
use crate::diagnostic::{Diagnostic, Diagnostics};

/// Refuses repeated keys and applies `<<`. An overriding key keeps the merged key's place,
/// because an axis may depend on those before it.
pub fn merged(written: Vec<Entry>, diagnostics: &mut Diagnostics) -> Rc<[Entry]> {
    let mut entries: Vec<Entry> = Vec::with_capacity(written.len());
    // Each key has its index, and whether this map wrote it rather than inherited it.
    let mut places: HashMap<Rc<str>, (usize, bool)> = HashMap::with_capacity(written.len());
    for entry in written {
        if &*entry.key == "<<" {
            for inherited in inherited(&entry.value, diagnostics) {
                places.entry(inherited.key.clone()).or_insert_with(|| {
                    entries.push(inherited.clone());
                    (entries.len() - 1, false)
                });
            }
            continue;
        }
        match places.entry(entry.key.clone()) {
            Slot::Vacant(slot) => {
                slot.insert((entries.len(), true));
                entries.push(entry);
            }
            Slot::Occupied(mut slot) => match slot.get_mut() {
                (_, true) if diagnostics.is_full() => break,
                (_, true) => diagnostics.push(Diagnostic::error(
                    entry.key_span,
                    format!("the key `{}` appears twice in this map", entry.key),
                    "remove or rename one, or join their values",
                )),
                (index, own) => (entries[*index], *own) = (entry, true),
            },
        }
    }
    entries.into()
}

fn inherited<'n>(merge: &'n Node, diagnostics: &mut Diagnostics) -> Vec<&'n Entry> {
    let mut entries = Vec::new();
    for item in merge.items() {
        match &item.kind {
            Kind::Map(map) => entries.extend(map.iter()),
            Kind::Invalid => {}
            _ => {
                let remedy = "give it a map's alias, as in `<<: *base`";
                diagnostics.push(Diagnostic::error(item.span, "`<<` merges only maps", remedy));
            }
        }
    }
    entries
}
