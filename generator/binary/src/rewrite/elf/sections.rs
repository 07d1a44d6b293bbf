//! Makes a linked file's new table of sections, and renumbers what refers to it.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, Sym64};

use super::file::{ElfFile, Section, addresses, alignment, alignment_at, is_loaded, splice_of};
use super::holes::{Cuts, Filling, Hole};
use super::packing::Packing;
use crate::inventory::DEBUG_PREFIXES;
use crate::rewrite::{Attempt, Splice, require};

/// A hole of zeros is a section of this name, or `strip` would take those out of their segment.
const HOLE_NAME: &[u8] = b".kernsmith.hole";

pub(super) struct SectionTable {
    /// Until the file is laid out, a section's offset is the one in the input.
    pub sections: Vec<Section>,
    /// These sections have new contents. Each comes with its index.
    pub added_contents: Vec<(usize, Splice)>,
    pub names_index: usize,
    /// These are the indices of the pieces of each old section. A stripped one has none.
    pieces: Vec<Vec<usize>>,
    names: Vec<u8>,
}

impl ElfFile<'_> {
    fn names_index(&self) -> usize {
        self.header.e_shstrndx.get(Le).0.into()
    }

    /// Flags the sections that `strip` would remove.
    pub(super) fn strippable(&self) -> Vec<bool> {
        let symbols = self.of_type(elf::SHT_SYMTAB).next();
        let strings = symbols.map(|section| section.sh_link.get(Le) as usize);
        let is_strippable = |(index, section): (usize, &Section)| {
            let name = self.name(section);
            let is_debug = DEBUG_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
            let is_table = matches!(section.sh_type.get(Le), elf::SHT_SYMTAB | elf::SHT_RELA);
            // The links to separate debug files are tiny, and let a debugger find those.
            let is_link = name.starts_with(b".gnu_debug") && name.ends_with(b"link");
            !is_loaded(section)
                && ![0, self.names_index()].contains(&index)
                && (is_debug && !is_link || is_table || Some(index) == strings)
        };
        self.sections.iter().enumerate().map(is_strippable).collect()
    }
}

impl SectionTable {
    pub fn new(
        file: &ElfFile,
        packing: &Packing,
        cuts: &Cuts,
        is_removed: &[bool],
        page: u64,
    ) -> SectionTable {
        let mut table = SectionTable {
            sections: Vec::new(),
            added_contents: Vec::new(),
            names_index: 0,
            pieces: vec![Vec::new(); file.sections.len()],
            names: file.section_names.clone(),
        };
        let is_displaced =
            |it: &Section| is_loaded(it) && cuts.displaced.old.contains(&addresses(it).start);
        let sections = || file.sections.iter().enumerate().filter(|it| !is_removed[it.0]);
        for (index, old) in sections().filter(|it| !is_displaced(it.1)) {
            let Range { mut start, end } = addresses(old);
            for gap in gaps(file, index, packing, cuts).into_iter().chain(std::iter::once(end..end))
            {
                if start < gap.start || table.pieces[index].is_empty() {
                    table.add_piece(index, piece(old, start..gap.start));
                }
                start = gap.end;
                let Some(hole) =
                    cuts.holes.iter().find(|it| it.section == index && it.taken == gap)
                else {
                    continue;
                };
                // Older versions of patchelf rely on the table being in the order of addresses.
                for (index, old) in
                    sections().filter(|it| hole.start != gap.start && is_displaced(it.1))
                {
                    let address = cuts.displaced.moved(addresses(old).start);
                    table.add_piece(index, piece(old, address..address + old.sh_size.get(Le)));
                }
                table.add_zeros(old, hole, page);
            }
        }
        table.renumber_links();
        table.names_index = table.pieces[file.names_index()][0];
        table
    }

    fn add_piece(&mut self, old_index: usize, piece: Section) {
        self.pieces[old_index].push(self.sections.len());
        self.sections.push(piece);
    }

    fn add_zeros(&mut self, old: &Section, hole: &Hole, page: u64) {
        let mut section = piece(old, hole.zeros(page));
        match hole.filling {
            Filling::Unmapped => return,
            Filling::Zeros => {}
            Filling::WritableZeros => section.sh_flags.set(Le, elf::SHF_ALLOC | elf::SHF_WRITE),
        }
        section.sh_name.set(Le, self.name(HOLE_NAME));
        section.sh_type.set(Le, elf::SHT_NOBITS);
        self.sections.push(section);
    }

