//! Reads an ELF file's tables, and nothing that they point to.

use std::ops::Range;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, Pod, pod};

use super::input::{Input, text};
use crate::error::Result;

pub const MAGIC: &[u8] = b"\x7fELF";
/// Section names are cut to this length, which tells their kinds apart. A function's can be huge.
const NAME_BYTES: usize = 64;

pub struct Tables {
    pub os_abi: u8,
    pub flags: u32,
    /// These are the ranges of the file header, the section table and the segment table.
    pub headers: [Range<u64>; 3],
    /// Only sections with bytes in the file are listed, and their ranges are not yet checked.
    pub sections: Vec<Extent>,
    /// Only `PT_LOAD` segments are listed.
    pub segments: Vec<Extent>,
}

/// A section or a segment.
pub struct Extent {
    pub name: String,
    pub kind: elf::SectionType,
    pub is_loaded: bool,
    pub is_code: bool,
    pub is_writable: bool,
    pub offset: u64,
    pub bytes: u64,
}

impl Extent {
    pub fn range(&self, input: &Input) -> Result<Range<u64>> {
        match self.name.as_str() {
            "" => input.span(self.offset, self.bytes, input.len(), "a segment or a section"),
            name => {
                input.span(self.offset, self.bytes, input.len(), format_args!("section {name:?}"))
            }
        }
    }
}

pub fn tables(input: &Input) -> Result<Tables> {
    match input.table(0, 16, "the ELF header")?[4] {
        1 => tables_of::<FileHeader32<Endianness>>(input),
        _ => tables_of::<FileHeader64<Endianness>>(input),
    }
}

fn tables_of<Header: FileHeader<Endian = Endianness>>(input: &Input) -> Result<Tables> {
    let (header, header_range) = table::<Header>(input, 0, 1, "the ELF header")?;
    let header = header[0];
    let endian = header.endian().ok().filter(|_| header.is_supported());
    let endian = endian.ok_or_else(|| input.corrupt(4, "the ELF class or version is unknown"))?;

    let (section_headers, section_table, names) = sections(input, &header, endian)?;
    let mut sections = Vec::new();
    for (index, section) in section_headers.iter().enumerate() {
        let (kind, bytes) = (section.sh_type(endian), section.sh_size(endian).into());
        if kind == elf::SHT_NULL || kind == elf::SHT_NOBITS || bytes == 0 {
            continue;
        }
        let name = match names.get(section.sh_name(endian) as usize..) {
            Some(name) => text(&name[..name.len().min(NAME_BYTES)]),
            None if names.is_empty() => String::new(),
            None => {
                let at = section_table.start + (index * size_of_val(section)) as u64;
                return Err(input.corrupt(at, "a section's name lies outside the table of names"));
            }
        };
        let flags = section.sh_flags(endian);
        sections.push(Extent {
            name,
            kind,
            is_loaded: flags.contains(elf::SHF_ALLOC),
            is_code: flags.contains(elf::SHF_EXECINSTR),
            is_writable: flags.contains(elf::SHF_WRITE),
            offset: section.sh_offset(endian).into(),
            bytes,
        });
    }

    let (offset, count) = (header.e_phoff(endian).into(), header.e_phnum(endian).into());
    let (segments, segment_table) =
        table::<Header::ProgramHeader>(input, offset, count, "the table of segments")?;
    let loaded = segments.iter().filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
    let segments = loaded.map(|segment| Extent {
        name: String::new(),
        kind: elf::SHT_PROGBITS,
        is_loaded: true,
        is_code: segment.p_flags(endian).contains(elf::PF_X),
        is_writable: segment.p_flags(endian).contains(elf::PF_W),
        offset: segment.p_offset(endian).into(),
        bytes: segment.p_filesz(endian).into(),
    });
    Ok(Tables {
        os_abi: header.e_ident().os_abi.0,
        flags: header.e_flags(endian).0,
        headers: [header_range, section_table, segment_table],
        sections,
        segments: segments.collect(),
    })
}

/// The section headers, their range in the file, and the table of their names.
type Sections<Header> = (Vec<<Header as FileHeader>::SectionHeader>, Range<u64>, Vec<u8>);

pub fn sections<Header: FileHeader>(
    input: &Input,
    header: &Header,
    endian: Header::Endian,
) -> Result<Sections<Header>> {
    const WHAT: &str = "the table of sections";
    let offset = header.e_shoff(endian).into();
    if offset == 0 {
        return Ok((Vec::new(), 0..0, Vec::new()));
    }
    // The first header holds the numbers that do not fit in 16 bits.
    let first = table::<Header::SectionHeader>(input, offset, 1, WHAT)?.0[0];
    let count = match header.e_shnum(endian) {
        0 => first.sh_size(endian).into(),
        count => count.into(),
    };
    let (headers, range) = table::<Header::SectionHeader>(input, offset, count, WHAT)?;
    let index = match header.e_shstrndx(endian) {
        elf::SHN_UNDEF => return Ok((headers, range, Vec::new())),
        elf::SHN_XINDEX => first.sh_link(endian),
        index => index.0.into(),
    };
    let names = headers.get(index as usize).filter(|it| it.sh_type(endian) == elf::SHT_STRTAB);
    let names = names.ok_or_else(|| input.corrupt(offset, format!("{WHAT} lacks their names")))?;
    let (start, bytes) = (names.sh_offset(endian).into(), names.sh_size(endian).into());
    let names = input.table(start, bytes, "the table of section names")?;
    Ok((headers, range, names))
}

/// Reads `count` entries at `offset`, and returns them with their range in the file.
pub fn table<Entry: Pod>(
    input: &Input,
    offset: u64,
    count: u64,
    what: &str,
) -> Result<(Vec<Entry>, Range<u64>)> {
    if count == 0 {
        return Ok((Vec::new(), 0..0));
    }
    let bytes = input.table(offset, count.saturating_mul(size_of::<Entry>() as u64), what)?;
    let entries = pod::slice_from_all_bytes(&bytes).expect("whole entries, of any alignment");
    Ok((entries.to_vec(), offset..offset + bytes.len() as u64))
}
