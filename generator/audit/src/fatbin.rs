//! Lists the device code in an ELF file's fat binaries. Not a public interface.

use std::fmt;

use object::{Object, ObjectSection};

const SECTIONS: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];
const MAGIC: u64 = 0xBA55_ED50;
const CONTAINER_HEADER_BYTES: u64 = 16;
const SMALLEST_ENTRY_HEADER_BYTES: u64 = 64;
const SUFFIX_FLAGS: [(u64, &str); 2] = [(0x10_0000, "a"), (0x20_0000, "f")];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Cubin,
    Ptx,
    Lto,
    Other,
}

/// One cubin or PTX module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub sm: u32,
    /// `a`, `f` or nothing.
    pub suffix: &'static str,
    /// In the file, with the entry's header and padding.
    pub stored_bytes: u64,
    /// After decompression.
    pub raw_bytes: u64,
}

#[derive(Debug)]
pub enum Error {
    Elf(object::Error),
    Malformed,
}

pub fn read_elf(file: &[u8]) -> Result<Vec<Entry>, Error> {
    let file = object::File::parse(file).map_err(Error::Elf)?;
    let mut entries = Vec::new();
    for section in file.sections().filter(|s| s.name().is_ok_and(|name| SECTIONS.contains(&name))) {
        let containers = section.data().map_err(Error::Elf)?;
        entries.extend(read_containers(containers).ok_or(Error::Malformed)?);
    }
    Ok(entries)
}

fn read_containers(mut bytes: &[u8]) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    // Zeros align the next container.
    while let Some(start) = bytes.iter().position(|byte| *byte != 0) {
        bytes = &bytes[start..];
        let header = take(&mut bytes, CONTAINER_HEADER_BYTES)?;
        if field(header, 0, 4)? != MAGIC {
            return None;
        }
        let mut body = take(&mut bytes, field(header, 8, 8)?)?;
        while !body.is_empty() {
            entries.push(take_entry(&mut body)?);
        }
    }
    Some(entries)
}

fn take_entry(bytes: &mut &[u8]) -> Option<Entry> {
    let header_bytes = field(bytes, 0x04, 4).filter(|size| *size >= SMALLEST_ENTRY_HEADER_BYTES)?;
    let header = take(bytes, header_bytes)?;
    let payload_bytes = field(header, 0x08, 8)?;
    take(bytes, payload_bytes)?;
    let (flags, decompressed_bytes) = (field(header, 0x28, 8)?, field(header, 0x38, 8)?);
    Some(Entry {
        kind: match field(header, 0x00, 2)? {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            8 => Kind::Lto,
            _ => Kind::Other,
        },
        sm: field(header, 0x1c, 4)?.try_into().ok()?,
        suffix: SUFFIX_FLAGS.iter().find(|(flag, _)| flags & flag != 0).map_or("", |(_, s)| s),
        stored_bytes: header_bytes + payload_bytes,
        raw_bytes: if decompressed_bytes == 0 { payload_bytes } else { decompressed_bytes },
    })
}

fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Option<&'a [u8]> {
    bytes.split_off(..usize::try_from(count).ok()?)
}

/// A little-endian integer.
fn field(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    let bytes = bytes.get(offset..offset + size)?;
    Some(bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Cubin => "cubin",
            Kind::Ptx => "ptx",
            Kind::Lto => "lto",
            Kind::Other => "other",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Elf(cause) => write!(formatter, "not an ELF file: {cause}"),
            Error::Malformed => formatter.write_str("its fat binary is truncated or malformed"),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    fn container(kind: u8, flags: u64, payload: u64, decompressed: u64) -> Vec<u8> {
        let header = [u64::from(kind) | 64 << 32, payload, 0, 90 << 32, 0, flags, 0, decompressed];
        let words = [MAGIC | 1 << 32 | 16 << 48, 64 + payload].into_iter().chain(header);
        words.flat_map(u64::to_le_bytes).chain((0..payload).map(|_| 7)).collect()
    }

    #[test]
    fn reads_raw_and_compressed_entries_across_padding() {
        let bytes = [container(2, 0x10_8000, 24, 500), vec![0; 8], container(1, 0, 16, 0)].concat();
        let cubin =
            Entry { kind: Kind::Cubin, sm: 90, suffix: "a", stored_bytes: 88, raw_bytes: 500 };
        let ptx = Entry { kind: Kind::Ptx, sm: 90, suffix: "", stored_bytes: 80, raw_bytes: 16 };
        assert_eq!(read_containers(&bytes), Some(vec![cubin, ptx]));
    }

    #[test]
    fn refuses_every_truncation() {
        let bytes = container(2, 0, 24, 0);
        assert!((1..bytes.len()).all(|length| read_containers(&bytes[..length]).is_none()));
        assert!(matches!(read_elf(&bytes), Err(Error::Elf(_))));
    }
}
