//! Reads tar archives: a plain one where it lies, and a compressed one as it streams by.

use std::cell::Cell;
use std::io::{self, Read, Seek, SeekFrom};

use tar::{Archive, Entries, Entry};

use super::breakdown::Purpose;
use super::format;
use super::found::Found;
use super::input::{Input, text};
use super::unpacker::Unpacker;
use crate::error::{Error, Result};
use crate::limits;

const BLOCK_BYTES: u64 = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;
const LONGEST_NAME: usize = 4096;

/// Recognises a tar header by its magic, or by its checksum, since the oldest format has no magic.
pub fn is_tar(head: &[u8]) -> bool {
    let Some(block) = head.get(..BLOCK_BYTES as usize) else { return false };
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>();
    let expected = sum(block) - sum(&block[CHECKSUM]) + sum(&[b' '; 8]);
    matches!(&block[257..263], b"ustar\0" | b"ustar ") && block.contains(&0)
        || tar::Header::from_byte_slice(block).cksum().is_ok_and(|found| found == expected)
}

pub fn read(input: &Input, unpacker: &Unpacker) -> Result<Found> {
    let meter = Meter::default();
    let mut archive = Archive::new(Metered(input.reader(), &meter));
    let mut walk = Walk::new(input, &meter, false);
    let entries = archive.entries_with_seek().map_err(|cause| walk.corrupt(cause))?;
    walk.members(entries, |entry, name| {
        let (start, what) = (entry.raw_file_position(), format_args!("member {name:?}"));
        let range = input.span(start, entry.size(), input.len(), what)?;
        let name = format!("{}/{name}", input.name);
        let inner = Input { name, member: None, depth: input.depth + 1, ..input.part(range) };
        Ok(format::read(&inner, unpacker))
    })?;
    // Only a missing end block shows that the file was truncated between two members.
    input.span(walk.next, BLOCK_BYTES, input.len(), "the tar archive's end")?;
    walk.finish(archive.into_inner())
}

/// Reads a compressed tar archive. `stream` gives the decompressed bytes of `input`.
pub fn read_stream(input: &Input, stream: impl Read, unpacker: &Unpacker) -> Result<Found> {
    let meter = Meter::default();
    let mut archive = Archive::new(Metered(stream, &meter));
    let mut walk = Walk::new(input, &meter, true);
    let entries = archive.entries().map_err(|cause| walk.corrupt(cause))?;
    walk.members(entries, |entry, name| {
        unpacker.declare(input, 0, &format!("member {name:?}"), entry.size())?;
        let corrupt = |cause| input.corrupt(0, format!("cannot decompress {name:?}: {cause}"));
        let whole_name = format!("{}/{name}", input.name);
        let member = unpacker.unpack(whole_name, entry.size(), entry, corrupt)?;
        Ok(unpacker.read(input, member))
    })?;
    walk.finish(archive.into_inner())
}

struct Walk<'a> {
    input: &'a Input,
    meter: &'a Meter,
    is_stream: bool,
    found: Found,
    errors: Vec<Error>,
    /// The next header should start at this offset.
    next: u64,
    contents_bytes: u64,
}

impl<'a> Walk<'a> {
    fn new(input: &'a Input, meter: &'a Meter, is_stream: bool) -> Self {
        let (found, errors) = Default::default();
        Walk { input, meter, is_stream, found, errors, next: 0, contents_bytes: 0 }
    }

    /// Returns the offset for an error. An offset in a stream would mean nothing in the file.
    fn offset(&self) -> u64 {
        if self.is_stream { 0 } else { self.next }
    }

    fn corrupt(&self, cause: io::Error) -> Error {
        self.input.corrupt(self.offset(), format!("in the tar archive: {cause}"))
    }

