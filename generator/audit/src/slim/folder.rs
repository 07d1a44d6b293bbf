//! Copies a folder, with its links, modes and times, and slims the binaries in it.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::inventory::Input;
use kernsmith_binary::rewrite::wheel_record::{self, Checksum};
use walkdir::WalkDir;

use super::output::{self, WriteError, cannot_write};
use super::report::{FileReport, Report};
use super::{Job, file};

struct Entry {
    path: PathBuf,
    within: PathBuf,
    metadata: Metadata,
    /// The file is a hard link to this earlier one, whose path is also within the folder.
    same_as: Option<PathBuf>,
}

/// Lists the folder and all that is in it, each folder before its contents.
fn entries(folder: &Path) -> Result<Vec<Entry>> {
    let mut first_names = HashMap::new();
    let entry = |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry?;
        // The folder itself may be named through a link.
        let entry_metadata = entry.metadata()?;
        let metadata = if entry.depth() == 0 {
            fs::metadata(folder).unwrap_or(entry_metadata)
        } else {
            entry_metadata
        };
        let within = entry.path().strip_prefix(folder).expect("it was found there").to_owned();
        let first = first_names.entry((metadata.dev(), metadata.ino())).or_insert(within.clone());
        let same_as = (metadata.is_file() && *first != within).then(|| first.clone());
        Ok(Entry { path: entry.into_path(), within, metadata, same_as })
    };
    let listed: walkdir::Result<_> =
        WalkDir::new(folder).sort_by_file_name().into_iter().map(entry).collect();
    listed.map_err(|cause| Error::new(folder.display().to_string(), None, cause.to_string()))
}

pub(super) fn predict(job: &Job) -> Result<Report> {
    let (mut before, mut after, mut files) = (0, 0, Vec::new());
    for entry in
        entries(job.input)?.iter().filter(|it| it.metadata.is_file() && it.same_as.is_none())
    {
        let input = Input::open(&entry.path)?;
        let slimmed = file::plan_found(&input, job)?;
        before += input.len();
        after += slimmed.len(&input);
        files.extend(slimmed.files);
    }
    Ok(Report::new(before, after, files))
}

pub(super) fn write(job: &Job, root: &Path) -> std::result::Result<Report, WriteError> {
    let entries = entries(job.input)?;
    let (mut before, mut after, mut files) = (0, 0, Vec::new());
    let mut changed = HashMap::<&Path, Checksum>::new();
    for Entry { path, within, metadata, same_as } in &entries {
        let copy = &root.join(within);
        if metadata.is_dir() {
            fs::create_dir(copy).map_err(cannot_write(copy))?;
        } else if metadata.is_symlink() {
            fs::read_link(path)
                .and_then(|target| symlink(target, copy))
                .map_err(cannot_write(copy))?;
        } else if let Some(first) = same_as {
            fs::hard_link(root.join(first), copy).map_err(cannot_write(copy))?;
            changed.extend(changed.get(&**first).cloned().map(|checksum| (&**within, checksum)));
        } else if metadata.is_file() {
            let input = Input::open(path)?;
            let slimmed = file::plan_found(&input, job)?;
            output::write_file(path, &input, &slimmed, copy, job.progress)?;
            if slimmed.copy.is_some() {
                let checksum = File::open(copy).and_then(Checksum::of);
                changed.insert(within, checksum.map_err(cannot_write(copy))?);
            }
            before += input.len();
            after += slimmed.len(&input);
            files.extend(slimmed.files);
        } else {
            let notes = vec!["It is left out, being a socket, a pipe or a device.".into()];
            files.push(FileReport {
                name: path.display().to_string(),
                notes,
                ..FileReport::default()
            });
        }
    }
    for entry in entries.iter().filter(|entry| entry.metadata.is_file()) {
        after = after.saturating_add_signed(update_record(entry, root, &changed)?);
    }
    // A folder gets its mode after its contents, because it may not be writable.
    for entry in entries.iter().rev().filter(|entry| entry.metadata.is_dir()) {
        let copy = &root.join(&entry.within);
        output::copy_metadata(&entry.metadata, copy).map_err(cannot_write(copy))?;
    }
    Ok(Report::new(before, after, files))
}

/// If `entry` is an installed package's `RECORD`, gives it the changed files' new checksums.
/// Returns by how much it grew.
fn update_record(
    entry: &Entry,
    root: &Path,
    changed: &HashMap<&Path, Checksum>,
) -> std::result::Result<i64, WriteError> {
    let Some(packages) = entry.within.ancestors().nth(2) else { return Ok(0) };
    let name = entry.within.strip_prefix(packages).expect("it is an ancestor");
    if !wheel_record::is_record(&name.to_string_lossy()) {
        return Ok(0);
    }
    let copy = &root.join(&entry.within);
    let old = fs::read(copy).map_err(cannot_write(copy))?;
    let new = wheel_record::updated(&old, |listed| {
        // Programs are listed by paths such as `../../../bin/tool`.
        let relative = listed.trim_start_matches("../");
        let base = packages.ancestors().nth((listed.len() - relative.len()) / "../".len())?;
        changed.get(&*base.join(relative))
    });
    if new != old {
        let replace = fs::remove_file(copy).and_then(|()| fs::write(copy, &new));
        replace
            .and_then(|()| output::copy_metadata(&entry.metadata, copy))
            .map_err(cannot_write(copy))?;
    }
    Ok(new.len() as i64 - old.len() as i64)
}
