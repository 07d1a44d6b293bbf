//! Brings an output folder up to date without harming anything else in it.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::TempPath;

use super::manifest::{self, Manifest};
use super::reuse;
use crate::emit::{File, MARKER};
use crate::error::{Error, IoContext, Result};
use crate::plan::Plan;
use crate::system;

/// Everything that one command writes.
pub struct Output<'a> {
    name: String,
    library_paths: [String; 2],
    files: &'a [File],
    manifest: String,
    /// The paths that `manifest` claims.
    claimed: BTreeSet<String>,
    pub libraries: Vec<(String, Vec<u8>)>,
    /// The new contents of `reuse::FOLDER`; `None` leaves it alone.
    pub objects: Option<Vec<(PathBuf, Vec<u8>)>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub path: String,
    pub drift: Drift,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    Stale,
    Missing,
    LeftOver,
}

impl<'a> Output<'a> {
    pub fn sources(plan: &Plan, files: &'a [File]) -> Self {
        let manifest = Manifest::new(plan, files);
        let claimed = manifest.paths().map(str::to_owned).collect();
        Output {
            name: plan.name.clone(),
            library_paths: [Manifest::static_path(plan), Manifest::shared_path(plan)],
            files,
            manifest: manifest.text(),
            claimed,
            libraries: vec![],
            objects: None,
        }
    }

    /// The manifest comes last.
    fn texts(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let files = self.files.iter().map(|file| (file.path.as_str(), file.text.as_bytes()));
        files.chain([(manifest::PATH, self.manifest.as_bytes())])
    }

    /// Libraries in `dir` that this output does not replace.
    fn other_libraries(&self, dir: &Path) -> Vec<PathBuf> {
        let is_replaced = |path: &&String| self.libraries.iter().any(|(new, _)| new == *path);
        let kept = self.library_paths.iter().filter(|path| !is_replaced(path));
        kept.map(|path| dir.join(path)).filter(|path| path.exists()).collect()
    }

    fn left_over<'p>(&self, previous: &'p [String]) -> impl Iterator<Item = &'p String> {
        previous.iter().filter(|path| !self.claimed.contains(*path))
    }
}

pub fn differences(dir: &Path, output: &Output<'_>) -> Result<Vec<Difference>> {
    require_folder(dir)?;
    let previous = manifest::previous_paths(dir, &output.name)?;
    let changed = output.texts().filter_map(|(path, bytes)| {
        let file = dir.join(path);
        let drift = || if file.exists() { Drift::Stale } else { Drift::Missing };
        (!holds(&file, bytes)).then(|| Difference { path: path.to_owned(), drift: drift() })
    });
    let left_over = output.left_over(&previous).filter(|path| dir.join(path).exists());
    let left_over = left_over.map(|path| Difference { path: path.clone(), drift: Drift::LeftOver });
    Ok(changed.chain(left_over).collect())
}

/// Fails if a file that the manifest would claim is someone else's. Returns the old claims.
pub fn check_ownership(dir: &Path, output: &Output<'_>) -> Result<Vec<String>> {
    require_folder(dir)?;
    let previous = manifest::previous_paths(dir, &output.name)?;
    let listed: BTreeSet<&String> = previous.iter().collect();
    let mut foreign = BTreeSet::new();
    for relative in &output.claimed {
        let path = dir.join(relative);
        let is_ours = || !path.is_dir() && (listed.contains(relative) || has_marker(&path));
        if path.symlink_metadata().is_ok() && !is_ours() {
            foreign.insert(path);
        }
    }
    let folders: BTreeSet<_> = output.claimed.iter().flat_map(|p| Path::new(p).parent()).collect();
    for folder in folders {
        foreign.extend(file_in_the_way(&dir.join(folder)).map(Path::to_owned));
    }
    if foreign.is_empty() {
        return Ok(previous);
    }
    let list: String = foreign.iter().map(|path| format!("\n  {}", path.display())).collect();
    Err(Error::bad_input(format!(
        "refusing to overwrite what Kernsmith did not write:{list}\n  \
         help: move it away, or choose another output folder"
    )))
}

/// Writes every changed file beside its place, and only then renames them, so that a full disk
/// changes nothing. After a crash at any point, each file still has a marker or is in the manifest.
/// Returns the outdated libraries that it removed.
pub fn publish(dir: &Path, output: &Output<'_>) -> Result<Vec<PathBuf>> {
    require_folder(dir)?;
    let _lock = system::lock_folder(dir)?;
    let previous = check_ownership(dir, output)?;

    let libraries = output.libraries.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
    let libraries = libraries.map(|(path, bytes)| (dir.join(path), bytes));
    let object_folder = dir.join(reuse::FOLDER);
    let objects = output.objects.iter().flatten();
    let objects = objects.map(|(name, bytes)| (object_folder.join(name), bytes.as_slice()));
    let mut staged = stage_changed(output.texts().map(|(path, bytes)| (dir.join(path), bytes)))?;
    // Beside new bindings, an old library could be called with the wrong arguments.
    let outdated = if staged.is_empty() { vec![] } else { output.other_libraries(dir) };
    staged.extend(stage_changed(libraries.chain(objects))?);

    outdated.iter().try_for_each(|path| system::remove_if_present(path))?;
    for path in output.left_over(&previous) {
        system::remove_if_present(&dir.join(path))?;
        for folder in Path::new(path).ancestors().skip(1).filter(|f| f.file_name().is_some()) {
            // Succeeds only where it is now empty.
            let _ = fs::remove_dir(dir.join(folder));
        }
    }
    for (temporary, path) in staged {
        temporary.persist(&path).map_err(|failure| failure.error).cannot("replace", &path)?;
    }
    output.objects.as_deref().map_or(Ok(()), |kept| remove_other_objects(&object_folder, kept))?;
    Ok(outdated)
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

fn remove_other_objects(folder: &Path, kept: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let kept: BTreeSet<_> = kept.iter().map(|(name, _)| name.as_os_str()).collect();
    let entries = fs::read_dir(folder).cannot("read", folder)?.flatten();
    entries
        .filter(|entry| !kept.contains(entry.file_name().as_os_str()))
        .try_for_each(|entry| system::remove_if_present(&entry.path()))
}

fn stage_changed<'b>(
    files: impl Iterator<Item = (PathBuf, &'b [u8])>,
) -> Result<Vec<(TempPath, PathBuf)>> {
    let changed = files.filter(|(path, bytes)| !holds(path, bytes));
    changed.map(|(path, bytes)| Ok((stage(&path, bytes)?, path))).collect()
}

fn stage(path: &Path, bytes: &[u8]) -> Result<TempPath> {
    let is_shared_library = path.extension().is_some_and(|extension| extension == "so");
    // The umask narrows these.
    let mode = Permissions::from_mode(if is_shared_library { 0o777 } else { 0o666 });
    let parent = system::create_parent(path)?;
    let file = tempfile::Builder::new().prefix(".kernsmith-").permissions(mode).tempfile_in(parent);
    let mut file = file.cannot("write", path)?;
    file.write_all(bytes).cannot("write", path)?;
    Ok(file.into_temp_path())
}

fn require_folder(dir: &Path) -> Result<()> {
    file_in_the_way(dir).map_or(Ok(()), |file| {
        Err(Error::bad_input(format!(
            "{} is not a folder\n  help: choose another output folder",
            file.display()
        )))
    })
}

fn file_in_the_way(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|old| old == bytes)
}

fn has_marker(path: &Path) -> bool {
    let mut start = Vec::new();
    fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).lines().take(2).any(|line| line.contains(MARKER))
}
