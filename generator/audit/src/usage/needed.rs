//! Decides which modules of one binary the recorded runs needed.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::{Kind, Module, REGISTERED_SECTION};
use kernsmith_binary::model::{Inventory, Progress, Unit};
use kernsmith_binary::scan;
use kernsmith_recorder::identity;

use super::{Recording, Role};
use crate::driver_choice;
use crate::what_if::measure::is_relocatable;

struct Facts {
    digest: u64,
    /// This is `None` for a module without kernels.
    kernel_set: Option<u64>,
    has_launched_kernel: bool,
    /// The driver never loads these bytes, but something that is compiled or linked from them.
    is_source: bool,
}

/// Returns the needed modules of `units`, which are those of one binary.
pub(crate) fn needed_modules(
    inventory: &Inventory,
    units: Range<usize>,
    recording: &Recording,
    role: Role,
    progress: &dyn Progress,
) -> Result<Vec<usize>> {
    if role == Role::NotMapped {
        return Ok(Vec::new());
    }
    let candidates = |unit: &Unit| -> BTreeSet<usize> {
        recording.gpus.iter().flat_map(|sm| driver_choice::on_gpu(inventory, unit, *sm)).collect()
    };
    let candidates: Vec<usize> = inventory.units[units].iter().flat_map(candidates).collect();
    progress.start("Matching the recording", scan::raw_bytes(inventory, &candidates));
    let facts = scan::each(inventory, &candidates, progress, |module, raw| {
        facts(inventory, module, raw, recording)
    })?;

    // The driver changes some modules as it loads them: it compiles PTX, and finishes a family's
    // cubin. So a loaded module that the file does not store is known by its kernels' names.
    let stored: HashSet<u64> = facts.iter().map(|facts| facts.digest).collect();
    let (as_stored, changed): (Vec<(u64, u64)>, Vec<_>) =
        recording.modules.iter().partition(|(digest, _)| stored.contains(digest));
    let loaded: HashSet<u64> = as_stored.into_iter().map(|(digest, _)| digest).collect();
    let kernel_sets: HashSet<u64> = changed.into_iter().map(|(_, kernels)| kernels).collect();

    let is_needed = |(index, facts): &(usize, Facts)| {
        let module = &inventory.modules[*index];
        let is_registered = inventory.units[module.unit].section == REGISTERED_SECTION;
        let was_loaded = loaded.contains(&facts.digest)
            || facts.kernel_set.is_some_and(|kernels| kernel_sets.contains(&kernels))
            || facts.is_source && facts.has_launched_kernel && is_registered;
        // The runtime loads modules that hold only variables without a word, and cuBLAS needs them.
        let is_unseen = match is_registered {
            true => facts.kernel_set.is_none() || facts.is_source && module.kind != Kind::Ptx,
            // What a library hands to a compiler or a linker leaves no trace of where it came from.
            false => role == Role::Loader && (facts.kernel_set.is_none() || facts.is_source),
        };
        was_loaded || is_unseen
    };
    Ok(candidates.into_iter().zip(facts).filter(is_needed).map(|(index, _)| index).collect())
}

fn facts(
    inventory: &Inventory,
    module: &Module,
    raw: &[u8],
    recording: &Recording,
) -> Result<Facts> {
    let layout = scan::layout_of(inventory, module, raw)?;
    let kernels = || layout.functions.iter().filter(|it| it.is_kernel).map(|it| it.name);
    let was_launched = |name| recording.launched.contains(&*String::from_utf8_lossy(name));
    Ok(Facts {
        digest: identity::digest(identity::unpadded(raw)),
        kernel_set: kernels().next().map(|_| identity::kernel_set(kernels())),
        has_launched_kernel: kernels().any(was_launched),
        is_source: module.kind != Kind::Cubin || is_relocatable(raw),
    })
}
