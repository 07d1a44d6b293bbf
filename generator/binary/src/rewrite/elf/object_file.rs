//! Rewrites an object that has yet to be linked. Its sections keep their numbers.

use std::collections::BTreeMap;

use object::elf::{self, Rela64, Sym64};
use object::{LittleEndian as Le, U32};

use super::file::{
    ElfFile, HEADER_BYTES, OVERLAPPING, alignment, alignment_at, file_range, splice_of,
};
use crate::rewrite::{Attempt, Refusal, Replacement, Splice, require};

const INSIDE: &str = "it refers to the inside of a fat binary";
/// An x86-64 instruction counts from its own end, so its relocation aims this far before the target.
const DISPLACEMENT_BYTES: i64 = 4;
/// A linker copies each section to its place, so more alignment than this only wastes the file.
const LARGEST_FILE_ALIGNMENT: u64 = 64;

/// One section's new contents, and the new offset in it of each old offset that may be referred to.
#[derive(Default)]
struct Packed {
    contents: Splice,
    offsets: BTreeMap<u64, u64>,
}

impl ElfFile<'_> {
    /// `replacements` must list, in order, every container that `can_replace` allows.
    pub fn rewrite_object(&self, replacements: &[Replacement]) -> Attempt<Splice> {
        require(self.segments.is_empty(), "it is an object with segments")?;
        let mut packed = BTreeMap::<usize, Packed>::new();
        for Replacement { old, contents, .. } in replacements {
            let index = self.section_around(old).expect("`can_replace` found it");
            let (section, new) = (&self.sections[index], packed.entry(index).or_default());
            let offset = old.start - section.sh_offset.get(Le);
            let aligned = alignment(section).min(alignment_at(offset));
            new.contents.pad_to(new.contents.len().next_multiple_of(aligned));
            new.offsets.insert(offset, new.contents.len());
            new.contents.push(contents.clone());
            new.offsets.insert(offset + old.end - old.start, new.contents.len());
        }
        let image = Splice::from(self.input.data.clone()).patched(self.moved_references(&packed)?);
        let image = image.ok_or(Refusal::NotUnderstood(OVERLAPPING))?;

        let (mut new, mut sections) = (Splice::zeros(HEADER_BYTES), self.sections.clone());
        sections.iter_mut().skip(1).for_each(|it| it.sh_offset.set(Le, HEADER_BYTES));
        for &index in &self.in_file_order {
            let old = &self.sections[index];
            let contents = packed.remove(&index).map(|it| it.contents);
            let contents = contents.unwrap_or_else(|| image.slice(file_range(old)));
            new.pad_to(new.len().next_multiple_of(alignment(old).min(LARGEST_FILE_ALIGNMENT)));
            sections[index].sh_offset.set(Le, new.len());
            sections[index].sh_size.set(Le, contents.len());
            new.push(contents);
        }
        new.pad_to(new.len().next_multiple_of(8));
        let mut header = self.header;
        header.e_shoff.set(Le, new.len());
        new.push(splice_of(&sections));
        Ok(new.patched(vec![(0, splice_of(&[header]))]).expect("room was left for it"))
    }

    /// Makes the patches that point symbols and relocations at the containers' new places.
    fn moved_references(&self, packed: &BTreeMap<usize, Packed>) -> Attempt<Vec<(u64, Splice)>> {
        let is_supported = |kind| self.of_type(kind).next().is_none();
        require(
            is_supported(elf::SHT_REL) && is_supported(elf::SHT_CREL),
            "its relocations have an unusual form",
        )?;
        let Some(table) = self.of_type(elf::SHT_SYMTAB).next() else { return Ok(Vec::new()) };
        let old_symbols: Vec<Sym64<Le>> = self.table(table)?;
        let large_indices = self.of_type(elf::SHT_SYMTAB_SHNDX).next();
        let large_indices: Vec<U32<Le>> =
            large_indices.map_or(Ok(Vec::new()), |it| self.table(it))?;
        let section_of = |symbol: usize| match old_symbols.get(symbol)?.st_shndx.get(Le) {
            elf::SHN_XINDEX => packed.get(&(large_indices.get(symbol)?.get(Le) as usize)),
            index if index.0 < elf::SHN_LORESERVE => packed.get(&usize::from(index.0)),
            _ => None,
        };
        let moved = |section: &Packed, offset: u64| {
            let start = (offset == 0).then_some(0);
            section.offsets.get(&offset).copied().or(start).ok_or(Refusal::NotUnderstood(INSIDE))
        };

        let mut symbols = old_symbols.clone();
        for (index, symbol) in symbols.iter_mut().enumerate() {
            let Some(section) = section_of(index) else { continue };
            let (start, size) = (symbol.st_value.get(Le), symbol.st_size.get(Le));
            symbol.st_value.set(Le, moved(section, start)?);
            let end = moved(section, start.saturating_add(size))?;
            symbol.st_size.set(Le, end - symbol.st_value.get(Le));
        }
        let mut patches = vec![(table.sh_offset.get(Le), splice_of(&symbols))];
        for table in self.of_type(elf::SHT_RELA) {
            require(!packed.contains_key(&(table.sh_info.get(Le) as usize)), INSIDE)?;
            let (mut relocations, mut is_changed) = (self.table::<Rela64<Le>>(table)?, false);
            for relocation in &mut relocations {
                let symbol = relocation.r_sym(Le, false) as usize;
                let Some(section) = section_of(symbol) else { continue };
                let aim = old_symbols[symbol].st_value.get(Le);
                let aim = aim.wrapping_add_signed(relocation.r_addend.get(Le));
                let target = moved(section, aim).map(|it| it as i64).or_else(|_| {
                    let target = moved(section, aim.wrapping_add_signed(DISPLACEMENT_BYTES));
                    target.map(|it| it as i64 - DISPLACEMENT_BYTES)
                })?;
                relocation.r_addend.set(Le, target - symbols[symbol].st_value.get(Le) as i64);
                is_changed = true;
            }
            patches.extend(is_changed.then(|| (table.sh_offset.get(Le), splice_of(&relocations))));
        }
        Ok(patches)
    }
}
