//! Reads static libraries: GNU, BSD and thin.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use object::ReadCache;
use object::read::archive::ArchiveFile;

use super::breakdown::Purpose;
use super::format;
use super::found::Found;
use super::source::Source;
use super::wheel::Unpacker;
use crate::error::{Error, Result};
use crate::limits;

const MAGIC_BYTES: u64 = 8;
const HEADER_BYTES: u64 = 60;

pub struct Member {
    /// In a thin archive, relative to its folder.
    pub path: PathBuf,
    /// Empty in a thin archive.
    pub range: Range<u64>,
}

impl Member {
    pub fn name_in(&self, archive: &Source) -> String {
        format!("{}({})", archive.name, self.path.display())
    }

    pub fn file_name(&self) -> Option<String> {
        Some(self.path.file_name()?.to_string_lossy().into_owned())
    }
}

pub fn read(source: &Source, unpacker: &Unpacker) -> Result<Found> {
    let members = members(source)?;
    let contents: u64 = members.iter().map(|member| member.range.end - member.range.start).sum();
    let mut found = Found::of(Purpose::ArchiveIndex, source.len() - contents);
    let mut errors = Vec::new();
    for member in members {
        let (name, file_name) = (member.name_in(source), member.file_name());
        let inner = Source {
            name,
            member: file_name,
            depth: source.depth + 1,
            ..source.part(member.range)
        };
        match format::read(&inner, unpacker) {
            Ok(inner) => found.append(inner),
            Err(error) => errors.push(error),
        }
    }
    Error::all(errors).map(|()| found)
}

pub fn members(source: &Source) -> Result<Vec<Member>> {
    let mut next = end_of_tables(source)?;
    let cache = ReadCache::new(source.reader());
    let malformed = |offset, cause| source.corrupt(offset, format!("in the archive: {cause}"));
    let archive = ArchiveFile::parse(&cache).map_err(|cause| malformed(next, cause))?;
    let mut members = Vec::new();
    for member in archive.members() {
        let member = member.map_err(|cause| malformed(next, cause))?;
        let path = PathBuf::from(OsStr::from_bytes(member.name()));
        let (offset, bytes) =
            if member.is_thin() { (next + HEADER_BYTES, 0) } else { member.file_range() };
        let range = source.span(offset, bytes, source.len(), format_args!("member {path:?}"))?;
        next = range.end.next_multiple_of(2);
        members.push(Member { path, range });
    }

    // Only the index shows a cut that falls between two members.
    let in_index = |cause| malformed(MAGIC_BYTES, cause);
    for symbol in archive.symbols().map_err(in_index)?.into_iter().flatten() {
        let offset = symbol.map_err(in_index)?.offset().0;
        source.span(offset, HEADER_BYTES, source.len(), "a member that the index lists")?;
    }
    Ok(members)
}

/// Checks the sizes of the index and the table of long names, which are read whole.
fn end_of_tables(source: &Source) -> Result<u64> {
    const WHAT: &str = "the archive's index";
    let mut next = MAGIC_BYTES;
    while next < source.len() {
        let header = source.table(next, HEADER_BYTES, "a member's header")?;
        let mut name = header[..16].trim_ascii_end().to_vec();
        if name.starts_with(b"#1/") {
            // BSD's long names follow the header.
            let start = next + HEADER_BYTES;
            name = source.read(start..source.len().min(start + 16))?;
        }
        if !matches!(&name[..], b"/" | b"//" | b"/SYM64/") && !name.starts_with(b"__.SYMDEF") {
            break;
        }
        let bytes = str::from_utf8(&header[48..58]).ok().and_then(|it| it.trim_end().parse().ok());
        let bytes = bytes.ok_or_else(|| source.corrupt(next, format!("{WHAT} has no size")))?;
        let range = source.span(next + HEADER_BYTES, bytes, source.len(), WHAT)?;
        source.limit(next, WHAT, bytes, limits::TABLE_BYTES)?;
        next = range.end.next_multiple_of(2);
    }
    Ok(next)
}
