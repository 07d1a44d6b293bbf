//! Tells formats apart by their content, and hands each to its reader.

use super::breakdown::Purpose;
use super::compressed::{self, Codec};
use super::found::{Found, Region};
use super::input::Input;
use super::unpacker::Unpacker;
use super::{archive, bare, coff, elf, fatbin, host, tarball, unknown, wheel};
use crate::error::Result;
use crate::fatbin::Module;
use crate::limits;

/// This much is read to tell a format, which leaves room for the comments that open a PTX file.
pub const HEAD_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Host,
    Windows(coff::Kind),
    Cubin,
    Fatbin,
    Ptx,
    Archive,
    ThinArchive,
    Wheel,
    Tar,
    Compressed(Codec),
    /// The format is recognised but has no reader, and it may hold device code.
    Opaque(&'static str),
    Unknown,
}

impl Format {
    pub fn of(head: &[u8]) -> Format {
        match head {
            _ if bare::is_cubin(head) => Format::Cubin,
            _ if head.starts_with(elf::MAGIC) => Format::Host,
            _ if head.starts_with(fatbin::MAGIC) => Format::Fatbin,
            _ if head.starts_with(b"!<arch>\n") => Format::Archive,
            _ if head.starts_with(b"!<thin>\n") => Format::ThinArchive,
            _ if head.starts_with(wheel::MAGIC) => Format::Wheel,
            _ if tarball::is_tar(head) => Format::Tar,
            _ if bare::is_ptx(head) => Format::Ptx,
            _ => (Codec::of(head).map(Format::Compressed))
                .or_else(|| coff::Kind::of(head).map(Format::Windows))
                .or_else(|| unknown::opaque_format(head).map(Format::Opaque))
                .unwrap_or(Format::Unknown),
        }
    }

    pub fn is_archive(self) -> bool {
        matches!(self, Format::Archive | Format::Wheel | Format::Tar | Format::Compressed(_))
    }
}

pub fn head(input: &Input) -> Result<Vec<u8>> {
    input.read(0..input.len().min(HEAD_BYTES))
}

pub fn read(input: &Input, unpacker: &Unpacker) -> Result<Found> {
    let head = head(input)?;
    let regions = match Format::of(&head) {
        format if format.is_archive() && input.depth >= limits::NESTING => {
            let limit = limits::NESTING;
            let message = format!(
                "archives and packages are nested past the limit of {limit}; unpack the outer ones"
            );
            return Err(input.error(0, message));
        }
        Format::ThinArchive => {
            let message = "a thin archive names files beside it, so audit it where it was built";
            return Err(input.error(0, message));
        }
        Format::Archive => return archive::read(input, unpacker),
        Format::Wheel => return wheel::read(input, unpacker),
        Format::Host => return host::read(input),
        Format::Windows(kind) => return coff::read(input, kind),
        Format::Tar => return tarball::read(input, unpacker),
        Format::Compressed(codec) => return compressed::read(input, codec, unpacker),
        Format::Opaque(what) => return Ok(Found::unread(input, what)),
        Format::Unknown => return unknown::read(input, &head),
        Format::Fatbin => fatbin::containers(input, 0..input.len())?,
        Format::Ptx => vec![Region::bare(bare::ptx(input, &head)?)],
        Format::Cubin => {
            let bytes = input.len();
            input.limit(0, "a module", bytes, limits::MODULE_BYTES)?;
            let module = Module { payload_bytes: bytes, raw_bytes: bytes, ..bare::cubin(input)? };
            vec![Region::bare(module)]
        }
    };
    let mut found = Found::default();
    found.count_around(&regions, 0..input.len(), Purpose::FatbinHeaders);
    found.add_binary(input, regions);
    Ok(found)
}
