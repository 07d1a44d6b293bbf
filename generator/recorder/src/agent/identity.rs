//! Gives modules and files the names by which a recording knows them.
//!
//! These digests are part of the usage file's format, and must never change. They only tell honest
//! files apart: a collision keeps a module that could have gone.

use std::ops::Range;

/// `slim` keeps a file's identity in a section of this name, if the file has no build ID.
pub const BUILD_SECTION: &str = ".kernsmith.build";
/// Without a build ID, a file is known by the contents of these sections.
const DIGESTED_SECTIONS: [&str; 3] = [".text", ".rodata", ".nv_fatbin"];
const CHUNK_BYTES: u64 = 1 << 20;
const LARGEST_TABLE_BYTES: u64 = 64 << 20;
const SHT_PROGBITS: u64 = 1;
pub(super) const SHT_SYMTAB: u64 = 2;

fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_add(1)
}

pub(super) fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

pub fn digest(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let start = mix(0, bytes.len() as u64);
    mix(words.iter().map(|word| u64::from_le_bytes(*word)).fold(start, mix), integer(rest))
}

/// Drops the zeros at a module's end, since a fat binary may have padded it with them.
pub fn unpadded(module: &[u8]) -> &[u8] {
    &module[..module.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)]
}

/// Digests the names of a module's kernels, in any order. PTX and the cubin that the driver makes
/// of it have the same result.
pub fn kernel_set<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    names.into_iter().map(digest).fold(0, u64::wrapping_add)
}

/// Gives a range of a file, or `None` if it cannot.
pub type ReadRange<'a> = &'a dyn Fn(Range<u64>) -> Option<Vec<u8>>;

pub(super) struct Section {
    name: Vec<u8>,
    pub kind: u64,
    pub address: u64,
    pub range: Range<u64>,
    pub link: usize,
}

pub(super) fn table(read: ReadRange, range: &Range<u64>) -> Option<Vec<u8>> {
    (range.end - range.start <= LARGEST_TABLE_BYTES).then(|| read(range.clone()))?
}

fn string_at(strings: &[u8], offset: u64) -> &[u8] {
    let rest = strings.get(offset as usize..).unwrap_or_default();
    rest.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// Lists the sections of a 64-bit, little-endian ELF file.
pub(super) fn sections(read: ReadRange) -> Option<Vec<Section>> {
    const LONGEST_NAME: usize = 32;
    let header = read(0..64).filter(|header| header.starts_with(b"\x7fELF\x02\x01"))?;
    let start = integer(&header[0x28..0x30]);
    let headers = read(start..start.checked_add(64 * integer(&header[0x3c..0x3e]))?)?;
    let range = |header: &[u8]| {
        let start = integer(&header[0x18..0x20]);
        start..start.saturating_add(integer(&header[0x20..0x28]))
    };
    let names = table(read, &range(headers.chunks(64).nth(integer(&header[0x3e..]) as usize)?))?;
    let section = |header: &[u8]| {
        let start = integer(&header[..4]);
        let short = &names[..names.len().min(start as usize + LONGEST_NAME)];
        let (kind, link) = (integer(&header[4..8]), integer(&header[0x28..0x2c]) as usize);
        let (name, address) = (string_at(short, start).to_vec(), integer(&header[0x10..0x18]));
        Section { name, kind, address, range: range(header), link }
    };
    Some(headers.chunks(64).map(section).collect())
}

/// Returns `kernel_set` of a cubin's kernels.
pub(super) fn kernel_set_of_cubin(cubin: &[u8]) -> Option<u64> {
    const STT_FUNC: u8 = 2;
    const IS_KERNEL: u8 = 0x10;
    let part = |range: &Range<u64>| cubin.get(range.start as usize..range.end as usize);
    let sections = sections(&|range| part(&range).map(<[u8]>::to_vec))?;
    let table = sections.iter().find(|section| section.kind == SHT_SYMTAB)?;
    let strings = part(&sections.get(table.link)?.range)?;
    let symbols = part(&table.range)?.chunks_exact(24);
    let kernels = symbols.filter(|it| it[4] & 0xf == STT_FUNC && it[5] & IS_KERNEL != 0);
    Some(kernel_set(kernels.map(|symbol| string_at(strings, integer(&symbol[..4])))))
}

/// Names one build of a library or an executable. Copying, `strip`, patchelf and `slim` keep it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub id: String,
    /// The file states its ID. Otherwise that is a digest, which a change to the file would lose.
    pub is_stated: bool,
}

pub fn build_of(read: ReadRange) -> Option<Build> {
    // A note has three 32-bit fields and the name `GNU` before its contents.
    const NOTE_HEADER_BYTES: usize = 16;
    let sections = sections(read)?;
    let named = |name: &str| sections.iter().find(|section| section.name == name.as_bytes());
    if let Some(section) = named(".note.gnu.build-id") {
        let note = table(read, &section.range)?;
        let id = note.get(NOTE_HEADER_BYTES..)?.iter().map(|byte| format!("{byte:02x}")).collect();
        return Some(Build { id, is_stated: true });
    }
    if let Some(section) = named(BUILD_SECTION) {
        let id = String::from_utf8(table(read, &section.range)?).ok()?;
        return Some(Build { id, is_stated: true });
    }
    let mut state = 0;
    let digested = DIGESTED_SECTIONS.into_iter().filter_map(named);
    for Section { range, .. } in digested.filter(|section| section.kind == SHT_PROGBITS) {
        for start in range.clone().step_by(CHUNK_BYTES as usize) {
            state =
                mix(state, digest(&read(start..range.end.min(start.checked_add(CHUNK_BYTES)?))?));
        }
    }
    Some(Build { id: format!("{state:016x}"), is_stated: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_stay_as_stored_recordings_have_them() {
        assert_eq!(
            [digest(b""), digest(b"_Z5scalePfi")],
            [11400714819323198486, 2676328755439792834]
        );
        assert_eq!(kernel_set([&b"a"[..], b"b"]), kernel_set([&b"b"[..], b"a"]));
    }
}
