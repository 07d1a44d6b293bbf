//! Says which modules of a container the driver, or a linker, would take for a GPU.

use kernsmith_binary::fatbin::{Arch, Kind, Module, RELOCATABLE_SECTION};
use kernsmith_binary::model::{Inventory, Unit};

/// Returns the indices of the unit's modules that serve a GPU of compute capability `sm`.
///
/// The driver takes the cubin with the highest minor version that runs, and prefers `sm_90a` to
/// `sm_90`. Only without any does it compile PTX, of which it takes the newest that runs.
pub(crate) fn on_gpu(inventory: &Inventory, unit: &Unit, sm: u16) -> Vec<usize> {
    // A linker is told its target, which may be `sm_90` as well as `sm_90a`.
    let is_for_linker = is_linker_input(inventory, unit);
    let best = |kind: Kind, fits: &dyn Fn(Arch) -> bool| -> Vec<usize> {
        let rank = |index: &usize| {
            let Module { arch, kind: own, .. } = inventory.modules[*index];
            (own == kind && fits(arch))
                .then_some((arch.sm, arch.suffix == Some('a') && !is_for_linker))
        };
        let highest = unit.modules.clone().filter_map(|index| rank(&index)).max();
        unit.modules.clone().filter(|index| highest.is_some() && rank(index) == highest).collect()
    };
    let mut chosen = best(Kind::Cubin, &|arch| runs_on(arch, false, sm));
    if chosen.is_empty() {
        chosen = best(Kind::Ptx, &|arch| runs_on(arch, true, sm));
        // NVIDIA promises nothing for a desktop's cubin on a Jetson, but the driver may take one.
        let is_earlier = |arch: Arch| arch.sm / 10 == u32::from(sm / 10) && arch.sm <= sm.into();
        chosen.extend(best(Kind::Cubin, &|arch| arch.suffix.is_none() && is_earlier(arch)));
    }
    chosen.extend(best(Kind::Lto, &|arch| runs_on(arch, true, sm)));
    chosen
}

fn runs_on(arch: Arch, ptx: bool, gpu: u16) -> bool {
    let target = |sm| kernsmith_spec::arch::Arch { sm, suffix: arch.suffix, ptx };
    u16::try_from(arch.sm).is_ok_and(|sm| target(sm).runs_on(gpu))
}

fn is_linker_input(inventory: &Inventory, unit: &Unit) -> bool {
    let modules = &inventory.modules[unit.modules.clone()];
    unit.section == RELOCATABLE_SECTION || modules.iter().any(|module| module.kind == Kind::Lto)
}
