//! Divides a module's stored bytes among its functions and variables.

use kernsmith_binary::fatbin::{Compression, Kind, Module};
use kernsmith_binary::model::{Audit, Function, NameId};

use crate::report::Used;

/// Returns the share of a module's stored bytes that falls to `raw_bytes` of its contents.
///
/// It is exact for a whole module and within an uncompressed one. Otherwise it is pro rata, which
/// is more than removing those bytes would save: a module's parts compress against each other.
pub fn stored(audit: &Audit, module: usize, raw_bytes: u64) -> u64 {
    let module = &audit.inventory.modules[module];
    if raw_bytes == 0 {
        0
    } else if raw_bytes >= module.raw_bytes {
        module.stored_bytes()
    } else if is_exact(module) {
        raw_bytes
    } else {
        let scaled = u128::from(raw_bytes) * u128::from(module.payload_bytes);
        (scaled / u128::from(module.raw_bytes)) as u64
    }
}

fn is_exact(module: &Module) -> bool {
    module.compression == Compression::None
}

/// Tables show all variables together in a row of this name.
pub(crate) const DATA: &str = "(data)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub kernels: usize,
    pub stored_bytes: u64,
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    /// This much of the stored bytes was used or unused. Both are 0 without a recording.
    pub used: Used,
}

impl Tally {
    pub fn uncompressed(bytes: u64) -> Tally {
        Tally { stored_bytes: bytes, raw_bytes: bytes, ..Tally::default() }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.kernels += other.kernels;
        self.stored_bytes += other.stored_bytes;
        self.stored_is_estimate |= other.stored_is_estimate;
        self.raw_bytes += other.raw_bytes;
        self.used += other.used;
    }
}

pub(crate) fn whole(audit: &Audit, module: usize) -> Tally {
    let mut used = Used::default();
    if audit.has_usage {
        split(audit, module, |_, tally| used += tally.used);
    }
    let functions = &audit.contents[module].functions;
    let module = &audit.inventory.modules[module];
    Tally {
        kernels: functions.iter().filter(|function| function.is_kernel).count(),
        stored_bytes: module.stored_bytes(),
        stored_is_estimate: false,
        raw_bytes: module.raw_bytes,
        used,
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Owner<'a> {
    Function(&'a Function),
    Data(NameId),
    /// These bytes belong to no function or variable, and go in the row of this name.
    Rest(&'static str),
}

/// Calls `visit` for each part of the module. The parts add up exactly to the whole.
pub(crate) fn split<'a>(audit: &'a Audit, index: usize, mut visit: impl FnMut(Owner<'a>, Tally)) {
    let (module, contents) = (&audit.inventory.modules[index], &audit.contents[index]);
    let is_divided = !contents.functions.is_empty() || !contents.data.is_empty();
    let stored_is_estimate = is_divided && !is_exact(module);
    let (mut stored_left, mut raw_left) = (module.stored_bytes(), module.raw_bytes);
    let used = |bytes: u64, is_used: bool| match (audit.has_usage, is_used) {
        (false, _) => Used::default(),
        (true, true) => Used { used_bytes: bytes, unused_bytes: 0 },
        (true, false) => Used { used_bytes: 0, unused_bytes: bytes },
    };
    let mut take = |raw_bytes: u64, kernels: usize, is_used: bool| {
        let raw_bytes = raw_bytes.min(raw_left);
        let stored_bytes = stored(audit, index, raw_bytes).min(stored_left);
        stored_left -= stored_bytes;
        raw_left -= raw_bytes;
        Tally {
            kernels,
            stored_bytes,
            stored_is_estimate,
            raw_bytes,
            used: used(stored_bytes, is_used),
        }
    };
    for function in &contents.functions {
        visit(
            Owner::Function(function),
            take(function.raw_bytes, function.is_kernel.into(), function.is_used),
        );
    }
    for datum in &contents.data {
        visit(Owner::Data(datum.name), take(datum.raw_bytes, 0, contents.is_used));
    }
    let name = match module.kind {
        Kind::Cubin | Kind::Ptx => "(module overhead)",
        Kind::Lto => "(LTO)",
        Kind::Other => "(unknown kind of module)",
    };
    if stored_left > 0 || raw_left > 0 {
        let (stored_bytes, raw_bytes) = (stored_left, raw_left);
        let used = used(stored_bytes, contents.is_used);
        visit(
            Owner::Rest(name),
            Tally { kernels: 0, stored_bytes, stored_is_estimate, raw_bytes, used },
        );
    }
}
