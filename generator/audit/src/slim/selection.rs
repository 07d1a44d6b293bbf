//! Chooses the modules of one binary that stay.

use std::collections::{BTreeSet, HashSet};

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::model::{Inventory, Unit};

use super::Job;
use super::report::{FileReport, Unserved};
use crate::driver_choice;
use crate::usage::{self, Role};
use crate::what_if::edit::Target;
use crate::wording::count;

pub(super) struct Selection {
    /// The flags are in the order of the inventory's modules.
    pub is_kept: Vec<bool>,
    /// The recording shows that the file never gives the driver any code.
    pub is_idle: bool,
}

/// `inventory` has one binary. `can_change` tells whether its writer can replace a container.
pub(super) fn select(
    inventory: &Inventory,
    can_change: impl Fn(&Unit) -> bool,
    job: &Job,
    report: &mut FileReport,
) -> Result<Selection> {
    let mut gpus = &job.options.gpus;
    let (mut role, mut needed, mut recorded) = (Role::NotMapped, HashSet::new(), &BTreeSet::new());
    if let (Some(recording), [binary]) = (job.options.recording, &inventory.binaries[..]) {
        role = recording.role_of(binary, &usage::installed_path(job.input, &binary.name))?;
        let units = 0..inventory.units.len();
        let modules = usage::needed_modules(inventory, units, recording, role, job.progress)?;
        needed.extend(modules.into_iter().map(|index| inventory.modules[index].unit));
        if role != Role::NotMapped {
            recorded = &recording.gpus;
            gpus = if gpus.is_empty() { recorded } else { gpus };
        } else if binary.member.is_none() {
            report.note("No recorded process mapped it, so the recording does not apply.".into());
        }
    }

    let mut is_kept = vec![true; inventory.modules.len()];
    let (mut outside, mut unknown) = (Vec::new(), Vec::new());
    for (index, unit) in inventory.units.iter().enumerate().filter(|_| !gpus.is_empty()) {
        let modules = &inventory.modules[unit.modules.clone()];
        if !can_change(unit) {
            outside.extend(modules);
            continue;
        }
        if !is_understood(inventory, unit) {
            unknown.extend(modules);
            continue;
        }
        is_kept[unit.modules.clone()].fill(false);
        let mut is_served = modules.is_empty();
        for sm in gpus {
            let chosen = driver_choice::on_gpu(inventory, unit, *sm);
            is_served |= !chosen.is_empty();
            // A run says nothing of other GPUs, on which a library may pick other kernels.
            if needed.contains(&index) || !recorded.contains(sm) {
                chosen.into_iter().for_each(|module| is_kept[module] = true);
            }
        }
        if !is_served {
            let archs =
                modules.iter().map(|it| Target::One(it.kind, it.arch).to_string()).collect();
            let binary = inventory.binaries[unit.binary].name.clone();
            report.unserved_containers.push(Unserved { binary, offset: unit.offset, archs });
        }
    }
    let places = [
        (outside, "outside any container that can be rewritten"),
        (unknown, "in containers that have entries of an unknown kind"),
    ];
    for (modules, place) in places.iter().filter(|(modules, _)| !modules.is_empty()) {
        let bytes = modules.iter().map(|module| module.stored_bytes() as usize).sum();
        let (modules, bytes) = (count(modules.len(), "module"), count(bytes, "byte"));
        report.note(format!("Left unchanged, as they lie {place}: {modules} of {bytes}."));
    }
    Ok(Selection { is_kept, is_idle: role == Role::Idle && gpus.is_subset(recorded) })
}

/// An entry of an unknown kind may refer to the others, so its container must stay whole.
pub(super) fn is_understood(inventory: &Inventory, unit: &Unit) -> bool {
    inventory.modules[unit.modules.clone()].iter().all(|module| module.kind != Kind::Other)
}
