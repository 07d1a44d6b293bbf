//! Plans the copy of one ELF file or one fat binary.

use std::collections::HashMap;

use kernsmith_binary::fatbin::{CONTAINER_HEADER_BYTES, Kind};
use kernsmith_binary::inventory::{self, Format, Input};
use kernsmith_binary::model::{Inventory, Unit};
use kernsmith_binary::rewrite::elf::{ElfFile, LinkedChanges};
use kernsmith_binary::rewrite::{Attempt, Refusal, Replacement, Splice, container};
use kernsmith_recorder::identity::BUILD_SECTION;

use super::file::PlannedCopy;
use super::read_back::Expected;
use super::report::{ChangedModule, FileReport};
use super::selection::{self, Selection};
use super::{Job, nvidia, recompress};
use crate::usage;
use crate::wording::count;

/// Fewer zeros than this are the rounding to whole pages, and not worth a note.
const NOTABLE_ZERO_BYTES: u64 = 128 << 10;

/// Returns `None` if the file stays as it is.
pub(super) fn plan(
    input: &Input,
    job: &Job,
    report: &mut FileReport,
) -> Attempt<Option<PlannedCopy>> {
    let inventory = inventory::of_input(input)?;
    report.before_modules = inventory.modules.len();
    report.after_modules = inventory.modules.len();
    let may_strip = job.options.strips && input.member.is_none();
    if inventory.modules.is_empty() && !may_strip {
        return Ok(None);
    }
    let elf = (input.format()? == Format::Host).then(|| ElfFile::read(input)).transpose()?;
    let strips = may_strip && elf.as_ref().is_some_and(ElfFile::can_strip);
    let soname = elf.as_ref().map(ElfFile::soname).transpose()?.flatten();
    let names = [Some(usage::installed_path(job.input, &input.name)), soname];
    if !job.options.changes_nvidia && names.iter().flatten().any(|name| nvidia::is_closed(name)) {
        report.is_nvidia = strips || !inventory.modules.is_empty();
        return Ok(None);
    }
    if may_strip && !inventory.modules.is_empty() && elf.as_ref().is_some_and(ElfFile::is_object) {
        report.note("It keeps its symbols, since a linker needs those of an object.".into());
    }

    let is_in_data =
        |unit| elf.as_ref().is_none_or(|elf| elf.is_in_data(&extent(&inventory, unit)));
    if !inventory.units.iter().all(is_in_data) {
        return Err(Refusal::NotUnderstood("it has device code outside its sections of data"));
    }
    let can_change = |unit: &Unit| {
        unit.is_container
            && elf.as_ref().is_none_or(|elf| elf.can_replace(&extent(&inventory, unit)))
    };
    let selection = selection::select(&inventory, can_change, job, report)?;
    let units: Vec<&Unit> = inventory.units.iter().filter(|unit| can_change(unit)).collect();
    let replacements = replacements(&inventory, &units, &selection, job, report)?;
    if report.changed_modules.is_empty() && !strips {
        return Ok(None);
    }

    let (contents, pointers) = match &elf {
        None => {
            let mut contents = Splice::default();
            replacements.into_iter().for_each(|it| contents.push(it.contents));
            (contents, Vec::new())
        }
        Some(elf) if elf.is_object() => (elf.rewrite_object(&replacements)?, Vec::new()),
        Some(elf) => {
            // Recordings of the original must go on applying to the copy, and the other way round.
            let build = (!units.is_empty()).then(|| usage::build_of(&input.data)).flatten();
            let build = build.filter(|build| !build.is_stated);
            let added_section = build.as_ref().map(|build| (BUILD_SECTION, build.id.as_bytes()));
            let changes = LinkedChanges { replacements: &replacements, strips, added_section };
            let copy = elf.rewrite_linked(&changes)?;
            let is_no_smaller = copy.contents.len() >= input.len() && copy.zero_bytes > 0;
            if is_no_smaller || copy.zero_bytes >= NOTABLE_ZERO_BYTES {
                let zeros = count(copy.zero_bytes as usize, "byte");
                report
                    .note(format!("{zeros} are now zeros, but cannot be cut out as whole pages."));
            }
            (copy.contents, copy.pointers)
        }
    };
    let expected = Expected::Binary { original: inventory, is_kept: selection.is_kept, pointers };
    Ok(Some(PlannedCopy { contents, expected }))
}

fn extent(inventory: &Inventory, unit: &Unit) -> std::ops::Range<u64> {
    let modules = inventory.modules[unit.modules.clone()].iter();
    let bytes: u64 = modules.map(|module| module.stored_bytes()).sum();
    unit.offset..unit.offset + bytes + if unit.is_container { CONTAINER_HEADER_BYTES } else { 0 }
}

/// Builds the new container of each of `units`, and adds the modules that change to the report.
fn replacements(
    inventory: &Inventory,
    units: &[&Unit],
    selection: &Selection,
    job: &Job,
    report: &mut FileReport,
) -> Attempt<Vec<Replacement>> {
    let mut recompressed = HashMap::new();
    if let Some(compress) = job.options.compress {
        let understood = units.iter().filter(|unit| selection::is_understood(inventory, unit));
        let mut modules: Vec<usize> = understood.flat_map(|unit| unit.modules.clone()).collect();
        modules.retain(|index| {
            selection.is_kept[*index] && inventory.modules[*index].kind != Kind::Lto
        });
        let outcomes = recompress::modules(inventory, &modules, compress, job.progress)?;
        report.oldest_driver = outcomes.iter().filter_map(|outcome| outcome.oldest_driver).max();
        let entries = modules.into_iter().zip(outcomes);
        recompressed.extend(entries.filter_map(|(index, outcome)| Some((index, outcome.entry?))));
    }
    let mut entry = |index: usize| {
        let (module, is_kept) = (&inventory.modules[index], selection.is_kept[index]);
        let binary = inventory.binary_of(module);
        let new = recompressed.remove(&index);
        if is_kept && new.is_none() {
            return Some(container::entry(&binary.data, module));
        }
        let stored_bytes = new.as_ref().map_or(0, Splice::len);
        let (binary, offset) = (binary.name.clone(), module.offset);
        report.changed_modules.push(ChangedModule { binary, offset, stored_bytes });
        report.after_modules -= usize::from(!is_kept);
        new
    };
    let replacement = |unit: &&Unit| {
        let contents = container::of_entries(unit.modules.clone().filter_map(&mut entry));
        let may_vanish = selection.is_idle && contents.len() == CONTAINER_HEADER_BYTES;
        Replacement { old: extent(inventory, unit), contents, may_vanish }
    };
    Ok(units.iter().map(replacement).collect())
}
