//! Reads the headers of fat binaries: containers of cubin, PTX and LTO entries.

use std::ops::Range;

use super::found::Region;
use super::input::{Input, text};
use crate::error::Result;
pub use crate::fatbin::SIGNATURE;
use crate::fatbin::{CONTAINER_HEADER_BYTES, ENTRY_HEADER_BYTES, Module, field};
use crate::limits;

pub const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
const ENTRY_VERSION: u64 = 0x0101;
const LONGEST_SOURCE_NAME: u64 = 4096;

/// Reads a range that must hold nothing but containers, and zeros that align them.
pub fn containers(input: &Input, range: Range<u64>) -> Result<Vec<Region>> {
    let mut regions = Vec::new();
    let mut next = range.start;
    while let Some(start) = input.first_nonzero(next..range.end)? {
        let region = container(input, start, range.end)?;
        next = region.range.end;
        regions.push(region);
    }
    Ok(regions)
}

/// Tells whether an entry follows the signature at `offset`. Programs that read or write fat
/// binaries hold the signature alone.
pub fn has_entry(input: &Input, offset: u64, end: u64) -> Result<bool> {
    let entry = offset + CONTAINER_HEADER_BYTES;
    if entry + ENTRY_HEADER_BYTES > end {
        return Ok(false);
    }
    let header = input.read(entry..entry + ENTRY_HEADER_BYTES)?;
    let header_bytes = field(&header, 0x04, 4);
    Ok(field(&header, 0x02, 2) == ENTRY_VERSION
        && (ENTRY_HEADER_BYTES..=u16::MAX.into()).contains(&header_bytes))
}

pub fn container(input: &Input, offset: u64, end: u64) -> Result<Region> {
    let range = input.span(offset, CONTAINER_HEADER_BYTES, end, "a fat binary's header")?;
    let header = input.read(range.clone())?;
    if !header.starts_with(SIGNATURE) {
        return Err(input.corrupt(offset, "a fat binary of version 1 should start here"));
    }
    let bytes = field(&header, 8, 8).saturating_add(CONTAINER_HEADER_BYTES);
    let mut next = range.end;
    let range = input.span(offset, bytes, end, "a fat binary")?;
    let mut modules = Vec::new();
    while next < range.end {
        let module = entry(input, next, range.end)?;
        next += module.stored_bytes();
        modules.push(module);
    }
    Ok(Region { range, is_container: true, section: String::new(), modules })
}

fn entry(input: &Input, offset: u64, end: u64) -> Result<Module> {
    const WHAT: &str = "a fat binary's entry";
    let header = input.read(input.span(offset, ENTRY_HEADER_BYTES, end, WHAT)?)?;
    let module = Module::of_header(&header)
        .map_err(|fault| input.corrupt(offset, format!("{WHAT} {fault}")))?;
    let Module { header_bytes, payload_bytes, raw_bytes, .. } = module;
    input.span(offset, header_bytes.saturating_add(payload_bytes), end, WHAT)?;
    input.limit(offset, WHAT, raw_bytes.max(payload_bytes), limits::MODULE_BYTES)?;

    let (name_offset, name_bytes) = (field(&header, 0x20, 4), field(&header, 0x24, 4));
    let mut name = None;
    if name_offset != 0 && name_bytes != 0 {
        let (start, end) = (offset + name_offset, offset + header_bytes);
        input.span(start, name_bytes, end, "an entry's source name")?;
        name = Some(text(&input.read(start..start + name_bytes.min(LONGEST_SOURCE_NAME))?));
    }

    Ok(Module { offset, source: name.filter(|name| !name.is_empty()), ..module })
}