    /// Calls `read` on each member. An outer error ends the walk; an inner one is that member's.
    fn members<R: Read>(
        &mut self,
        mut entries: Entries<R>,
        mut read: impl FnMut(&mut Entry<R>, &str) -> Result<Result<Found>>,
    ) -> Result<()> {
        let mut skipped_bytes = 0;
        loop {
            // The parser holds a long name in memory, whatever size its header declares.
            self.meter.allowance.set(limits::TAR_HEADER_BYTES + skipped_bytes);
            let Some(entry) = entries.next() else { return Ok(()) };
            let mut entry = entry.map_err(|cause| self.corrupt(cause))?;
            let path = entry.path_bytes();
            let name = text(&path[..path.len().min(LONGEST_NAME)]);
            let name = name.trim_start_matches("./");

            let kind = entry.header().entry_type();
            let bytes = match kind.is_gnu_sparse() {
                true => entry.header().entry_size().map_err(|cause| self.corrupt(cause))?,
                false => entry.size(),
            };
            // A sparse member's map lies between its header and its contents.
            let start = self.meter.position.get();
            let limit = |what, bytes, limit| self.input.limit(self.offset(), what, bytes, limit);
            limit("a member", bytes, limits::MEMBER_BYTES)?;
            if self.is_stream {
                limit("the headers", start - self.contents_bytes, limits::TAR_HEADERS_BYTES)?;
                limit("the package", start + bytes, limits::PACKAGE_BYTES)?;
            }

            skipped_bytes = if self.is_stream { bytes } else { 0 };
            if is_sparse(&mut entry) {
                let name = format!("{}/{name}", self.input.name);
                self.found.count(Purpose::Unread, bytes);
                self.found.list_unread(name, bytes, "a sparse member of a tar archive");
                self.contents_bytes += bytes;
            } else if bytes > 0 && !kind.is_pax_global_extensions() {
                self.meter.allowance.set(u64::MAX);
                match read(&mut entry, name)? {
                    Ok(inner) => self.found.append(inner),
                    Err(error) => self.errors.push(error),
                }
                self.contents_bytes += bytes;
                skipped_bytes = 0;
            }
            self.next = (start + bytes).next_multiple_of(BLOCK_BYTES);
        }
    }

    /// Reads to the end, because a decoder checks its checksum only there.
    fn finish(mut self, mut rest: impl Read) -> Result<Found> {
        self.meter.allowance.set(if self.is_stream { limits::MEMBER_BYTES } else { u64::MAX });
        let (mut chunk, mut has_data) = (vec![0; 64 << 10], false);
        while let count @ 1.. = rest.read(&mut chunk).map_err(|cause| self.corrupt(cause))? {
            has_data |= chunk[..count].iter().any(|byte| *byte != 0);
        }
        let length = self.meter.position.get();
        if has_data {
            let what = "data after the end of a tar archive";
            self.found.list_unread(self.input.name.clone(), length - self.next, what);
        }
        self.found.count(Purpose::TarHeaders, length - self.contents_bytes);
        Error::all(self.errors).map(|()| self.found)
    }
}

/// Recognises a sparse member, whose stored bytes leave out the file's holes.
fn is_sparse<R: Read>(entry: &mut Entry<R>) -> bool {
    let kind = entry.header().entry_type();
    kind.is_gnu_sparse()
        || kind.is_file()
            && (entry.pax_extensions().ok().flatten().into_iter().flatten().flatten())
                .any(|record| record.key_bytes().starts_with(b"GNU.sparse."))
}

#[derive(Default)]
struct Meter {
    position: Cell<u64>,
    /// A read fails once it goes past this many more bytes.
    allowance: Cell<u64>,
}

struct Metered<'a, R>(R, &'a Meter);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Meter { position, allowance } = self.1;
        let count = self.0.read(buffer)?;
        let left = allowance.get().checked_sub(count as u64);
        allowance.set(left.ok_or_else(|| io::Error::other("a header is past the limit"))?);
        position.set(position.get() + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to).inspect(|position| self.1.position.set(*position))
    }
}
