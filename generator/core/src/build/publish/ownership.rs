//! Tells Kernsmith's files in an output folder from the user's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Folder, Output, holds};
use crate::emit::MARKER;
use crate::error::{Error, IoContext, Result};

/// Fails if a file that the manifest would claim is someone else's.
pub fn check_ownership<'d>(dir: &'d Path, output: &Output<'_>) -> Result<Folder<'d>> {
    let folder = Folder::read(dir, &output.name)?;
    let listed: BTreeSet<&String> = folder.previous.paths.iter().collect();
    // A command that was killed may have written a file that has no marker, but not the manifest.
    let is_as_wanted = |relative: &str| {
        let built = output.built.iter().map(|(path, bytes)| (&**path, &**bytes));
        output
            .texts()
            .chain(built)
            .any(|(path, bytes)| path == relative && holds(&dir.join(path), bytes))
    };
    let mut foreign = BTreeSet::new();
    for relative in output.required() {
        let path = dir.join(relative);
        let is_replaceable = || {
            !path.is_dir()
                && (listed.contains(relative) || folder.is_ours(relative) || is_as_wanted(relative))
        };
        if path.symlink_metadata().is_ok() && !is_replaceable() {
            foreign.insert(path);
        }
    }
    let folders: BTreeSet<_> = output.required().flat_map(|p| Path::new(p).parent()).collect();
    for parent in folders {
        foreign.extend(file_in_the_way(&dir.join(parent)).map(Path::to_owned));
    }
    if foreign.is_empty() {
        return Ok(folder);
    }
    let list: String = foreign.iter().map(|path| format!("\n  {}", path.display())).collect();
    Err(Error::bad_input(format!(
        "refusing to overwrite what Kernsmith did not write:{list}\n  \
         help: move it away, or choose another output folder"
    )))
}

/// Lets a build fail before it compiles, rather than after.
pub fn check_writable(dir: &Path) -> Result<()> {
    let existing = dir.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(existing).map(drop).map_err(|cause| {
        Error::bad_input(format!(
            "cannot write in {}: {cause}\n  help: choose another output folder",
            existing.display()
        ))
    })
}

pub fn require_folder(dir: &Path) -> Result<()> {
    file_in_the_way(dir).map_or(Ok(()), |file| {
        Err(Error::bad_input(format!(
            "{} is not a folder\n  help: choose another output folder",
            file.display()
        )))
    })
}

pub fn file_in_the_way(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
}

/// Looks for `MARKER` in a source's first two lines, or anywhere in a built file. An empty file
/// counts as marked, because that is what a crash of the machine leaves.
pub fn has_marker(path: &Path, is_source: bool) -> bool {
    let is_file = path.symlink_metadata().is_ok_and(|file| file.is_file());
    is_file
        && fs::read(path).is_ok_and(|bytes| {
            let lines =
                bytes.split(|&byte| byte == b'\n').take(if is_source { 2 } else { usize::MAX });
            let mut parts = lines.flat_map(|line| line.windows(MARKER.len()));
            bytes.is_empty() || parts.any(|part| part == MARKER.as_bytes())
        })
}

/// Renames a file that has taken the place of one of Kernsmith's.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let mut free = path.to_owned();
    while free.symlink_metadata().is_ok() {
        free.as_mut_os_string().push(".orig");
    }
    fs::rename(path, &free).cannot("rename", path).map(|()| free)
}
