//! Reads the tables of an ELF file that is to be rewritten, and checks that they make sense.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, SectionHeader64};
use object::{Pod, pod};

use crate::fatbin::SECTIONS;
use crate::inventory::{Input, elf as reader};
use crate::rewrite::{Attempt, Splice, require};

pub(super) type Section = SectionHeader64<Le>;
pub(super) type Segment = ProgramHeader64<Le>;
/// The dynamic section, and its entries.
type Dynamic<'a> = (&'a Section, Vec<Dyn64<Le>>);

pub(super) const HEADER_BYTES: u64 = size_of::<FileHeader64<Le>>() as u64;
pub(super) const OVERLAPPING: &str = "its tables or sections overlap";
/// No linker aligns more than this. It keeps all sums of addresses far from overflowing.
const LARGEST_ALIGNMENT: u64 = 1 << 30;
const ADDRESS_SPACE: u64 = 1 << 56;

pub struct ElfFile<'a> {
    pub(super) input: &'a Input,
    pub(super) header: FileHeader64<Le>,
    pub(super) sections: Vec<Section>,
    pub(super) segments: Vec<Segment>,
    pub(super) section_names: Vec<u8>,
    /// These are the indices of the sections that have bytes in the file, in the file's order.
    pub(super) in_file_order: Vec<usize>,
}

impl<'a> ElfFile<'a> {
    pub fn read(input: &'a Input) -> Attempt<ElfFile<'a>> {
        let head = input.table(0, 20, "the ELF header")?;
        let machine = elf::Machine(u16::from_le_bytes([head[18], head[19]]));
        let is_known = head[4..6] == [2, 1] && matches!(machine, elf::EM_X86_64 | elf::EM_AARCH64);
        require(is_known, "it is an ELF file for neither x86-64 nor aarch64")?;
        let header = reader::table::<FileHeader64<Le>>(input, 0, 1, "the ELF header")?.0[0];
        let (sections, section_table, section_names) = reader::sections(input, &header, Le)?;
        require(!section_names.is_empty(), "it has no section headers")?;
        let (offset, count) = (header.e_phoff.get(Le), header.e_phnum.get(Le).into());
        let (segments, segment_table) =
            reader::table(input, offset, count, "the table of segments")?;
        let mut file =
            ElfFile { input, header, sections, segments, section_names, in_file_order: Vec::new() };
        let end = file.check_extents()?.max(section_table.end).max(segment_table.end);
        let is_whole = input.first_nonzero(end..input.len())?.is_none();
        require(is_whole, "data is appended to it, which may be found by its offset")?;
        Ok(file)
    }

    /// Returns where the last section or segment ends.
    fn check_extents(&mut self) -> Attempt<u64> {
        let input = self.input;
        let is_sane = |address: u64, bytes: u64, alignment: u64| {
            address.max(bytes) < ADDRESS_SPACE
                && alignment <= LARGEST_ALIGNMENT
                && alignment.max(1).is_power_of_two()
        };
        let mut stored = Vec::new();
        for (index, it) in self.sections.iter().enumerate().skip(1) {
            let (offset, bytes) = (it.sh_offset.get(Le), it.sh_size.get(Le));
            require(is_sane(it.sh_addr.get(Le), bytes, it.sh_addralign.get(Le)), OVERLAPPING)?;
            if has_bytes(it) {
                stored.push((input.span(offset, bytes, input.len(), "a section")?, index));
            }
        }
        stored.sort_by_key(|(range, _)| range.start);
        let mut end = HEADER_BYTES;
        for (range, _) in &stored {
            require(end <= range.start, OVERLAPPING)?;
            end = range.end;
        }
        self.in_file_order = stored.into_iter().map(|(_, index)| index).collect();
        for it in &self.segments {
            let (offset, bytes) = (it.p_offset.get(Le), it.p_filesz.get(Le));
            let size = it.p_memsz.get(Le).max(bytes).max(offset);
            require(is_sane(it.p_vaddr.get(Le), size, it.p_align.get(Le)), OVERLAPPING)?;
            if is_load(it) {
                end = end.max(input.span(offset, bytes, input.len(), "a segment")?.end);
            }
        }
        Ok(end)
    }

    /// Tells whether the file has yet to be linked.
    pub fn is_object(&self) -> bool {
        self.header.e_type.get(Le) == elf::ET_REL
    }

    /// Tells whether this range of the file lies in a section of data, which every copy has too.
    pub fn is_in_data(&self, range: &Range<u64>) -> bool {
        self.section_around(range)
            .is_some_and(|index| self.sections[index].sh_type.get(Le) == elf::SHT_PROGBITS)
    }

    /// Tells whether the container at this range of the file can be replaced.
    pub fn can_replace(&self, container: &Range<u64>) -> bool {
        self.section_around(container).is_some_and(|index| {
            let section = &self.sections[index];
            let is_data = is_loaded(section) && !section.sh_flags.get(Le).contains(elf::SHF_TLS);
            // An array in an object has a size that compiled code may rely on.
            let is_allowed = if self.is_object() { self.is_fatbin(section) } else { is_data };
            is_allowed && section.sh_type.get(Le) == elf::SHT_PROGBITS
        })
    }

    /// Returns the name under which programs load this library.
    pub fn soname(&self) -> Attempt<Option<String>> {
        let Some((section, entries)) = self.dynamic()? else { return Ok(None) };
        let entry = entries.iter().find(|entry| entry.d_tag.get(Le) == elf::DT_SONAME);
        let strings = self.sections.get(section.sh_link.get(Le) as usize);
        let (Some(entry), Some(strings)) = (entry, strings) else { return Ok(None) };
        let strings = self.table::<u8>(strings)?;
        Ok(strings.get(entry.d_val.get(Le) as usize..).map(crate::inventory::text))
    }

    pub(super) fn section_around(&self, range: &Range<u64>) -> Option<usize> {
        let starts_before = |index: &usize| self.sections[*index].sh_offset.get(Le) <= range.start;
        let index =
            *self.in_file_order[..self.in_file_order.partition_point(starts_before)].last()?;
        (range.end <= file_range(&self.sections[index]).end).then_some(index)
    }

    pub(super) fn name(&self, section: &Section) -> &[u8] {
        let rest = self.section_names.get(section.sh_name.get(Le) as usize..).unwrap_or_default();
        &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
    }

    pub(super) fn is_fatbin(&self, section: &Section) -> bool {
        SECTIONS.iter().any(|name| name.as_bytes() == self.name(section))
    }

    pub(super) fn of_type(&self, kind: elf::SectionType) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.sh_type.get(Le) == kind)
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| is_load(segment))
    }

    /// Reads a section that is an array of `Entry`.
    pub(super) fn table<Entry: Pod>(&self, section: &Section) -> Attempt<Vec<Entry>> {
        let bytes = if has_bytes(section) { section.sh_size.get(Le) } else { 0 };
        let count = bytes / size_of::<Entry>() as u64;
        Ok(reader::table(self.input, section.sh_offset.get(Le), count, "a section")?.0)
    }

    pub(super) fn dynamic(&self) -> Attempt<Option<Dynamic<'_>>> {
        let section = self.of_type(elf::SHT_DYNAMIC).next();
        section.map(|section| Ok((section, self.table(section)?))).transpose()
    }

    /// Returns where the `bytes` that are loaded at `address` lie in the file.
    pub(super) fn offset_of(&self, address: u64, bytes: u64) -> Option<u64> {
        self.loads().find_map(|load| {
            let within = address.checked_sub(load.p_vaddr.get(Le))?;
            (within.checked_add(bytes)? <= load.p_filesz.get(Le))
                .then(|| load.p_offset.get(Le) + within)
        })
    }
}

