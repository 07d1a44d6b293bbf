//! Rewrites a shared library or an executable.

use object::LittleEndian as Le;
use object::elf;

use super::file::{ElfFile, OVERLAPPING, addresses, has_bytes, is_load, is_loaded, memory};
use super::sections::SectionTable;
use super::{holes, layout, packing};
use crate::rewrite::{Attempt, Refusal, Replacement, Splice, require};

const SMALLEST_PAGE: u64 = 4 << 10;
/// Some aarch64 kernels use pages of this size.
const LARGEST_PAGE: u64 = 64 << 10;
/// No linker writes more. The limit keeps the searches among segments and sections short.
const MOST_HEADERS: usize = 4096;
const INCONSISTENT: &str = "its sections and its segments disagree";

pub struct LinkedChanges<'a> {
    /// These must be, in order, all the containers that `can_replace` allows.
    pub replacements: &'a [Replacement],
    pub strips: bool,
    /// This is the name and the contents of a section to add, which is not loaded.
    pub added_section: Option<(&'a str, &'a [u8])>,
}

pub struct LinkedCopy {
    pub contents: Splice,
    /// Each pair is the address of a pointer that was rewritten, and its new target.
    pub pointers: Vec<(u64, u64)>,
    /// This many freed bytes stay in the file as zeros, because they lie between containers that
    /// cannot move, or because there is no room for another program header.
    pub zero_bytes: u64,
}

impl ElfFile<'_> {
    /// Tells whether stripping would remove anything.
    pub fn can_strip(&self) -> bool {
        // A file that holds only debug information has a code section without any bytes.
        let has_code = self.of_type(elf::SHT_NOBITS).all(|section| self.name(section) != b".text");
        !self.is_object() && has_code && self.strippable().contains(&true)
    }

    pub fn rewrite_linked(&self, changes: &LinkedChanges) -> Attempt<LinkedCopy> {
        let page = self.page_bytes();
        self.check_segments(page)?;
        let packing = packing::pack(self, changes.replacements)?;
        let no_room = Refusal::NotUnderstood("there is no room for its program headers");
        let cuts = holes::choose(self, &packing.free, page)?.ok_or(no_room)?;
        let is_removed: Vec<bool> =
            self.strippable().iter().map(|it| *it && changes.strips).collect();
        let mut table = SectionTable::new(self, &packing, &cuts, &is_removed, page);
        changes.added_section.into_iter().for_each(|(name, contents)| table.add(name, contents));
        table.finish()?;

        let mut patches = table.symbol_patches(self, &packing, &cuts)?;
        patches.extend(cuts.displaced.dynamic_patches(self)?);
        patches.extend(packing.patches);
        let image = Splice::from(self.input.data.clone()).patched(patches);
        let image = image.and_then(|image| cuts.displaced.apply(self, image));
        let image = image.ok_or(Refusal::NotUnderstood(OVERLAPPING))?;

        let free: u64 = packing.free.iter().map(|(_, range)| range.end - range.start).sum();
        let taken: u64 = cuts.holes.iter().map(|hole| hole.taken.end - hole.taken.start).sum();
        let contents = layout::join(self, &image, cuts, table, page);
        require(contents.len() <= self.input.len() + LARGEST_PAGE, INCONSISTENT)?;
        Ok(LinkedCopy { contents, pointers: packing.pointers, zero_bytes: free - taken })
    }

    /// Returns the size of the largest pages under which the file could be loaded before.
    fn page_bytes(&self) -> u64 {
        let least = self.loads().map(|load| load.p_align.get(Le)).min().unwrap_or(0);
        match self.header.e_machine.get(Le) {
            elf::EM_AARCH64 => least.clamp(SMALLEST_PAGE, LARGEST_PAGE),
            _ => SMALLEST_PAGE,
        }
    }

    /// Checks that the file is laid out as a linker would do it, which all that follows relies on.
    fn check_segments(&self, page: u64) -> Attempt<()> {
        let is_linked = matches!(self.header.e_type.get(Le), elf::ET_DYN | elf::ET_EXEC);
        require(is_linked, "it is neither an object, a library nor an executable")?;
        let is_small = self.segments.len().max(self.sections.len()) <= MOST_HEADERS;
        let has_plain_indices = usize::from(self.header.e_shstrndx.get(Le).0) < self.sections.len()
            && self.header.e_shnum.get(Le) > 0
            && self.of_type(elf::SHT_SYMTAB_SHNDX).next().is_none();
        require(is_small && has_plain_indices, "it has too many sections or segments")?;
        let names = &self.sections[usize::from(self.header.e_shstrndx.get(Le).0)];
        let null = &self.sections[0];
        let is_null = null.sh_type.get(Le) == elf::SHT_NULL && addresses(null) == (0..0);
        require(is_null && !is_loaded(names), INCONSISTENT)?;

        let first = self.loads().next();
        require(first.is_some_and(|load| load.p_offset.get(Le) == 0), INCONSISTENT)?;
        let mut end = 0;
        for load in self.loads() {
            let is_mappable = load.p_vaddr.get(Le) % page == load.p_offset.get(Le) % page;
            let is_whole = load.p_filesz.get(Le) <= load.p_memsz.get(Le);
            require(is_mappable && is_whole && end <= memory(load).start, INCONSISTENT)?;
            end = memory(load).end;
        }
        for section in self.sections.iter().filter(|it| is_loaded(it) && has_bytes(it)) {
            let offset = self.offset_of(section.sh_addr.get(Le), section.sh_size.get(Le));
            require(offset == Some(section.sh_offset.get(Le)), INCONSISTENT)?;
        }
        for segment in self.segments.iter().filter(|it| !is_load(it) && it.p_filesz.get(Le) > 0) {
            let is_table = segment.p_type.get(Le) == elf::PT_PHDR;
            let offset = self.offset_of(segment.p_vaddr.get(Le), 0);
            require(is_table || offset.is_some(), INCONSISTENT)?;
        }
        Ok(())
    }
}
