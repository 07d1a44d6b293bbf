//! Reads the device code in an object that nvcc made, so that a build script need not compile the
//! auditor.

use std::io::Read;

use object::{Object, ObjectSection};

const SECTIONS: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];
const CONTAINER_HEADER_BYTES: usize = 16;
const PTX: usize = 1;
const CUBIN: usize = 2;
const LZ4_FLAG: usize = 0x2000;
const ZSTD_FLAG: usize = 0x8000;

/// The code for one architecture, with its header.
pub struct Module<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

/// `None` if the object or a fat binary in it is damaged.
pub fn modules(object: &[u8]) -> Option<Vec<Module<'_>>> {
    let file = object::File::parse(object).ok()?;
    let mut modules = Vec::new();
    for section in file.sections().filter(|it| it.name().is_ok_and(|it| SECTIONS.contains(&it))) {
        let mut rest = section.data().ok()?;
        // Zeros align the next container.
        while let Some(start) = rest.iter().position(|byte| *byte != 0) {
            let bytes = field(rest, start + 8, 8)?;
            let mut entries;
            (entries, rest) =
                rest.get(start + CONTAINER_HEADER_BYTES..)?.split_at_checked(bytes)?;
            while !entries.is_empty() {
                let (header, after) = entries.split_at_checked(field(entries, 0x04, 4)?)?;
                let payload;
                (payload, entries) = after.split_at_checked(field(header, 0x08, 8)?)?;
                modules.push(Module { header, payload });
            }
        }
    }
    Some(modules)
}

impl Module<'_> {
    /// As `audit` counts them.
    pub fn stored_bytes(&self) -> usize {
        self.header.len() + self.payload.len()
    }

    pub fn is_ptx(&self) -> bool {
        field(self.header, 0x00, 2) == Some(PTX)
    }

    pub fn is_cubin(&self) -> bool {
        field(self.header, 0x00, 2) == Some(CUBIN)
    }

    pub fn decompressed(&self) -> Option<Vec<u8>> {
        let compressed = self.payload.get(..field(self.header, 0x10, 4)?)?;
        match field(self.header, 0x28, 8)? & (LZ4_FLAG | ZSTD_FLAG) {
            LZ4_FLAG => lz4_flex::decompress(compressed, field(self.header, 0x38, 8)?).ok(),
            ZSTD_FLAG => {
                let mut decoder = ruzstd::decoding::StreamingDecoder::new(compressed).ok()?;
                let mut code = Vec::new();
                decoder.read_to_end(&mut code).ok().map(|_| code)
            }
            _ => Some(self.payload.to_vec()),
        }
    }
}

/// A little-endian integer.
fn field(bytes: &[u8], offset: usize, size: usize) -> Option<usize> {
    let bytes = bytes.get(offset..offset + size)?;
    Some(bytes.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
}
