//! The most that a file may declare. More is refused before it is allocated or written.

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// One cubin, PTX or LTO module, stored or decompressed.
pub const MODULE_BYTES: u64 = GIB;
/// An ELF file's section headers or their names, or an archive's index.
pub const TABLE_BYTES: u64 = 256 * MIB;
/// One member of a wheel, unpacked.
pub const WHEEL_MEMBER_BYTES: u64 = 8 * GIB;
/// All members of a wheel, unpacked, with those of the wheels inside it.
pub const WHEEL_BYTES: u64 = 32 * GIB;
/// Archives and wheels inside one another.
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
