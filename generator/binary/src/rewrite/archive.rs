//! Writes a static library in which some members are replaced.

use std::collections::HashMap;
use std::ops::Range;

use super::{Attempt, Refusal, Splice, require};
use crate::inventory::Input;
use crate::inventory::archive::{HEADER_BYTES, MAGIC_BYTES, Member, number};

const SIZE_FIELD: Range<usize> = 48..58;
const OTHER_FORMAT: &str = "it is an archive in BSD's or Windows's format";

/// A member whose entry in `contents` is `None` stays as it is.
pub fn rewrite(
    input: &Input,
    members: &[Member],
    contents: Vec<Option<Splice>>,
) -> Attempt<Splice> {
    let old = Splice::from(input.data.clone());
    let first_header = members.first().map_or(input.len(), |it| it.range.start - HEADER_BYTES);
    let mut new = old.slice(0..first_header);
    let mut headers = HashMap::new();
    for (member, contents) in members.iter().zip(contents) {
        let at = member.range.start - HEADER_BYTES;
        let mut header = input.read(at..member.range.start)?;
        let size = member.range.end - member.range.start;
        require(
            header.ends_with(b"`\n") && number(&header[SIZE_FIELD]) == Some(size),
            OTHER_FORMAT,
        )?;
        let contents = contents.unwrap_or_else(|| old.slice(member.range.clone()));
        header[SIZE_FIELD].copy_from_slice(format!("{:<10}", contents.len()).as_bytes());
        headers.insert(at, new.len());
        new.push(&header[..]);
        new.push(contents);
        if new.len() % 2 == 1 {
            new.push(&b"\n"[..]);
        }
    }
    let index = moved_index(input, first_header, &headers)?;
    new.patched(index).ok_or(Refusal::NotUnderstood(OTHER_FORMAT))
}

/// Makes the patch that points the index of symbols at the members' new headers. The index is a
/// count and that many offsets, all big-endian, and then the symbols' names.
fn moved_index(
    input: &Input,
    first_header: u64,
    headers: &HashMap<u64, u64>,
) -> Attempt<Vec<(u64, Splice)>> {
    let (mut next, mut patches) = (MAGIC_BYTES, Vec::new());
    while next < first_header {
        let header = input.table(next, HEADER_BYTES, "a member's header")?;
        let size = number(&header[SIZE_FIELD]).ok_or(Refusal::NotUnderstood(OTHER_FORMAT))?;
        let start = next + HEADER_BYTES;
        next = (start + size).next_multiple_of(2);
        let width = match header[..16].trim_ascii_end() {
            b"//" => continue,
            b"/" if patches.is_empty() => 4,
            b"/SYM64/" if patches.is_empty() => 8,
            _ => return Err(Refusal::NotUnderstood(OTHER_FORMAT)),
        };
        let mut index = input.table(start, size, "the archive's index")?;
        let value = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let mut fields = index.chunks_exact_mut(width);
        let count = fields.next().map_or(0, |count| value(count));
        for field in fields.take(count as usize) {
            let stray = || input.corrupt(start, "the index points between two members");
            let moved = headers.get(&value(field)).ok_or_else(stray)?;
            field.copy_from_slice(&moved.to_be_bytes()[8 - width..]);
        }
        patches.push((start, Splice::from(&index[..])));
    }
    Ok(patches)
}
