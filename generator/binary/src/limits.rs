//! The most that a file may declare. More is refused before it is allocated or written.

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One cubin, PTX or LTO module, stored or decompressed.
pub const MODULE_BYTES: u64 = GIB;
/// A table of sections or their names, or an archive's index.
pub const TABLE_BYTES: u64 = 256 * MIB;
/// One member of a package, unpacked.
pub const MEMBER_BYTES: u64 = 8 * GIB;
/// All members of a package, unpacked, with those of the packages inside it.
pub const PACKAGE_BYTES: u64 = 32 * GIB;
/// What describes one member of a tar archive: its header, long name and attributes.
pub const TAR_HEADER_BYTES: u64 = MIB;
/// That of all members of a compressed tar archive.
pub const TAR_HEADERS_BYTES: u64 = GIB;
/// What xz and zstd keep in memory to decompress a file.
pub const WINDOW_BYTES: u64 = 256 * MIB;
/// Archives and packages inside one another.
pub const NESTING: u32 = 4;

/// `Err` has the message.
pub fn check(what: &str, bytes: u64, limit: u64) -> Result<(), String> {
    if bytes <= limit {
        return Ok(());
    }
    let limit = match limit / GIB {
        0 => format!("{} MiB", limit / MIB),
        whole => format!("{whole} GiB"),
    };
    Err(format!(
        "{what} declares {bytes} bytes, which is past the limit of {limit}; \
         the file is corrupt, or must be split to be audited"
    ))
}
