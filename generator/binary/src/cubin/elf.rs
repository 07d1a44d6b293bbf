//! Parses a cubin's ELF tables, and checks them once so that every range in them can be trusted.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SectionHeader64, Sym64};
use object::read::elf::FileHeader;

use crate::layout::ParseError;

const CUDA_MACHINE: u16 = 190;
const SYMBOL_TABLES: [u32; 2] = [2, 0x7000_0085];
const STRING_TABLE: u32 = 3;
const SYMBOL_SECTION_INDICES: u32 = 18;
/// Sections of these types have no bytes in the file. They are NULL, NOBITS, and the types that
/// relocatable cubins use for global, local and (twice) shared memory.
const WITHOUT_BYTES: [u32; 6] = [0, 8, 0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];
const FIRST_RESERVED_INDEX: u16 = 0xff00;
const EXTENDED_INDEX: u16 = 0xffff;
const FUNCTION: u8 = 2;
/// Relocatable cubins have a type of their own for variables.
const OBJECTS: [u8; 2] = [1, 13];
const ENTRY_POINT: u8 = 0x10;

pub struct Elf<'a> {
    pub raw: &'a [u8],
    pub sections: Vec<Section<'a>>,
}

#[derive(Default)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: Range<usize>,
    /// The range is empty if the section takes no space, or is an alias of an earlier section.
    pub bytes: Range<usize>,
    /// This is the size in memory, which for shared memory is not the size in the file.
    pub size: u64,
    pub link: usize,
    pub info: u32,
    /// A string table lists its strings here, in order and without their terminators.
    pub strings: Vec<Range<usize>>,
    pub symbols: Vec<Symbol<'a>>,
    kind: u32,
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub entry: Range<usize>,
    /// This is an index into `Elf::sections`, or 0 if the symbol has no section.
    pub section: usize,
    pub value: u64,
    pub size: u64,
    pub is_function: bool,
    pub is_kernel: bool,
    pub is_variable: bool,
}

impl<'a> Elf<'a> {
    pub fn parse(raw: &'a [u8]) -> Result<Self, ParseError> {
        let header = FileHeader64::<LE>::parse(raw)
            .ok()
            .filter(|header| header.is_little_endian() && header.e_machine(LE).0 == CUDA_MACHINE)
            .ok_or_else(|| ParseError::new(0, "there is no ELF header of a 64-bit CUDA program"))?;
        let table = usize::try_from(header.e_shoff(LE)).unwrap_or(usize::MAX);
        let bad_table = |_| ParseError::new(table, "the section table is cut short or malformed");
        let headers = header.section_headers(LE, raw).map_err(bad_table)?;
        let names = header.shstrndx(LE, raw).map_err(bad_table)? as usize;
        let segments = header.program_headers(LE, raw).map_err(|_| {
            ParseError::new(
                header.e_phoff(LE) as usize,
                "the segment table is cut short or malformed",
            )
        })?;

        let sections = entries(table, headers).map(|(at, header)| Section::new(raw, at, header));
        let mut elf = Elf { raw, sections: sections.collect::<Result<_, _>>()? };
        let tables = [
            (0, size_of_val(header)),
            (table, size_of_val(headers)),
            (header.e_phoff(LE) as usize, size_of_val(segments)),
        ];
        elf.separate_sections(tables.map(|(start, length)| start..start + length))?;
        for section in elf.sections.iter_mut().filter(|section| section.kind == STRING_TABLE) {
            section.strings = strings(raw, section.bytes.clone());
        }
        for (index, header) in headers.iter().enumerate() {
            let at = elf.sections[index].header.start;
            elf.sections[index].name = elf.string(names, header.sh_name.get(LE), at)?;
        }
        elf.read_symbols()?;
        Ok(elf)
    }