    /// Returns the offset of `name` in the table of names, and adds it there if need be.
    fn name(&mut self, name: &[u8]) -> u32 {
        let entry = [b"\0", name, b"\0"].concat();
        let found = memchr::memmem::find(&self.names, &entry).unwrap_or_else(|| {
            self.names.extend(&entry);
            self.names.len() - entry.len()
        });
        found as u32 + 1
    }

    fn renumber_links(&mut self) {
        let first_piece = |old: u32| Some(*self.pieces.get(old as usize)?.first()? as u32);
        for section in &mut self.sections {
            section.sh_link.set(Le, first_piece(section.sh_link.get(Le)).unwrap_or(0));
            let is_relocations = matches!(section.sh_type.get(Le), elf::SHT_RELA | elf::SHT_REL);
            if is_relocations || section.sh_flags.get(Le).contains(elf::SHF_INFO_LINK) {
                section.sh_info.set(Le, first_piece(section.sh_info.get(Le)).unwrap_or(0));
            }
        }
    }

    /// Adds a section that is not loaded.
    pub fn add(&mut self, name: &str, contents: &[u8]) {
        let mut section = self.sections[0];
        section.sh_name.set(Le, self.name(name.as_bytes()));
        section.sh_type.set(Le, elf::SHT_PROGBITS);
        section.sh_flags.set(Le, elf::SectionFlags(0));
        section.sh_addralign.set(Le, 1);
        self.added_contents.push((self.sections.len(), contents.into()));
        self.sections.push(section);
    }

    pub fn finish(&mut self) -> Attempt<()> {
        self.added_contents.push((self.names_index, self.names[..].into()));
        require(self.sections.len() < elf::SHN_LORESERVE.into(), "it has too many sections")
    }

    /// Makes the patches that give every symbol its new section, address and size.
    pub fn symbol_patches(
        &self,
        file: &ElfFile,
        packing: &Packing,
        cuts: &Cuts,
    ) -> Attempt<Vec<(u64, Splice)>> {
        let mut patches = Vec::new();
        for (index, table) in file.sections.iter().enumerate() {
            let is_symbols = matches!(table.sh_type.get(Le), elf::SHT_SYMTAB | elf::SHT_DYNSYM);
            if !is_symbols || self.pieces[index].is_empty() {
                continue;
            }
            let mut symbols: Vec<Sym64<Le>> = file.table(table)?;
            for symbol in &mut symbols {
                let old = usize::from(symbol.st_shndx.get(Le).0);
                let Some(section) = file.sections.get(old).filter(|_| old > 0) else { continue };
                let mut value = symbol.st_value.get(Le);
                if is_loaded(section) && addresses(section).contains(&value) {
                    if let Some(new) = packing.moves.get(&value) {
                        value = new.start;
                        let is_private = table.sh_type.get(Le) == elf::SHT_SYMTAB;
                        if is_private && file.is_fatbin(section) {
                            symbol.st_size.set(Le, symbol.st_size.get(Le).min(new.end - new.start));
                        }
                    } else {
                        value = cuts.displaced.moved(value);
                    }
                    symbol.st_value.set(Le, value);
                }
                let pieces = &self.pieces[old];
                let after =
                    pieces.partition_point(|it| self.sections[*it].sh_addr.get(Le) <= value);
                let piece = pieces.get(after.saturating_sub(1));
                symbol
                    .st_shndx
                    .set(Le, piece.map_or(elf::SHN_ABS, |it| elf::SymbolSection(*it as u16)));
            }
            patches.push((table.sh_offset.get(Le), splice_of(&symbols)));
        }
        Ok(patches)
    }
}

/// Lists the ranges of addresses that a section gives up, in order.
fn gaps(file: &ElfFile, index: usize, packing: &Packing, cuts: &Cuts) -> Vec<Range<u64>> {
    let section = &file.sections[index];
    let holes =
        || cuts.holes.iter().filter(|hole| hole.section == index).map(|it| it.taken.clone());
    if !file.is_fatbin(section) {
        return holes().collect();
    }
    // Readers of this section expect no more than padding between containers.
    let is_gap = |free: &Range<u64>| {
        free.end - free.start >= alignment(section)
            || free.end == addresses(section).end
            || holes().any(|hole| hole == *free)
    };
    packing.free.iter().filter(|it| it.0 == index).map(|it| it.1.clone()).filter(is_gap).collect()
}

fn piece(old: &Section, addresses: Range<u64>) -> Section {
    let (mut section, address, bytes) = (*old, addresses.start, addresses.end - addresses.start);
    section.sh_addr.set(Le, address);
    section.sh_size.set(Le, bytes);
    section.sh_addralign.set(Le, old.sh_addralign.get(Le).min(alignment_at(address)));
    section
}
