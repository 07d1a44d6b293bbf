//! Makes room for more program headers right after the ELF header.
//!
//! The table could also go to the file's end, but `strip`, patchelf and older kernels expect it at
//! the start. So the sections in its way move into a hole. They are the loader's own tables, which
//! only the program headers and the dynamic section point to.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf;

use super::file::{
    ElfFile, HEADER_BYTES, Section, Segment, addresses, alignment, file_range, is_load, is_loaded,
    memory, overlap,
};
use crate::rewrite::{Attempt, Splice};

/// The dynamic entries with these tags hold the address of a table that may lie anywhere.
const TABLE_TAGS: [elf::DynamicTag; 10] = [
    elf::DT_HASH,
    elf::DT_GNU_HASH,
    elf::DT_SYMTAB,
    elf::DT_STRTAB,
    elf::DT_VERSYM,
    elf::DT_VERDEF,
    elf::DT_VERNEED,
    elf::DT_RELA,
    elf::DT_RELR,
    elf::DT_JMPREL,
];

/// A block of sections that moves as a whole.
#[derive(Default)]
pub(super) struct Displaced {
    /// These are the block's addresses in the input.
    pub old: Range<u64>,
    pub new_start: u64,
    alignment: u64,
}

impl Displaced {
    /// Finds the sections that a table of `count` headers would overlap. Returns `None` if they
    /// cannot move.
    pub fn by_headers(file: &ElfFile, count: usize) -> Attempt<Option<Displaced>> {
        let first = file.loads().next().expect("a linked file has a segment");
        let table_end = HEADER_BYTES + (count * size_of::<Segment>()) as u64;
        let entries = file.dynamic()?.map(|(_, entries)| entries).unwrap_or_default();
        let can_move = |section: &Section| {
            let address = section.sh_addr.get(Le);
            let mut tables = entries.iter().filter(|it| TABLE_TAGS.contains(&it.d_tag.get(Le)));
            let is_table = tables.any(|entry| entry.d_val.get(Le) == address);
            let is_note = section.sh_type.get(Le) == elf::SHT_NOTE;
            is_loaded(section) && (is_table || is_note || file.name(section) == b".interp")
        };
        let mut displaced = Displaced::default();
        for section in file.in_file_order.iter().map(|index| &file.sections[*index]) {
            // A `PT_NOTE` may span several sections, which must then stay together.
            let mut others = file.segments.iter().filter(|it| !is_load(it)).map(memory);
            let is_tied =
                others.any(|it| overlap(&it, &displaced.old) && overlap(&it, &addresses(section)));
            if file_range(section).start >= table_end && !is_tied {
                break;
            }
            if !can_move(section) || file_range(section).end > first.p_filesz.get(Le) {
                return Ok(None);
            }
            let start =
                if displaced.is_empty() { addresses(section).start } else { displaced.old.start };
            displaced.old = start..addresses(section).end;
            displaced.alignment = displaced.alignment.max(alignment(section));
        }
        Ok((table_end <= first.p_filesz.get(Le)).then_some(displaced))
    }

    pub fn is_empty(&self) -> bool {
        self.old.is_empty()
    }

    /// Puts the block at `address`, or just after it, and returns the block's new end.
    pub fn move_to(&mut self, address: u64) -> u64 {
        self.new_start = address + self.old.start.wrapping_sub(address) % self.alignment;
        self.new_start + (self.old.end - self.old.start)
    }

    /// Returns where `address` now is.
    pub fn moved(&self, address: u64) -> u64 {
        if self.old.contains(&address) {
            address - self.old.start + self.new_start
        } else {
            address
        }
    }

    /// Makes the patches that point the dynamic section at the tables that moved.
    pub fn dynamic_patches(&self, file: &ElfFile) -> Attempt<Vec<(u64, Splice)>> {
        let Some((section, mut entries)) = file.dynamic()? else { return Ok(Vec::new()) };
        for entry in entries.iter_mut().filter(|it| TABLE_TAGS.contains(&it.d_tag.get(Le))) {
            entry.d_val.set(Le, self.moved(entry.d_val.get(Le)));
        }
        Ok(vec![(section.sh_offset.get(Le), super::file::splice_of(&entries))])
    }

    /// Moves the block within `image`, which has the input's layout.
    pub fn apply(&self, file: &ElfFile, image: Splice) -> Option<Splice> {
        if self.is_empty() {
            return Some(image);
        }
        let bytes = self.old.end - self.old.start;
        let (from, to) =
            (file.offset_of(self.old.start, bytes)?, file.offset_of(self.new_start, bytes)?);
        image.patched(vec![(to, image.slice(from..from + bytes)), (from, Splice::zeros(bytes))])
    }
}
