//! Replaces a file in one step.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

/// Writes `path` by renaming a temporary file over it, and creates its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // The user's umask narrows these permissions, as it would for any new file.
    let mode = Permissions::from_mode(0o666);
    let mut file =
        tempfile::Builder::new().prefix(".kernsmith-").permissions(mode).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file.persist(&path).map(drop)?)
}
