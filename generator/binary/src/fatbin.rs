//! Describes a fat binary: a container of cubin, PTX and LTO entries, each with a header.

use std::fmt;

/// nvcc puts the containers that a program registers with the driver in this section.
pub const REGISTERED_SECTION: &str = ".nv_fatbin";
/// This section holds the containers whose code is yet to be linked.
pub const RELOCATABLE_SECTION: &str = "__nv_relfatbin";
pub const SECTIONS: [&str; 2] = [REGISTERED_SECTION, RELOCATABLE_SECTION];
/// A container starts with these bytes: the magic, version 1 and the header's size.
pub const SIGNATURE: &[u8] = &0x0010_0001_BA55_ED50_u64.to_le_bytes();
pub const CONTAINER_HEADER_BYTES: u64 = 16;
/// Every entry's header has this fixed part, which options and the source's name may follow.
pub const ENTRY_HEADER_BYTES: u64 = 64;
pub const LZ4_FLAG: u64 = 0x2000;
pub const ZSTD_FLAG: u64 = 0x8000;
const SUFFIX_FLAGS: [(u64, char); 2] = [(0x10_0000, 'a'), (0x20_0000, 'f')];
const PAYLOAD_ALIGNMENT: u64 = 8;

/// Returns the room that a payload of this size takes in its entry.
pub fn padded(bytes: u64) -> u64 {
    bytes.next_multiple_of(PAYLOAD_ALIGNMENT)
}

/// One cubin, PTX or LTO entry.
#[derive(Clone, Debug)]
pub struct Module {
    pub unit: usize,
    pub kind: Kind,
    pub arch: Arch,
    pub compression: Compression,
    /// The entry's header starts at this offset in `Binary::data`, and the payload follows it.
    pub offset: u64,
    /// A module outside any container has no header, so this is 0.
    pub header_bytes: u64,
    /// The payload's size includes its padding.
    pub payload_bytes: u64,
    /// This much of the payload is compressed data. It is 0 if the payload is raw.
    pub compressed_bytes: u64,
    pub raw_bytes: u64,
    /// The header names the source file only under `-lineinfo` or `-G`.
    pub source: Option<String>,
}

impl Module {
    /// Reads the first `ENTRY_HEADER_BYTES` of an entry. An error is the end of a sentence whose
    /// subject is the entry.
    pub fn of_header(header: &[u8]) -> Result<Module, String> {
        let (header_bytes, payload_bytes) = (field(header, 0x04, 4), field(header, 0x08, 8));
        if header_bytes < ENTRY_HEADER_BYTES {
            return Err(format!("has a header of {header_bytes} bytes"));
        }
        let kind = match field(header, 0x00, 2) {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            8 => Kind::Lto,
            _ => Kind::Other,
        };
        let (compression, compressed_bytes, raw_bytes) = match kind {
            Kind::Lto | Kind::Other => (Compression::None, 0, payload_bytes),
            Kind::Cubin | Kind::Ptx => packing(header)?,
        };
        let flags = field(header, 0x28, 8);
        let suffix =
            SUFFIX_FLAGS.iter().find(|(flag, _)| flags & flag != 0).map(|(_, letter)| *letter);
        Ok(Module {
            unit: 0,
            kind,
            arch: Arch { sm: field(header, 0x1c, 4) as u32, suffix },
            compression,
            offset: 0,
            header_bytes,
            payload_bytes,
            compressed_bytes,
            raw_bytes,
            source: None,
        })
    }

    pub fn stored_bytes(&self) -> u64 {
        self.header_bytes + self.payload_bytes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Cubin,
    Ptx,
    Lto,
    Other,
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

/// An architecture, which displays as `sm_90a` even for PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub sm: u32,
    /// The suffix is `a` for architecture-specific code, or `f` for family-specific code.
    pub suffix: Option<char>,
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sm_{}", self.sm)?;
        self.suffix.map_or(Ok(()), |suffix| write!(formatter, "{suffix}"))
    }
}

/// How a payload is compressed. LTO entries are never decoded, so they count as `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Compression {
    None,
    Lz4,
    Zstd,
}

/// Returns an entry's compression, its compressed size and its raw size.
fn packing(header: &[u8]) -> Result<(Compression, u64, u64), String> {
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

/// Reads a little-endian integer of `size` bytes.
pub fn field(header: &[u8], offset: usize, size: usize) -> u64 {
    header[offset..][..size].iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}
