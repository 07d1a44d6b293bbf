//! Keeps one copy of each name, whichever thread meets it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem;
use std::sync::{Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_128;

use crate::model::{Contents, NameId};

#[derive(Default)]
pub struct Interner(Mutex<Table>);

#[derive(Default)]
struct Table {
    ids: HashMap<u128, NameId>,
    names: Vec<Box<str>>,
}

impl Interner {
    /// Returns an id for each name. Ids depend on threads' timing until `finish` renumbers them.
    pub fn ids<'a>(&self, names: impl Iterator<Item = &'a [u8]>) -> Vec<NameId> {
        // `from_utf8` is tried first because it is much faster on ASCII.
        let text =
            |name| str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::from);
        let hashed: Vec<_> =
            names.map(text).map(|name| (xxh3_128(name.as_bytes()), name)).collect();
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Table { ids, names } = &mut *table;
        let id_of = |(hash, name): (u128, Cow<str>)| {
            *ids.entry(hash).or_insert_with(|| {
                names.push(name.into());
                (names.len() - 1) as NameId
            })
        };
        hashed.into_iter().map(id_of).collect()
    }

    /// Numbers the names by their first use in `contents`.
    pub fn finish(self, contents: &mut [Contents]) -> Vec<Box<str>> {
        let mut unordered = self.0.into_inner().unwrap_or_else(PoisonError::into_inner).names;
        let mut new_ids = vec![None; unordered.len()];
        let mut names = Vec::with_capacity(unordered.len());
        for Contents { functions, data, .. } in contents {
            let of_functions = functions.iter_mut().map(|function| &mut function.name);
            for id in of_functions.chain(data.iter_mut().map(|datum| &mut datum.name)) {
                let old = *id as usize;
                *id = *new_ids[old].get_or_insert_with(|| {
                    names.push(mem::take(&mut unordered[old]));
                    (names.len() - 1) as NameId
                });
            }
        }
        names
    }
}
