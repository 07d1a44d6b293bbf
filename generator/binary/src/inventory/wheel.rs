//! Reads wheels, `.conda` packages and other zip files. Every member is inflated, to check its CRC.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;
use zip::ZipArchive;
use zip::read::{ArchiveOffset, Config};

use super::breakdown::Purpose;
use super::found::Found;
use super::input::{Input, Reader};
use super::unpacker::{ProgressReader, Unpacked, Unpacker};
use crate::error::{Error, Result};

/// Each member's header starts with these bytes.
pub const MAGIC: &[u8] = b"PK\x03\x04";
/// The data descriptor after a member has one of these sizes.
const DESCRIPTOR_BYTES: [u64; 5] = [0, 12, 16, 20, 24];

pub struct Member {
    pub index: usize,
    pub name: String,
    pub header: u64,
    packed: Range<u64>,
    pub bytes: u64,
}

pub fn open(input: &Input, unpacker: &Unpacker) -> Result<(ZipArchive<Reader>, Vec<Member>)> {
    // Left to guess, the zip crate could take a zip inside a truncated wheel for the whole.
    let config = Config { archive_offset: ArchiveOffset::Known(0) };
    let mut zip = ZipArchive::with_config(config, input.reader()).map_err(|cause| {
        input.corrupt(input.len(), format!("cannot read the zip directory at its end: {cause}"))
    })?;
    let members = members(input, &mut zip, unpacker)?;
    Ok((zip, members))
}

pub fn read(input: &Input, unpacker: &Unpacker) -> Result<Found> {
    let (zip, mut members) = open(input, unpacker)?;
    let progress = unpacker.progress_of(input);
    progress.start("unpacking", members.iter().map(|member| member.bytes).sum());

    // The largest go first, so that no thread is left alone with a large one at the end.
    members.sort_by_key(|member| Reverse(member.bytes));
    let unpack = |member| {
        let unpacked = unpack(input, zip.clone(), member, unpacker);
        (member, unpacked.and_then(|unpacked| unpacker.read(input, unpacked)))
    };
    let mut results: Vec<(&Member, _)> = members.iter().par_bridge().map(unpack).collect();
    results.sort_by_key(|(member, _)| (&member.name, member.index));

    let mut found = Found { has_package: true, ..Found::default() };
    let (mut headers, mut errors) = (input.len(), Vec::new());
    for (member, result) in results {
        let packed_bytes = member.packed.end - member.packed.start;
        headers -= packed_bytes;
        found.packed.add_member(member.name.clone(), packed_bytes);
        match result {
            Ok(inner) => found.append_unpacked(inner),
            Err(error) => errors.push(error),
        }
    }
    found.packed.add(Purpose::ZipHeaders, headers);
    Error::all(errors).map(|()| found)
}

fn members(
    input: &Input,
    zip: &mut ZipArchive<Reader>,
    unpacker: &Unpacker,
) -> Result<Vec<Member>> {
    let directory = zip.central_directory_start().min(input.len());
    let mut members = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).map_err(|cause| input.corrupt(directory, cause))?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let (what, header) = (format!("member {name:?}"), entry.header_start());
        let (listed_at, bytes) = (entry.central_header_start(), entry.size());
        unpacker.declare(input, listed_at, &what, bytes)?;

        let unreadable = |cause| input.corrupt(header, format!("cannot read {what}: {cause}"));
        let file = zip.by_index_raw(index).map_err(unreadable)?;
        let start = file.data_start().unwrap_or(header);
        let packed = input.span(start, file.compressed_size(), directory, &what)?;
        members.push(Member { index, name, header, packed, bytes });
    }

    members.sort_by_key(|member| member.header);
    let ends = [0].into_iter().chain(members.iter().map(|member| member.packed.end));
    let starts = members.iter().map(|member| member.header).chain([directory]);
    ends.zip(starts).try_for_each(|(end, start)| check_gap(input, end..start))?;
    Ok(members)
}

/// Checks that the `gap` between two members hides none that the zip directory lacks.
fn check_gap(input: &Input, gap: Range<u64>) -> Result<()> {
    if gap.end < gap.start {
        return Err(input.corrupt(gap.end, "two members overlap"));
    }
    for offset in DESCRIPTOR_BYTES.map(|bytes| gap.start + bytes) {
        // A descriptor's own CRC could look like the magic, but no header is that short.
        if offset + 30 <= gap.end && input.read(offset..offset + 4)? == MAGIC {
            return Err(input.corrupt(offset, "a member is missing from the zip directory"));
        }
    }
    Ok(())
}

pub fn unpack(
    input: &Input,
    mut zip: ZipArchive<Reader>,
    member: &Member,
    unpacker: &Unpacker,
) -> Result<Unpacked> {
    let Member { name, bytes, header, .. } = member;
    let file = zip.by_index(member.index).map_err(|cause| {
        let remedy = "unpack the file with another tool, and audit the folder";
        input.error(*header, format!("cannot open member {name:?}: {cause}; {remedy}"))
    })?;
    let corrupt = |cause| input.corrupt(*header, format!("cannot inflate {name:?}: {cause}"));
    let contents = ProgressReader(file, unpacker.progress_of(input));
    unpacker.unpack(format!("{}/{name}", input.name), *bytes, contents, corrupt)
}
