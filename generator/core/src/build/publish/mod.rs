//! Brings an output folder up to date without harming anything else in it.

mod ownership;
mod staging;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use kernsmith_plan::Plan;
pub use ownership::{check_ownership, check_writable};
use serde::Serialize;
use tempfile::TempPath;

use self::ownership::require_folder;
use super::manifest::{self, Manifest, Previous};
use super::{digest, integration, supervisor};
use crate::emit::File;
use crate::error::{IoContext, Result};
use crate::system;

/// Everything that one command writes.
pub struct Output<'a> {
    name: String,
    library_paths: [String; 2],
    /// These files for other tools are skipped if the user has a file in their place.
    optional_paths: Vec<String>,
    files: &'a [File],
    manifest: String,
    /// `manifest` lists these paths as Kernsmith's.
    claimed: BTreeSet<String>,
    /// These are the products of a build, and the files for other tools.
    built: Vec<(String, Vec<u8>)>,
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
        Self::built(plan, files, Vec::new())
    }

    pub fn built(plan: &Plan, files: &'a [File], built: Vec<(String, Vec<u8>)>) -> Self {
        let manifest = Manifest::new(plan, files, &built);
        let claimed = manifest.paths().map(str::to_owned).collect();
        Output {
            name: plan.name.clone(),
            library_paths: [Manifest::static_path(plan), Manifest::shared_path(plan)],
            files,
            manifest: manifest.text(),
            claimed,
            optional_paths: integration::paths(plan),
            built,
        }
    }

    /// Yields each generated text with its path.
    fn texts(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let files = self.files.iter().map(|file| (file.path.as_str(), file.text.as_bytes()));
        files.chain([(manifest::PATH, self.manifest.as_bytes())])
    }

    fn required(&self) -> impl Iterator<Item = &String> {
        self.claimed.iter().filter(|path| !self.optional_paths.contains(path))
    }

    /// Lists the files that an earlier build made and this output does not replace.
    fn built_earlier(&self, folder: &Folder<'_>) -> Vec<&String> {
        let paths = self.library_paths.iter().chain(&self.optional_paths);
        let is_replaced = |path: &String| self.built.iter().any(|(new, _)| new == path);
        paths.filter(|path| !is_replaced(path) && folder.is_ours(path)).collect()
    }

    fn left_over<'f>(&self, folder: &'f Folder<'_>) -> impl Iterator<Item = &'f String> {
        let previous = folder.previous.paths.iter().collect::<BTreeSet<_>>().into_iter();
        previous.filter(|path| !self.claimed.contains(*path) && folder.is_ours(path))
    }
}

/// An output folder, as the last command left it.
pub struct Folder<'a> {
    dir: &'a Path,
    previous: Previous,
}

impl<'a> Folder<'a> {
    fn read(dir: &'a Path, name: &str) -> Result<Self> {
        require_folder(dir)?;
        Ok(Folder { dir, previous: manifest::previous(dir, name)? })
    }

    fn is_ours(&self, path: &str) -> bool {
        let file = self.dir.join(path);
        if let Some(written) = self.previous.digests.get(path) {
            return !file.is_symlink() && digest::of_file(&file).as_ref() == Some(written);
        }
        let is_source =
            ["src/", "include/", "rust/", "python/"].iter().any(|it| path.starts_with(it));
        ownership::has_marker(&file, is_source)
    }

    fn is_taken(&self, path: &str) -> bool {
        self.dir.join(path).symlink_metadata().is_ok() && !self.is_ours(path)
    }
}

pub fn differences(dir: &Path, output: &Output<'_>) -> Result<Vec<Difference>> {
    let folder = Folder::read(dir, &output.name)?;
    let changed = output.texts().filter_map(|(path, bytes)| {
        let file = dir.join(path);
        let drift = || if file.exists() { Drift::Stale } else { Drift::Missing };
        (!holds(&file, bytes)).then(|| Difference { path: path.to_owned(), drift: drift() })
    });
    let left_over = output.left_over(&folder);
    let left_over = left_over.map(|path| Difference { path: path.clone(), drift: Drift::LeftOver });
    Ok(changed.chain(left_over).collect())
}

/// Writes every changed file beside its place, and only then renames them, so that a full disk
/// changes nothing. After a crash at any point, each file still has a marker or is in the manifest.
/// Returns notes for the user.
pub fn publish(dir: &Path, output: &Output<'_>) -> Result<Vec<String>> {
    require_folder(dir)?;
    let _lock = system::lock_folder(dir)?;
    let folder = check_ownership(dir, output)?;
    let _uninterrupted = supervisor::uninterrupted();
    staging::sweep(dir, output.claimed.iter().chain(&folder.previous.paths))?;

    let built = output.built.iter().filter(|(path, _)| {
        let is_blocked =
            || ownership::file_in_the_way(dir.join(path).parent().unwrap_or(dir)).is_some();
        !(output.optional_paths.contains(path) && (folder.is_taken(path) || is_blocked()))
    });
    let mut staged = stage_changed(dir, output.texts())?;
    // Beside new bindings, an old library could be called with the wrong arguments.
    let is_current = staged.is_empty() && output.built.is_empty();
    let outdated = if is_current { vec![] } else { output.built_earlier(&folder) };
    staged.extend(stage_changed(dir, built.map(|(path, bytes)| (&**path, &**bytes)))?);

    let mut notes = Vec::new();
    for path in outdated.iter().copied().chain(output.left_over(&folder)) {
        remove(dir, path)?;
    }
    let is_missed = |path: &&String| output.built.is_empty() && output.library_paths.contains(path);
    for library in outdated.into_iter().filter(is_missed) {
        notes.push(format!(
            "note: removed {}, which was built from other sources; run `kernsmith build`",
            dir.join(library).display()
        ));
    }
    // The manifest's digests say whose a file is, so it is replaced after all of them.
    staged.sort_by_key(|(_, relative)| *relative == manifest::PATH);
    for (temporary, relative) in staged {
        let path = dir.join(relative);
        if folder.is_taken(relative) {
            let kept = ownership::set_aside(&path)?;
            let (path, kept) = (path.display(), kept.display());
            notes.push(format!("warning: {path} was not Kernsmith's any more; it is now {kept}"));
        }
        temporary.persist(&path).map_err(|failure| failure.error).cannot("replace", &path)?;
    }
    Ok(notes)
}

fn remove(dir: &Path, path: &str) -> Result<()> {
    system::remove_if_present(&dir.join(path))?;
    for folder in Path::new(path).ancestors().skip(1).filter(|it| it.file_name().is_some()) {
        // This removes the folder only if it is now empty.
        let _ = fs::remove_dir(dir.join(folder));
    }
    Ok(())
}

fn stage_changed<'f>(
    dir: &Path,
    files: impl Iterator<Item = (&'f str, &'f [u8])>,
) -> Result<Vec<(TempPath, &'f str)>> {
    let changed = files.filter(|(path, bytes)| !holds(&dir.join(path), bytes));
    changed.map(|(path, bytes)| Ok((staging::stage(&dir.join(path), bytes)?, path))).collect()
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|old| old == bytes)
}
