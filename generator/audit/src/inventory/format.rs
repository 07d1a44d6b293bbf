//! Tells formats apart by their content, and hands each to its reader.

use super::breakdown::Purpose;
use super::found::{Found, Piece};
use super::source::Source;
use super::wheel::Unpacker;
use super::{archive, bare, elf, fatbin, host, wheel};
use crate::error::Result;
use crate::limits;
use crate::model::Module;

/// Room for the comments that open a PTX file.
pub const HEAD_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Host,
    Cubin,
    Fatbin,
    Ptx,
    Archive,
    ThinArchive,
    Wheel,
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
            _ if bare::is_ptx(head) => Format::Ptx,
            _ => Format::Unknown,
        }
    }
}

pub fn head(source: &Source) -> Result<Vec<u8>> {
    source.read(0..source.len().min(HEAD_BYTES))
}

/// What is in no known format is just bytes.
pub fn read(source: &Source, unpacker: &Unpacker) -> Result<Found> {
    let head = head(source)?;
    let pieces = match Format::of(&head) {
        Format::Archive | Format::Wheel if source.depth >= limits::NESTING => {
            let limit = limits::NESTING;
            let message = format!(
                "archives and wheels are nested past the limit of {limit}; unpack the outer ones"
            );
            return Err(source.error(0, message));
        }
        Format::ThinArchive => {
            let message = "a thin archive names files beside it, so audit it where it was built";
            return Err(source.error(0, message));
        }
        Format::Archive => return archive::read(source, unpacker),
        Format::Wheel => return wheel::read(source, unpacker),
        Format::Host => return host::read(source),
        Format::Unknown => return Ok(Found::of(Purpose::OtherFiles, source.len())),
        Format::Fatbin => fatbin::containers(source, 0..source.len())?,
        Format::Ptx => vec![Piece::bare(bare::ptx(source, &head)?)],
        Format::Cubin => {
            let bytes = source.len();
            source.limit(0, "a module", bytes, limits::MODULE_BYTES)?;
            let module = Module { payload_bytes: bytes, raw_bytes: bytes, ..bare::cubin(source)? };
            vec![Piece::bare(module)]
        }
    };
    let mut found = Found::default();
    found.count_around(&pieces, 0..source.len(), Purpose::FatbinHeaders);
    found.add_binary(source, pieces);
    Ok(found)
}
