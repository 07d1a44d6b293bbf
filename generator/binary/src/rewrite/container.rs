//! Builds a fat binary container from some of another's entries.

use std::io;

use super::Splice;
use crate::blob::Blob;
use crate::fatbin::{Compression, LZ4_FLAG, Module, SIGNATURE, ZSTD_FLAG, field, padded};
use crate::inventory::Spool;

pub fn of_entries(entries: impl IntoIterator<Item = Splice>) -> Splice {
    let mut body = Splice::default();
    entries.into_iter().for_each(|entry| body.push(entry));
    let mut container = Splice::from(&[SIGNATURE, &body.len().to_le_bytes()].concat()[..]);
    container.push(body);
    container
}

/// Returns the module's entry as it lies in `data`.
pub fn entry(data: &Blob, module: &Module) -> Splice {
    data.slice(module.offset, module.stored_bytes()).expect("the reader checked it").into()
}

/// A module's bytes after they were compressed again.
pub struct Recompressed<'a> {
    pub compression: Compression,
    pub payload: &'a [u8],
    pub raw_bytes: u64,
}

/// Returns the module's entry with a new payload. That waits in `spool`, because a library's
/// payloads together can take gigabytes.
pub fn recompressed_entry(
    data: &Blob,
    module: &Module,
    new: &Recompressed,
    spool: &Spool,
) -> io::Result<Splice> {
    let mut header = vec![0; module.header_bytes as usize];
    data.read_at(module.offset, &mut header)?;
    let bytes = new.payload.len() as u64;
    let padded = padded(bytes);
    let flag = if new.compression == Compression::Lz4 { LZ4_FLAG } else { ZSTD_FLAG };
    let flags = field(&header, 0x28, 8) & !(LZ4_FLAG | ZSTD_FLAG) | flag;
    for (offset, size, value) in
        [(0x08, 8, padded), (0x10, 4, bytes), (0x28, 8, flags), (0x38, 8, new.raw_bytes)]
    {
        header[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    let slot = spool.reserve(bytes)?;
    slot.write_at(0, new.payload)?;
    let mut entry = Splice::from(Blob::of_vec(header));
    entry.push(slot.blob());
    entry.pad_to(module.header_bytes + padded);
    Ok(entry)
}
