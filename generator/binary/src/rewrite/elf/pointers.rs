//! Finds the pointers in a linked file's data that lead to containers.
//!
//! nvcc reaches a container only through a pointer in a small struct, its wrapper. A container may
//! therefore move if all that refers to it is pointers that can be rewritten.

use std::collections::HashMap;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, Rela64, Relr64, Sym64};
use object::read::elf::RelrIterator;

use super::file::{ElfFile, addresses, has_bytes, is_loaded};
use crate::fatbin::field;
use crate::inventory::Input;
use crate::rewrite::{Attempt, Refusal};

/// A wrapper starts with this magic and a version, and its pointer follows.
const WRAPPER_MAGIC: u64 = 0x4662_43b1;
const CHUNK_BYTES: u64 = 1 << 20;

pub(super) struct Pointer {
    /// The pointer is at this address once the file is loaded.
    pub slot: u64,
    pub target: u64,
    /// The file holds the target at these offsets. With none, the pointer cannot be rewritten.
    pub fields: Vec<u64>,
}

/// Lists the pointers into `span`, and the exported symbols there, which count as fixed pointers.
pub(super) fn find(file: &ElfFile, span: &Range<u64>) -> Attempt<Vec<Pointer>> {
    let is_near = |target: u64| (span.start..=span.end).contains(&target);
    let fixed = |slot, target| Pointer { slot, target, fields: Vec::new() };
    let word_at = |slot: u64| -> Attempt<Option<(u64, u64)>> {
        let Some(offset) = file.offset_of(slot, 8) else { return Ok(None) };
        Ok(Some((offset, field(&file.input.read(offset..offset + 8)?, 0, 8))))
    };
    let symbols = file.of_type(elf::SHT_DYNSYM).next();
    let symbols: Vec<Sym64<Le>> = symbols.map_or(Ok(Vec::new()), |it| file.table(it))?;
    let values = symbols.iter().map(|symbol| symbol.st_value.get(Le));
    let mut pointers: Vec<_> = values.filter(|it| is_near(*it)).map(|it| fixed(0, it)).collect();

    let is_x86 = file.header.e_machine.get(Le) == elf::EM_X86_64;
    let relative = if is_x86 { elf::R_X86_64_RELATIVE } else { elf::R_AARCH64_RELATIVE };
    for table in file.of_type(elf::SHT_RELA).filter(|it| is_loaded(it)) {
        for (index, entry) in file.table::<Rela64<Le>>(table)?.iter().enumerate() {
            let base = symbols.get(entry.r_sym(Le, false) as usize).map(|it| it.st_value.get(Le));
            let target = base.unwrap_or(0).wrapping_add_signed(entry.r_addend.get(Le));
            let mut pointer = fixed(entry.r_offset.get(Le), target);
            if !is_near(target) {
                continue;
            }
            if entry.r_type(Le, false) == relative {
                let entry_bytes = size_of_val(entry) as u64;
                pointer.fields.push(table.sh_offset.get(Le) + (index as u64 + 1) * entry_bytes - 8);
                // GNU ld also stores the target in the slot, where cuobjdump and debuggers read it.
                pointer
                    .fields
                    .extend(word_at(pointer.slot)?.filter(|it| it.1 == target).map(|it| it.0));
            }
            pointers.push(pointer);
        }
    }
    for table in file.of_type(elf::SHT_RELR) {
        for slot in RelrIterator::<FileHeader64<Le>>::new(Le, &file.table::<Relr64<Le>>(table)?) {
            if let Some((offset, target)) = word_at(slot)?.filter(|it| is_near(it.1)) {
                pointers.push(Pointer { slot, target, fields: vec![offset] });
            }
        }
    }
    if file.header.e_type.get(Le) == elf::ET_EXEC {
        pointers.extend(absolute_pointers(file, span)?);
    }
    Ok(pointers)
}

/// An executable at a fixed address has no relocations, so any word of its data may be a pointer.
/// Only a wrapper's is sure to be one. Any other counts as fixed, if it leads to a container's magic.
fn absolute_pointers(file: &ElfFile, span: &Range<u64>) -> Attempt<Vec<Pointer>> {
    let is_data = |it: &&_| is_loaded(it) && has_bytes(it) && !file.is_fatbin(it);
    let mut pointers = Vec::new();
    for section in file.of_type(elf::SHT_PROGBITS).filter(is_data) {
        let Range { start, end } = addresses(section);
        let offset_of = |address: u64| section.sh_offset.get(Le) + (address - start);
        let mut previous = 0;
        for first in (start.next_multiple_of(8)..end).step_by(CHUNK_BYTES as usize) {
            let chunk =
                file.input.read(offset_of(first)..offset_of(end.min(first + CHUNK_BYTES)))?;
            for (slot, word) in (first..).step_by(8).zip(chunk.as_chunks().0) {
                let target = u64::from_le_bytes(*word);
                if span.contains(&target) && starts_container(file, target)? {
                    let is_wrapper = previous & 0xffff_ffff == WRAPPER_MAGIC;
                    let fields = Vec::from_iter(is_wrapper.then(|| offset_of(slot)));
                    pointers.push(Pointer { slot, target, fields });
                }
                previous = target;
            }
        }
    }
    Ok(pointers)
}

fn starts_container(file: &ElfFile, address: u64) -> Attempt<bool> {
    let Some(offset) = file.offset_of(address, 8) else { return Ok(false) };
    Ok(file.input.read(offset..offset + 8)? == crate::fatbin::SIGNATURE)
}

/// Checks that each slot of the written file leads to the address that is given with it, and that
/// a container starts there.
pub fn check_pointers(written: &Input, expected: &[(u64, u64)]) -> Attempt<bool> {
    let file = ElfFile::read(written)?;
    let targets = || expected.iter().map(|(_, target)| *target);
    let (Some(first), Some(last)) = (targets().min(), targets().max()) else { return Ok(true) };
    let mut found = HashMap::<u64, Vec<u64>>::new();
    for pointer in find(&file, &(first..last + 1))? {
        found.entry(pointer.slot).or_default().push(pointer.target);
    }
    expected.iter().try_fold(true, |all, (slot, target)| {
        let leads_there = found.get(slot).is_some_and(|targets| targets.contains(target));
        Ok::<_, Refusal>(all && leads_there && starts_container(&file, *target)?)
    })
}
