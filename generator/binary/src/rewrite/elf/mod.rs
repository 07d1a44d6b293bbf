//! Rewrites ELF files for x86-64 and aarch64.
//!
//! In an object, a section simply gets shorter. In a library or an executable no host code or data
//! may change its address, so `linked` moves the containers together and takes the pages that this
//! frees out of the file.

mod code_references;
mod displaced;
mod file;
mod holes;
mod layout;
mod linked;
mod object_file;
mod packing;
mod pointers;
mod sections;

pub use self::file::ElfFile;
pub use self::linked::{LinkedChanges, LinkedCopy};
pub use self::pointers::check_pointers;
