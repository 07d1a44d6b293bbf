//! Finds code and data with the same bytes in the cubins of one architecture.

use std::cmp::Reverse;

use kernsmith_binary::fatbin::{Arch, Kind};
use kernsmith_binary::model::Audit;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::names::Names;
use crate::report::Duplicate;

/// Each duplicate is named after its first copy.
pub(super) fn find(audit: &Audit, names: &Names) -> Vec<Duplicate> {
    let mut groups = FxHashMap::default();
    for (module, contents) in audit.inventory.modules.iter().zip(&audit.contents) {
        if module.kind != Kind::Cubin {
            continue;
        }
        let code = contents.functions.iter().map(|f| ("code", f.digest, f.code_bytes, f.name));
        let data = contents.data.iter().map(|d| ("data", d.digest, d.raw_bytes, d.name));
        for (kind, digest, bytes, name) in code.chain(data).filter(|item| item.2 > 0) {
            groups.entry((module.arch, kind, digest)).or_insert((0, bytes, name)).0 += 1;
        }
    }
    let mut groups: Vec<_> = groups.into_iter().filter(|(_, group)| group.0 > 1).collect();
    let redundant_bytes = |copies: usize, bytes: u64| (copies as u64 - 1) * bytes;
    groups.sort_unstable_by_key(|(key, group)| (Reverse(redundant_bytes(group.0, group.1)), *key));
    let duplicate = |((arch, kind, _), (copies, each_bytes, name))| Duplicate {
        name: names.short(name).into(),
        kind,
        arch: Arch::to_string(&arch),
        copies,
        each_bytes,
        raw_bytes: redundant_bytes(copies, each_bytes),
    };
    groups.into_par_iter().map(duplicate).collect()
}
