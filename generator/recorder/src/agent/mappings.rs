//! Lists the files that this process has mapped.
//!
//! The list comes from /proc. The dynamic loader's own list is behind a lock, which another thread
//! may hold while it waits for the driver.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::identity::build_of;

pub struct Mapping {
    pub addresses: Range<usize>,
    /// The first address holds the byte at this offset in the file.
    pub offset: u64,
    pub is_code: bool,
    pub path: PathBuf,
}

pub fn current() -> Vec<Mapping> {
    let listing = fs::read("/proc/self/maps").unwrap_or_default();
    listing.split(|byte| *byte == b'\n').filter_map(mapping).collect()
}

/// Reads a line such as `7f10-7f20 r-xp 00000000 08:01 1234    /usr/lib/libm.so.6`.
fn mapping(line: &[u8]) -> Option<Mapping> {
    let (fields, path) = line.split_at(line.iter().position(|byte| *byte == b'/')?);
    let (addresses, rest) = str::from_utf8(fields).ok()?.split_once(' ')?;
    let (start, end) = addresses.split_once('-')?;
    let address = |text| usize::from_str_radix(text, 16).ok();
    let (addresses, is_code) = (address(start)?..address(end)?, rest.get(2..3) == Some("x"));
    let offset = u64::from_str_radix(rest.split(' ').nth(1)?, 16).ok()?;
    Some(Mapping { addresses, offset, is_code, path: OsStr::from_bytes(path).into() })
}

/// Returns `None` for a file that is no ELF file. That includes one which was replaced since it was
/// mapped, because the kernel then adds ` (deleted)` to its path.
pub fn build_id(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    build_of(&|range| read_range(&file, range)).map(|build| build.id)
}

pub fn read_range(file: &File, range: Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).ok().map(|()| bytes)
}