pub(super) fn is_load(segment: &Segment) -> bool {
    segment.p_type.get(Le) == elf::PT_LOAD
}

pub(super) fn is_loaded(section: &Section) -> bool {
    section.sh_flags.get(Le).contains(elf::SHF_ALLOC)
}

pub(super) fn has_bytes(section: &Section) -> bool {
    !matches!(section.sh_type.get(Le), elf::SHT_NULL | elf::SHT_NOBITS)
        && section.sh_size.get(Le) > 0
}

pub(super) fn file_range(section: &Section) -> Range<u64> {
    let start = section.sh_offset.get(Le);
    if has_bytes(section) { start..start + section.sh_size.get(Le) } else { 0..0 }
}

pub(super) fn addresses(section: &Section) -> Range<u64> {
    let start = section.sh_addr.get(Le);
    start..start + section.sh_size.get(Le)
}

pub(super) fn memory(segment: &Segment) -> Range<u64> {
    let start = segment.p_vaddr.get(Le);
    start..start + segment.p_memsz.get(Le)
}

/// Returns the alignment that something at `position` has. That of zero is capped, to fit a number.
pub(super) fn alignment_at(position: u64) -> u64 {
    1 << position.trailing_zeros().min(32)
}

pub(super) fn alignment(section: &Section) -> u64 {
    section.sh_addralign.get(Le).max(1)
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

pub(super) fn splice_of<Entry: Pod>(entries: &[Entry]) -> Splice {
    pod::bytes_of_slice(entries).into()
}
