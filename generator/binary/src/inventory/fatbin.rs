//! Reads the headers of fat binaries: containers of cubin, PTX and LTO entries.

use std::ops::Range;

use super::found::Piece;
use super::source::{Source, text};
use crate::error::Result;
pub use crate::fatbin::SIGNATURE;
use crate::fatbin::{CONTAINER_HEADER_BYTES, ENTRY_HEADER_BYTES, Module, field};
use crate::limits;

pub const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
const ENTRY_VERSION: u64 = 0x0101;
const LONGEST_SOURCE_NAME: u64 = 4096;

/// Reads a range that must hold nothing but containers, and zeros that align them.
pub fn containers(source: &Source, range: Range<u64>) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut next = range.start;
    while let Some(start) = first_nonzero(source, next..range.end)? {
        let piece = container(source, start, range.end)?;
        next = piece.range.end;
        pieces.push(piece);
    }
    Ok(pieces)
}

fn first_nonzero(source: &Source, range: Range<u64>) -> Result<Option<u64>> {
    const STEP: u64 = 1024;
    for start in range.clone().step_by(STEP as usize) {
        let bytes = source.read(start..range.end.min(start + STEP))?;
        if let Some(index) = bytes.iter().position(|byte| *byte != 0) {
            return Ok(Some(start + index as u64));
        }
    }
    Ok(None)
}

/// Tells whether an entry follows the signature at `offset`. Programs that read or write fat
/// binaries hold the signature alone.
pub fn has_entry(source: &Source, offset: u64, end: u64) -> Result<bool> {
    let entry = offset + CONTAINER_HEADER_BYTES;
    if entry + ENTRY_HEADER_BYTES > end {
        return Ok(false);
    }
    let header = source.read(entry..entry + ENTRY_HEADER_BYTES)?;
    let header_bytes = field(&header, 0x04, 4);
    Ok(field(&header, 0x02, 2) == ENTRY_VERSION
        && (ENTRY_HEADER_BYTES..=u16::MAX.into()).contains(&header_bytes))
}

pub fn container(source: &Source, offset: u64, end: u64) -> Result<Piece> {
    let range = source.span(offset, CONTAINER_HEADER_BYTES, end, "a fat binary's header")?;
    let header = source.read(range.clone())?;
    if !header.starts_with(SIGNATURE) {
        return Err(source.corrupt(offset, "a fat binary of version 1 should start here"));
    }
    let bytes = field(&header, 8, 8).saturating_add(CONTAINER_HEADER_BYTES);
    let mut next = range.end;
    let range = source.span(offset, bytes, end, "a fat binary")?;
    let mut modules = Vec::new();
    while next < range.end {
        let module = entry(source, next, range.end)?;
        next += module.stored_bytes();
        modules.push(module);
    }
    Ok(Piece { range, is_container: true, section: String::new(), modules })
}

fn entry(source: &Source, offset: u64, end: u64) -> Result<Module> {
    const WHAT: &str = "a fat binary's entry";
    let header = source.read(source.span(offset, ENTRY_HEADER_BYTES, end, WHAT)?)?;
    let module = Module::of_header(&header)
        .map_err(|fault| source.corrupt(offset, format!("{WHAT} {fault}")))?;
    let Module { header_bytes, payload_bytes, raw_bytes, .. } = module;
    source.span(offset, header_bytes.saturating_add(payload_bytes), end, WHAT)?;
    source.limit(offset, WHAT, raw_bytes.max(payload_bytes), limits::MODULE_BYTES)?;

    let (name_offset, name_bytes) = (field(&header, 0x20, 4), field(&header, 0x24, 4));
    let mut name = None;
    if name_offset != 0 && name_bytes != 0 {
        let (start, end) = (offset + name_offset, offset + header_bytes);
        source.span(start, name_bytes, end, "an entry's source name")?;
        name = Some(text(&source.read(start..start + name_bytes.min(LONGEST_SOURCE_NAME))?));
    }

    Ok(Module { offset, source: name.filter(|name| !name.is_empty()), ..module })
}
