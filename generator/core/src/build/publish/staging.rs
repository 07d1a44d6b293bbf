//! Writes each new file under a temporary name beside its final path.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempPath;

use crate::error::{IoContext, Result};
use crate::system;

const PREFIX: &str = ".kernsmith-staged-";

pub fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath> {
    let is_shared_library = path.extension().is_some_and(|extension| extension == "so");
    // The user's umask narrows these permissions, as it would for any new file.
    let mode = Permissions::from_mode(if is_shared_library { 0o777 } else { 0o666 });
    let parent = system::create_parent(path)?;
    let file = tempfile::Builder::new().prefix(PREFIX).permissions(mode).tempfile_in(parent);
    let mut file = file.cannot("write", path)?;
    file.as_file_mut().write_all(bytes).cannot("write", path)?;
    if path.extension().is_some_and(|extension| extension == "a") || is_shared_library {
        // A network file system may only now find that it is full.
        file.as_file().sync_data().cannot("write", path)?;
    }
    Ok(file.into_temp_path())
}

/// Removes what a killed command staged beside `paths`. The folder's lock must be held.
pub fn sweep<'p>(dir: &Path, paths: impl Iterator<Item = &'p String>) -> Result<()> {
    let folders: BTreeSet<&Path> = paths.filter_map(|path| Path::new(path).parent()).collect();
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(dir.join(folder))).flatten();
    files
        .flatten()
        .filter(|file| file.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        .try_for_each(|file| system::remove_if_present(&file.path()))
}
