//! Finds the device code in files, and accounts for all their other bytes.
//!
//! Formats go by content, and reads are small: no file is ever loaded or mapped.

pub mod archive;
mod bare;
mod breakdown;
mod coff;
mod compressed;
pub(crate) mod elf;
mod embedded;
mod fatbin;
mod files;
mod format;
mod found;
mod host;
mod input;
mod spool;
mod tarball;
mod unknown;
mod unpacker;
pub(crate) mod wheel;

use std::path::PathBuf;

pub use self::breakdown::{HOST_DEBUG, STRIPPABLE_SYMBOLS};
pub use self::coff::is_object as is_coff_object;
use self::files::Files;
pub use self::format::{Format, HEAD_BYTES};
pub(crate) use self::host::DEBUG_PREFIXES;
pub use self::input::{Input, Reader, text};
pub use self::spool::Spool;
pub(crate) use self::unpacker::Unpacker;
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::model::{Inventory, Progress};

/// Reads files and folders. An error lists every file that could not be read.
pub fn of_paths(paths: &[PathBuf], progress: &dyn Progress) -> Result<Inventory> {
    let mut files = Files::new(progress);
    paths.iter().for_each(|path| files.add_path(path));
    let inventory = files.finish()?;
    match paths.first() {
        // An empty folder is an error, since it would pass any budget.
        Some(path) if inventory.files.is_empty() => {
            Err(Error::new(path.display().to_string(), None, "the folder holds no files"))
        }
        _ => Ok(inventory),
    }
}

pub fn of_bytes(name: &str, bytes: &[u8]) -> Result<Inventory> {
    of_input(&Input::new(name, Blob::of_bytes(bytes)))
}

pub fn of_input(input: &Input) -> Result<Inventory> {
    let mut files = Files::new(&());
    files.add_bytes(input);
    files.finish()
}
