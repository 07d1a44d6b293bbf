//! Limits the sizes that a file may declare. More is refused before it is allocated or written.

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// This limits one cubin, PTX or LTO module, both stored and decompressed.
pub const MODULE_BYTES: u64 = GIB;
/// This limits a table of sections or of their names, and an archive's index.
pub const TABLE_BYTES: u64 = 256 * MIB;
/// This limits one unpacked member of a package.
pub const MEMBER_BYTES: u64 = 8 * GIB;
/// This limits all the unpacked members of a package, with those of the packages inside it.
pub const PACKAGE_BYTES: u64 = 32 * GIB;
/// This limits the header, long name and attributes of one member of a tar archive.
pub const TAR_HEADER_BYTES: u64 = MIB;
/// This limits the headers of all the members of a compressed tar archive together.
pub const TAR_HEADERS_BYTES: u64 = GIB;
/// This limits the window that xz and zstd keep in memory to decompress a file.
pub const WINDOW_BYTES: u64 = 256 * MIB;
/// Archives and packages may lie this deep inside one another.
pub const NESTING: u32 = 4;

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
