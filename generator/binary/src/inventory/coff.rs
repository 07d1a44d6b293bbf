//! Reads the tables of Windows's files: PE libraries and executables, and COFF objects.

use std::ops::Range;

use object::pe::{self, AnonObjectHeaderBigobj, ImageFileHeader, ImageSectionHeader};
use object::read::coff::CoffHeader;
use object::{LittleEndian as Le, pod};

use super::breakdown::Purpose;
use super::elf::table;
use super::found::Found;
use super::host::{self, Claim};
use super::input::{Input, text};
use crate::error::Result;

const MACHINES: [pe::Machine; 3] =
    [pe::IMAGE_FILE_MACHINE_AMD64, pe::IMAGE_FILE_MACHINE_ARM64, pe::IMAGE_FILE_MACHINE_I386];
/// Each name is listed twice, because the linker cuts names to eight bytes.
const FATBIN_SECTIONS: [&str; 4] = [".nv_fatbin", ".nv_fatb", "__nv_relfatbin", "__nv_rel"];
const NAME_BYTES: usize = 64;
const RELOCATION_BYTES: u64 = size_of::<pe::ImageRelocation>() as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A DLL or an executable has its COFF header at this offset.
    Image(u64),
    Object,
    /// MSVC's `/bigobj` writes an object with a different header.
    BigObject,
}

impl Kind {
    pub fn of(head: &[u8]) -> Option<Kind> {
        if head.starts_with(b"MZ") {
            let at = u32::from_le_bytes(*head.get(0x3c..)?.first_chunk()?) as usize;
            return head.get(at..)?.starts_with(b"PE\0\0").then_some(Kind::Image(at as u64 + 4));
        }
        if let Ok((big, _)) = pod::from_bytes::<AnonObjectHeaderBigobj>(head)
            && big.class_id == pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID
        {
            return Some(Kind::BigObject);
        }
        // An object has no magic, but its first section's name follows the header.
        let (header, rest) = pod::from_bytes::<ImageFileHeader>(head).ok()?;
        let is_object = MACHINES.contains(&header.machine())
            && header.size_of_optional_header.get(Le) == 0
            && matches!(rest, [b'.' | b'/', second, ..] if second.is_ascii_alphanumeric());
        is_object.then_some(Kind::Object)
    }
}

pub fn is_object(head: &[u8]) -> bool {
    matches!(Kind::of(head), Some(Kind::Object | Kind::BigObject))
}

pub fn read(input: &Input, kind: Kind) -> Result<Found> {
    const WHAT: &str = "the COFF header";
    let start = match kind {
        Kind::Image(start) => start,
        Kind::Object => 0,
        Kind::BigObject => {
            let (header, range) = table::<AnonObjectHeaderBigobj>(input, 0, 1, WHAT)?;
            return read_sections(input, &header[0], range.end, false);
        }
    };
    let (header, range) = table::<ImageFileHeader>(input, start, 1, WHAT)?;
    let sections = range.end + u64::from(header[0].size_of_optional_header.get(Le));
    read_sections(input, &header[0], sections, kind != Kind::Object)
}

fn read_sections<Header: CoffHeader>(
    input: &Input,
    header: &Header,
    offset: u64,
    is_image: bool,
) -> Result<Found> {
    let count = header.number_of_sections().into();
    let (sections, headers) =
        table::<ImageSectionHeader>(input, offset, count, "the table of sections")?;
    let (symbols, strings) = symbols(input, header)?;
    let mut claims = vec![
        Claim::new(0..headers.end, Purpose::CoffHeaders),
        Claim::new(symbols, if is_image { Purpose::StrippableSymbols } else { Purpose::Symbols }),
    ];
    for section in &sections {
        let name = match section.name_offset() {
            Ok(Some(offset)) => strings.get(offset as usize..).unwrap_or_default(),
            _ => section.raw_name(),
        };
        let name = text(&name[..name.len().min(NAME_BYTES)]);
        let span = |offset: u32, bytes: u64| {
            input.span(offset.into(), bytes, input.len(), format_args!("section {name:?}"))
        };
        if let count @ 1.. = u64::from(section.number_of_relocations.get(Le)) {
            let range = span(section.pointer_to_relocations.get(Le), count * RELOCATION_BYTES)?;
            claims.push(Claim::new(range, Purpose::Relocations));
        }
        let (start, stored) =
            (section.pointer_to_raw_data.get(Le), section.size_of_raw_data.get(Le));
        if start != 0 && stored != 0 {
            let mut range = span(start, stored.into())?;
            // An image pads each section to whole sectors.
            if let used @ 1.. = section.virtual_size.get(Le)
                && is_image
            {
                range.end = range.start + u64::from(used.min(stored));
            }
            claims.push(Claim { range, purpose: purpose(section, &name), section: name });
        }
    }
    host::account(input, claims, false)
}

/// Returns the range of the symbols and strings, and the strings, which hold long section names.
fn symbols<Header: CoffHeader>(input: &Input, header: &Header) -> Result<(Range<u64>, Vec<u8>)> {
    const WHAT: &str = "the table of symbols";
    let start = u64::from(header.pointer_to_symbol_table());
    if start == 0 {
        return Ok((0..0, Vec::new()));
    }
    let bytes = u64::from(header.number_of_symbols()) * size_of::<Header::SymbolBytes>() as u64;
    let names = input.span(start, bytes, input.len(), WHAT)?.end;
    let length = table::<object::U32<Le>>(input, names, 1, WHAT)?.0[0].get(Le).into();
    Ok((start..names + length, input.table(names, length, WHAT)?))
}

fn purpose(section: &ImageSectionHeader, name: &str) -> Purpose {
    let has = |flag| section.characteristics.get(Le).contains(flag);
    // In an object, what follows a `$` only orders the parts of one section.
    match name.split('$').next().unwrap_or_default() {
        name if FATBIN_SECTIONS.contains(&name) => Purpose::FatbinHeaders,
        name if name.starts_with(".debug") => Purpose::Debug,
        ".pdata" | ".xdata" => Purpose::Unwind,
        ".reloc" => Purpose::Relocations,
        ".idata" | ".edata" => Purpose::Symbols,
        ".drectve" | ".rsrc" => Purpose::OtherSections,
        _ if has(pe::IMAGE_SCN_MEM_EXECUTE) => Purpose::Code,
        _ if has(pe::IMAGE_SCN_MEM_WRITE) => Purpose::WritableData,
        _ => Purpose::ReadOnlyData,
    }
}
