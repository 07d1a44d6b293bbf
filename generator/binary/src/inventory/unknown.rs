//! Handles files whose format has no reader. Each is searched for device code, or listed as unread.

use super::breakdown::Purpose;
use super::embedded;
use super::found::Found;
use super::input::Input;
use crate::error::Result;

const CHUNK_BYTES: u64 = 256 << 10;

/// These formats may hold device code where no search would see it. Each row has a magic, the
/// magic's offset, and a name for messages.
const OPAQUE: [(&[u8], usize, &str); 17] = [
    (b"7z\xbc\xaf\x27\x1c", 0, "a 7z archive"),
    (b"Rar!\x1a\x07", 0, "a RAR archive"),
    (b"MSCF\0\0\0\0", 0, "a cabinet"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0, "an MSI package or another compound file"),
    (b"\xef\xbe\xad\xdeNullsoft", 4, "an NSIS installer"),
    (b"\xed\xab\xee\xdb", 0, "an RPM package"),
    (b"07070", 0, "a cpio archive"),
    (b"hsqs", 0, "a SquashFS image"),
    (b"SIF_MAGIC", 32, "a Singularity image"),
    (b"\x04\x22\x4d\x18", 0, "an LZ4 file"),
    (b"LZIP\x01", 0, "an lzip file"),
    (b"\x89LZO\0", 0, "an lzop file"),
    (b"\x5d\0\0\x80\0", 0, "an LZMA file"),
    (b"\x1f\x9d\x90", 0, "a file from `compress`"),
    (b"BC\xc0\xde", 0, "LLVM bitcode"),
    (b"\xde\xc0\x17\x0b", 0, "LLVM bitcode"),
    (b"\0\0\xff\xff\x01\0", 0, "an object from MSVC's /GL"),
];

/// Names the format of a file that starts with `head`, if it is one of `OPAQUE`.
pub fn opaque_format(head: &[u8]) -> Option<&'static str> {
    let found = OPAQUE
        .iter()
        .find(|(magic, at, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    // A text file may start with the same letters or digits, but has no zero byte.
    found.filter(|(magic, ..)| !magic.is_ascii() || head.contains(&0)).map(|(.., what)| *what)
}

/// Searches a file of unknown format for device code. `head` is its first bytes.
pub fn read(input: &Input, head: &[u8]) -> Result<Found> {
    if head.starts_with(b"#!") && has_nul(input)? {
        return Ok(Found::unread(input, "a script with an archive appended"));
    }
    // Without the format, there is no telling a damaged file from one that splits its contents.
    let Ok(regions) = embedded::search(input, 0..input.len()) else {
        return Ok(Found::unread(input, "an unknown format with incomplete device code"));
    };
    let mut found = Found::default();
    found.count_around(&regions, 0..input.len(), Purpose::OtherFiles);
    found.add_binary(input, regions);
    Ok(found)
}

fn has_nul(input: &Input) -> Result<bool> {
    for start in (0..input.len()).step_by(CHUNK_BYTES as usize) {
        if input.read(start..input.len().min(start + CHUNK_BYTES))?.contains(&0) {
            return Ok(true);
        }
    }
    Ok(false)
}
