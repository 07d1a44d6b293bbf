//! Reads static libraries: GNU, BSD, thin and Windows's.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use object::ReadCache;
use object::read::archive::{ArchiveFile, ArchiveMember};

use super::breakdown::Purpose;
use super::format;
use super::found::Found;
use super::input::Input;
use super::unpacker::Unpacker;
use crate::error::{Error, Result};
use crate::limits;

pub(crate) const MAGIC_BYTES: u64 = 8;
pub(crate) const HEADER_BYTES: u64 = 60;

pub struct Member {
    /// A thin archive gives the path relative to its own folder.
    pub path: PathBuf,
    /// The range is empty in a thin archive, which holds no contents.
    pub range: Range<u64>,
}

impl Member {
    pub fn name_in(&self, archive: &Input) -> String {
        format!("{}({})", archive.name, self.path.display())
    }

    /// Returns the member's contents, unless `archive` is thin.
    pub fn input(&self, archive: &Input) -> Input {
        let (name, member, depth) = (self.name_in(archive), self.file_name(), archive.depth + 1);
        Input { name, member, depth, ..archive.part(self.range.clone()) }
    }

    pub fn file_name(&self) -> Option<String> {
        Some(self.path.file_name()?.to_string_lossy().into_owned())
    }
}

pub(super) fn read(input: &Input, unpacker: &Unpacker) -> Result<Found> {
    let members = members(input)?;
    let contents: u64 = members.iter().map(|member| member.range.end - member.range.start).sum();
    let mut found = Found::of(Purpose::ArchiveIndex, input.len() - contents);
    let mut errors = Vec::new();
    for member in members {
        match format::read(&member.input(input), unpacker) {
            Ok(inner) => found.append(inner),
            Err(error) => errors.push(error),
        }
    }
    Error::all(errors).map(|()| found)
}

pub fn members(input: &Input) -> Result<Vec<Member>> {
    let (start, names) = check_index(input)?;
    let mut next = start;
    let cache = ReadCache::new(input.reader());
    let malformed = |offset, cause| input.corrupt(offset, format!("in the archive: {cause}"));
    let archive = ArchiveFile::parse(&cache).map_err(|cause| malformed(next, cause))?;
    let ordinary = |member: object::Result<ArchiveMember>| {
        let member = member.map_err(|cause| malformed(next, cause))?;
        let path = PathBuf::from(OsStr::from_bytes(member.name()));
        let (offset, bytes) = member.file_range();
        let range = input.span(offset, bytes, input.len(), format_args!("member {path:?}"))?;
        next = range.end.next_multiple_of(2);
        Ok(Member { path, range })
    };
    let members = if archive.is_thin() {
        thin_members(input, start, &input.read(names)?)?
    } else {
        archive.members().map(ordinary).collect::<Result<_>>()?
    };

    // A file truncated between two members looks whole, except that its index points past the end.
    let in_index = |cause| malformed(MAGIC_BYTES, cause);
    for symbol in archive.symbols().map_err(in_index)?.into_iter().flatten() {
        let offset = symbol.map_err(in_index)?.offset().0;
        input.span(offset, HEADER_BYTES, input.len(), "a member that the index lists")?;
    }
    Ok(members)
}

/// Lists a thin archive's members, each named by an `/OFFSET` into `names`. The `object` crate
/// refuses `/OFFSET:ORIGIN`, which `ar` writes for the members of an ordinary archive that it adds.
fn thin_members(input: &Input, start: u64, names: &[u8]) -> Result<Vec<Member>> {
    let member = |offset| {
        let header = input.table(offset, HEADER_BYTES, "a member's header")?;
        let name = header[..16].strip_prefix(b"/").and_then(|field| {
            let name = names.get(number(field)? as usize..)?;
            name[..memchr::memchr(b'\n', name)?].strip_suffix(b"/")
        });
        let name = name.ok_or_else(|| input.corrupt(offset, "a member has no name"))?;
        Ok(Member { path: OsStr::from_bytes(name).into(), range: offset..offset })
    };
    (start..input.len()).step_by(HEADER_BYTES as usize).map(member).collect()
}

/// Parses the decimal number at the start of `field`.
pub(crate) fn number(field: &[u8]) -> Option<u64> {
    str::from_utf8(field.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}

/// Checks the sizes of the index and the table of long names, which are read whole. Returns where
/// they end, and where the names lie.
fn check_index(input: &Input) -> Result<(u64, Range<u64>)> {
    const WHAT: &str = "the archive's index";
    let (mut next, mut names) = (MAGIC_BYTES, 0..0);
    while next < input.len() {
        let header = input.table(next, HEADER_BYTES, "a member's header")?;
        let mut name = header[..16].trim_ascii_end().to_vec();
        if name.starts_with(b"#1/") {
            // BSD's long names follow the header.
            let start = next + HEADER_BYTES;
            name = input.read(start..input.len().min(start + 16))?;
        }
        if !matches!(&name[..], b"/" | b"//" | b"/SYM64/") && !name.starts_with(b"__.SYMDEF") {
            break;
        }
        let bytes = number(&header[48..58]);
        let bytes = bytes.ok_or_else(|| input.corrupt(next, format!("{WHAT} has no size")))?;
        let range = input.span(next + HEADER_BYTES, bytes, input.len(), WHAT)?;
        input.limit(next, WHAT, bytes, limits::TABLE_BYTES)?;
        next = range.end.next_multiple_of(2);
        if name == b"//" {
            names = range;
        }
    }
    Ok((next, names))
}
