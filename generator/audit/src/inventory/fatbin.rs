//! Reads the headers of fat binaries: containers of cubin, PTX and LTO entries.

use std::ops::Range;

use super::found::Piece;
use super::source::{Source, text};
use crate::error::Result;
use crate::limits;
use crate::model::{Arch, Compression, Kind, Module};

pub const MAGIC: &[u8] = &0xBA55_ED50_u32.to_le_bytes();
/// The magic, version 1 and the header's size.
pub const SIGNATURE: &[u8] = &0x0010_0001_BA55_ED50_u64.to_le_bytes();
const CONTAINER_HEADER_BYTES: u64 = 16;
/// Options and the source's name may follow these.
const ENTRY_HEADER_BYTES: u64 = 64;
const ENTRY_VERSION: u64 = 0x0101;
const LONGEST_SOURCE_NAME: u64 = 4096;
const LZ4_FLAG: u64 = 0x2000;
const ZSTD_FLAG: u64 = 0x8000;
const SUFFIX_FLAGS: [(u64, char); 2] = [(0x10_0000, 'a'), (0x20_0000, 'f')];

/// `range` holds nothing but containers, and zeros that align them.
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

/// Whether an entry follows the signature at `offset`. Programs that read or write fat binaries
/// hold the signature alone.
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
    let (header_bytes, payload_bytes) = (field(&header, 0x04, 4), field(&header, 0x08, 8));
    if header_bytes < ENTRY_HEADER_BYTES {
        return Err(source.corrupt(offset, format!("{WHAT} has a header of {header_bytes} bytes")));
    }
    source.span(offset, header_bytes.saturating_add(payload_bytes), end, WHAT)?;

    let kind = match field(&header, 0x00, 2) {
        1 => Kind::Ptx,
        2 => Kind::Cubin,
        8 => Kind::Lto,
        _ => Kind::Other,
    };
    let (compression, compressed_bytes, raw_bytes) = match kind {
        Kind::Lto | Kind::Other => (Compression::None, 0, payload_bytes),
        Kind::Cubin | Kind::Ptx => {
            packing(&header).map_err(|fault| source.corrupt(offset, format!("{WHAT} {fault}")))?
        }
    };
    source.limit(offset, WHAT, raw_bytes.max(payload_bytes), limits::MODULE_BYTES)?;

    let (name_offset, name_bytes) = (field(&header, 0x20, 4), field(&header, 0x24, 4));
    let mut name = None;
    if name_offset != 0 && name_bytes != 0 {
        let (start, end) = (offset + name_offset, offset + header_bytes);
        source.span(start, name_bytes, end, "an entry's source name")?;
        name = Some(text(&source.read(start..start + name_bytes.min(LONGEST_SOURCE_NAME))?));
    }

    let flags = field(&header, 0x28, 8);
    let suffix = SUFFIX_FLAGS.iter().find(|(flag, _)| flags & flag != 0).map(|(_, letter)| *letter);
    Ok(Module {
        unit: 0,
        kind,
        arch: Arch { sm: field(&header, 0x1c, 4) as u32, suffix },
        compression,
        offset,
        header_bytes,
        payload_bytes,
        compressed_bytes,
        raw_bytes,
        source: name.filter(|name| !name.is_empty()),
    })
}

/// With the compressed and the raw size.
fn packing(header: &[u8]) -> std::result::Result<(Compression, u64, u64), String> {
    let (payload, compressed) = (field(header, 0x08, 8), field(header, 0x10, 4));
    let (flags, raw) = (field(header, 0x28, 8), field(header, 0x38, 8));
    let compression = match flags & (LZ4_FLAG | ZSTD_FLAG) {
        0 if compressed == 0 => return Ok((Compression::None, 0, payload)),
        LZ4_FLAG => Compression::Lz4,
        ZSTD_FLAG => Compression::Zstd,
        _ => return Err(format!("is compressed in an unknown way (flags {flags:#x})")),
    };
    if compressed == 0 || compressed > payload {
        return Err(format!("declares {compressed} compressed bytes in a payload of {payload}"));
    }
    Ok((compression, compressed, raw))
}

/// A little-endian integer.
fn field(header: &[u8], offset: usize, size: usize) -> u64 {
    header[offset..][..size].iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}
