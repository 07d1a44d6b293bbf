//! Finds the addresses that a linked file's machine code takes. A container at one cannot move.
//!
//! The search looks for the bytes of the few instructions that take an address, and does not
//! disassemble. A false match only keeps a container where it is.

use object::LittleEndian as Le;
use object::elf;
use rustc_hash::FxHashSet;

use super::file::{ElfFile, file_range, is_loaded};
use crate::fatbin::field;
use crate::rewrite::Attempt;

const CHUNK_BYTES: u64 = 1 << 20;
/// A compiler may put this many instructions between an `adrp` and the `add` that completes it.
const ADRP_REACH: usize = 64;
/// Chunks overlap by this much, so that no sequence of instructions is cut.
const OVERLAP_BYTES: u64 = 4 * ADRP_REACH as u64;

/// Returns those of `wanted` that the code refers to.
pub(super) fn among(file: &ElfFile, wanted: &FxHashSet<u64>) -> Attempt<FxHashSet<u64>> {
    let entries = file.dynamic()?.map(|(_, entries)| entries).unwrap_or_default();
    let table = entries.iter().find(|entry| entry.d_tag.get(Le) == elf::DT_PLTGOT);
    let section = |name: &[u8]| file.sections.iter().find(|it| file.name(it) == name);
    let section = section(b".got.plt").or(section(b".got")).map(|it| it.sh_addr.get(Le));
    let offset_table = table.map(|entry| entry.d_val.get(Le)).or(section).unwrap_or(0);
    let is_absolute = file.header.e_type.get(Le) == elf::ET_EXEC;

    let mut found = FxHashSet::default();
    let mut note = |address: u64| found.extend(wanted.get(&address));
    let is_code = |it: &&_| is_loaded(it) && it.sh_flags.get(Le).contains(elf::SHF_EXECINSTR);
    for section in file.sections.iter().filter(is_code) {
        let range = file_range(section);
        for start in range.clone().step_by(CHUNK_BYTES as usize) {
            let code =
                file.input.read(start..range.end.min(start + CHUNK_BYTES + OVERLAP_BYTES))?;
            let address = section.sh_addr.get(Le) + (start - range.start);
            if file.header.e_machine.get(Le) == elf::EM_AARCH64 {
                aarch64(&code, address, &mut note);
                continue;
            }
            x86_64(&code, address, offset_table, &mut note);
            if is_absolute {
                code.windows(4).for_each(|immediate| note(field(immediate, 0, 4)));
            }
        }
    }
    Ok(found)
}

fn x86_64(code: &[u8], address: u64, offset_table: u64, note: &mut impl FnMut(u64)) {
    for at in memchr::memchr3_iter(0x48, 0x49, 0x4c, code) {
        match code[at + 1..] {
            // This is `lea disp32(%rip), %reg`.
            [0x8d, operands, a, b, c, d, ..] if operands & 0xc7 == 0x05 => {
                let next = address + at as u64 + 7;
                note(next.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()));
            }
            // This is `movabs $imm64, %reg`. The larger code models count from the offset table.
            [0xb8..=0xbf, ref rest @ ..] if rest.len() >= 8 => {
                note(field(rest, 0, 8));
                note(field(rest, 0, 8).wrapping_add(offset_table));
            }
            _ => {}
        }
    }
}

fn aarch64(code: &[u8], address: u64, note: &mut impl FnMut(u64)) {
    let words: Vec<u32> = code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
    for (index, &word) in
        words.iter().enumerate().filter(|(_, it)| *it & 0x1f00_0000 == 0x1000_0000)
    {
        // `adr` and `adrp` hold a signed number of 21 bits, whose lowest two are stored apart.
        let immediate = i64::from(((word >> 5 << 2 | word >> 29 & 3) << 11).cast_signed() >> 11);
        let here = address + 4 * index as u64;
        if word >> 31 == 0 {
            note(here.wrapping_add_signed(immediate));
            continue;
        }
        let page = (here & !0xfff).wrapping_add_signed(immediate << 12);
        note(page);
        let adds_to_it = |it: &&u32| *it & 0xffc0_0000 == 0x9100_0000 && *it >> 5 & 31 == word & 31;
        for add in words[index..].iter().take(ADRP_REACH).filter(adds_to_it) {
            note(page.wrapping_add((add >> 10 & 0xfff).into()));
        }
    }
}
