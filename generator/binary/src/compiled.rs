//! Reads the device code of an object that nvcc has just made. A build has the object in memory, so
//! it needs none of the readers of packages.

use std::io::Read;

use object::{Object, ObjectSection};

use crate::fatbin::{
    CONTAINER_HEADER_BYTES, Compression, ENTRY_HEADER_BYTES, Module, SECTIONS, field,
};

pub struct Entry<'a> {
    pub module: Module,
    payload: &'a [u8],
}

/// Lists the object's cubins and PTX. Returns `None` if it, or a fat binary in it, is damaged.
pub fn entries(object: &[u8]) -> Option<Vec<Entry<'_>>> {
    let file = object::File::parse(object).ok()?;
    let mut found = Vec::new();
    for section in file.sections().filter(|it| it.name().is_ok_and(|it| SECTIONS.contains(&it))) {
        let mut rest = section.data().ok()?;
        // Zeros align the next container.
        while let Some(start) = rest.iter().position(|byte| *byte != 0) {
            let (header, after) =
                rest[start..].split_at_checked(CONTAINER_HEADER_BYTES as usize)?;
            let mut entries;
            (entries, rest) = after.split_at_checked(field(header, 8, 8) as usize)?;
            while !entries.is_empty() {
                let module = Module::of_header(entries.get(..ENTRY_HEADER_BYTES as usize)?).ok()?;
                let payload;
                (payload, entries) = entries
                    .get(module.header_bytes as usize..)?
                    .split_at_checked(module.payload_bytes as usize)?;
                found.push(Entry { module, payload });
            }
        }
    }
    Some(found)
}

impl Entry<'_> {
    /// Returns `None` if the compressed data is damaged.
    pub fn decompressed(&self) -> Option<Vec<u8>> {
        let compressed = &self.payload[..self.module.compressed_bytes as usize];
        match self.module.compression {
            Compression::None => Some(self.payload.to_vec()),
            Compression::Lz4 => {
                lz4_flex::decompress(compressed, self.module.raw_bytes as usize).ok()
            }
            Compression::Zstd => {
                let mut decoder = ruzstd::decoding::StreamingDecoder::new(compressed).ok()?;
                let mut code = Vec::new();
                decoder.read_to_end(&mut code).ok().map(|_| code)
            }
        }
    }
}
