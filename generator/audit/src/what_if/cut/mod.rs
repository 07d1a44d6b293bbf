//! Rewrites a module as the compiler would have written it without some of its contents.
//!
//! The result is only for measuring: references to symbols are not renumbered, so it cannot run.

mod cubin;
mod ptx;
mod ranges;

use std::collections::HashSet;

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::model::{Audit, Datum, NameId};

#[derive(Clone, Debug, Default)]
pub(crate) struct Removal {
    pub functions: Vec<NameId>,
    pub data: Vec<Datum>,
    /// If this is set, line tables and other debug information are removed too.
    pub debug: bool,
}

type Symbols<'a> = HashSet<&'a [u8]>;

impl Removal {
    /// Returns the module without these contents, or `None` if `raw` is malformed.
    pub fn apply(&self, audit: &Audit, kind: Kind, raw: &[u8]) -> Option<Vec<u8>> {
        let name = |id: NameId| audit.names[id as usize].as_bytes();
        let functions: Symbols = self.functions.iter().map(|id| name(*id)).collect();
        let data: Symbols = self.data.iter().map(|datum| name(datum.name)).collect();
        let without = if kind == Kind::Ptx { ptx::without } else { cubin::without };
        without(raw, self, &functions, &data)
    }
}