    /// Returns the first symbol table. From sm_100 there is a second, which repeats it.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        self.sections.iter().map(|s| &s.symbols[..]).find(|table| !table.is_empty()).unwrap_or(&[])
    }

    /// Leaves each byte in at most one section or table.
    fn separate_sections(&mut self, tables: [Range<usize>; 3]) -> Result<(), ParseError> {
        let sections = self.sections.iter().enumerate().map(|(i, s)| (s.bytes.clone(), Some(i)));
        let tables = tables.into_iter().map(|bytes| (bytes, None));
        let mut all: Vec<_> = tables.chain(sections).filter(|(b, _)| !b.is_empty()).collect();
        all.sort_by_key(|(bytes, _)| bytes.start);
        let mut previous = 0..0;
        for (bytes, section) in all {
            match section {
                _ if bytes.start >= previous.end => previous = bytes,
                Some(index) if bytes == previous => self.sections[index].bytes = 0..0,
                _ => return Err(ParseError::new(bytes.start, "two sections overlap")),
            }
        }
        Ok(())
    }

    fn read_symbols(&mut self) -> Result<(), ParseError> {
        let mut extended: Vec<&[u8]> = vec![&[]; self.sections.len()];
        for section in self.sections.iter().filter(|s| s.kind == SYMBOL_SECTION_INDICES) {
            if let Some(indices) = extended.get_mut(section.link) {
                *indices = &self.raw[section.bytes.clone()];
            }
        }
        for (index, extended) in extended.into_iter().enumerate() {
            if SYMBOL_TABLES.contains(&self.sections[index].kind) {
                self.sections[index].symbols = self.symbols_of(&self.sections[index], extended)?;
            }
        }
        Ok(())
    }

    fn symbols_of(&self, table: &Section, extended: &[u8]) -> Result<Vec<Symbol<'a>>, ParseError> {
        let symbols =
            object::pod::slice_from_all_bytes::<Sym64<LE>>(&self.raw[table.bytes.clone()])
                .map_err(|_| {
                    ParseError::new(table.header.start, "a symbol table ends within a symbol")
                })?;
        let extended = extended.as_chunks().0;
        let read = |(index, (entry, symbol)): (usize, (Range<usize>, &Sym64<LE>))| {
            let section = match symbol.st_shndx.get(LE).0 {
                EXTENDED_INDEX => {
                    extended.get(index).map_or(0, |i| u32::from_le_bytes(*i) as usize)
                }
                FIRST_RESERVED_INDEX.. => 0,
                section => section.into(),
            };
            if section >= self.sections.len() {
                return Err(ParseError::new(entry.start, "a symbol's section does not exist"));
            }
            let kind = symbol.st_info.0 & 0xf;
            Ok(Symbol {
                name: self.string(table.link, symbol.st_name.get(LE), entry.start)?,
                entry,
                section,
                value: symbol.st_value.get(LE),
                size: symbol.st_size.get(LE),
                is_function: kind == FUNCTION,
                is_kernel: kind == FUNCTION && symbol.st_other.0 & ENTRY_POINT != 0,
                is_variable: OBJECTS.contains(&kind),
            })
        };
        entries(table.bytes.start, symbols).enumerate().map(read).collect()
    }

    /// Looks up a name. Its end comes from `Section::strings`, since a name can be kilobytes long.
    fn string(&self, table: usize, offset: u32, named_at: usize) -> Result<&'a [u8], ParseError> {
        let find = || {
            let table = self.sections.get(table).filter(|table| table.kind == STRING_TABLE)?;
            let start = table.bytes.start + offset as usize;
            if *self.raw[..table.bytes.end].get(start)? == 0 {
                return Some(&self.raw[..0]);
            }
            let string = table.strings.get(table.strings.partition_point(|s| s.end <= start))?;
            self.raw.get(start..string.end)
        };
        find().ok_or_else(|| ParseError::new(named_at, "a name lies outside its string table"))
    }
}

impl Section<'_> {
    fn new(raw: &[u8], at: Range<usize>, header: &SectionHeader64<LE>) -> Result<Self, ParseError> {
        let (kind, size) = (header.sh_type.get(LE).0, header.sh_size.get(LE));
        let bytes = match size == 0 || !takes_space(kind) {
            true => 0..0,
            false => within(&(0..raw.len()), header.sh_offset.get(LE), size)
                .ok_or_else(|| ParseError::new(at.start, "a section runs past the end"))?,
        };
        let (link, info) = (header.sh_link.get(LE) as usize, header.sh_info.get(LE));
        Ok(Section { header: at, bytes, size, link, info, kind, ..Section::default() })
    }
}

/// Tells whether a section of this type has its bytes in the file.
pub fn takes_space(kind: u32) -> bool {
    !WITHOUT_BYTES.contains(&kind)
}

/// Returns the `size` bytes at `offset` within `outer`, if they fit.
pub fn within(outer: &Range<usize>, offset: u64, size: u64) -> Option<Range<usize>> {
    let end = offset.checked_add(size).filter(|end| *end <= outer.len() as u64)?;
    Some(outer.start + offset as usize..outer.start + end as usize)
}

fn entries<T>(start: usize, table: &[T]) -> impl Iterator<Item = (Range<usize>, &T)> {
    let at = move |index| start + index * size_of::<T>();
    table.iter().enumerate().map(move |(index, entry)| (at(index)..at(index + 1), entry))
}

fn strings(raw: &[u8], table: Range<usize>) -> Vec<Range<usize>> {
    let mut start = table.start;
    let ends = memchr::memchr_iter(0, &raw[table.clone()]).map(|end| table.start + end);
    ends.map(|end| std::mem::replace(&mut start, end + 1)..end).filter(|s| !s.is_empty()).collect()
}
