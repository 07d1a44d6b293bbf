//! Writes files, and lets the whole output appear in one step.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io::{self, BufWriter, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use kernsmith_binary::error::Error;
use kernsmith_binary::inventory::Input;
use kernsmith_binary::model::Progress;
use walkdir::WalkDir;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::MISMATCH;
use super::file::Slimmed;

#[derive(Debug)]
pub enum WriteError {
    BadInput(Error),
    Failed(Error),
}

impl From<Error> for WriteError {
    fn from(error: Error) -> WriteError {
        let is_ours = error.message.starts_with(MISMATCH);
        if is_ours { WriteError::Failed(error) } else { WriteError::BadInput(error) }
    }
}

pub(super) fn cannot_write(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |cause| {
        WriteError::Failed(Error::new(
            path.display().to_string(),
            None,
            format!("cannot write it: {cause}"),
        ))
    }
}

pub(super) fn write_file(
    original: &Path,
    input: &Input,
    slimmed: &Slimmed,
    path: &Path,
    progress: &dyn Progress,
) -> Result<(), WriteError> {
    let write = || {
        let mut writer = BufWriter::new(File::create_new(path)?);
        match &slimmed.copy {
            Some(copy) => copy.contents.write_to(&mut writer)?,
            None => drop(io::copy(&mut File::open(original)?, &mut writer)?),
        }
        writer.into_inner()?;
        copy_metadata(&fs::metadata(original)?, path)
    };
    write().map_err(cannot_write(path))?;
    let Some(copy) = &slimmed.copy else { return Ok(()) };
    Ok(copy.expected.check(&Input { data: Input::open(path)?.data, ..input.clone() }, progress)?)
}

/// The time is kept because Python trusts a compiled module only while its source has the same one.
pub(super) fn copy_metadata(original: &Metadata, copy: &Path) -> io::Result<()> {
    const SET_ID_BITS: u32 = 0o6000;
    File::open(copy)?.set_times(FileTimes::new().set_modified(original.modified()?))?;
    // Only root can keep another user's ownership. Without it, these bits would lend our rights.
    let has_owner = lchown(copy, Some(original.uid()), Some(original.gid())).is_ok();
    let mode = original.mode() & if has_owner { !0 } else { !SET_ID_BITS };
    fs::set_permissions(copy, Permissions::from_mode(mode))
}

/// The place of an output, and the hidden folder beside it in which that is put together.
pub struct Destination {
    path: PathBuf,
    staging: PathBuf,
    /// This file describes what `slim` last wrote at `path`. Without one, nothing is replaced.
    receipt: Option<PathBuf>,
    /// The lock shows other runs that the staging folder is not abandoned.
    _lock: File,
}

impl Destination {
    /// `receipts` is a folder that lasts from one run to the next.
    pub fn new(input: &Path, output: &Path, receipts: Option<&Path>) -> Result<Self, WriteError> {
        let refuse = |message: &str| {
            WriteError::BadInput(Error::new(output.display().to_string(), None, message))
        };
        let input = input.canonicalize().map_err(|cause| Error::unreadable(input, cause))?;
        let name = output.file_name().ok_or_else(|| refuse("it names no new file or folder"))?;
        let folder = std::path::absolute(output).map_err(cannot_write(output))?.with_file_name("");
        let (existing, missing) = nearest_existing(&folder);
        let path = existing.join(missing).join(name);
        if path.starts_with(&input) || input.starts_with(&path) {
            return Err(refuse("the output and the input overlap; the input is never changed"));
        }
        let receipt_name = format!("{:032x}", xxh3_128(path.as_os_str().as_bytes()));
        let receipt = receipts.map(|receipts| receipts.join(receipt_name));
        check_replaceable(&path, receipt.as_deref())?;

        let staging = path.with_file_name(OsString::from_iter([
            ".".as_ref(),
            name,
            ".kernsmith-slim".as_ref(),
        ]));
        let lock = fs::create_dir_all(&staging).and_then(|()| File::open(&staging));
        let lock = lock.map_err(cannot_write(output))?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(refuse("another `kernsmith slim` is writing it"));
        }
        // A run that was killed may have left these.
        ["new", "old"]
            .iter()
            .try_for_each(|name| remove(&staging.join(name)))
            .map_err(cannot_write(&staging))?;
        Ok(Destination { path, staging, receipt, _lock: lock })
    }

    /// The output is to be written here.
    pub fn staged(&self) -> PathBuf {
        self.staging.join("new")
    }

    pub fn publish(&self) -> Result<(), WriteError> {
        check_replaceable(&self.path, self.receipt.as_deref())?;
        let publish = || {
            let staged = self.staged();
            // A folder may have a hundred thousand files, for which one call is far quicker.
            let written = File::open(&staged)?;
            if staged.is_dir() {
                rustix::fs::syncfs(written)?
            } else {
                written.sync_all()?
            }
            if self.path.exists() && (self.path.is_dir() || staged.is_dir()) {
                fs::rename(&self.path, self.staging.join("old"))?;
            }
            fs::rename(staged, &self.path)
        };
        publish().map_err(cannot_write(&self.path))?;
        if let (Some(receipt), Some(listing)) = (&self.receipt, listing(&self.path)) {
            // Without its receipt the output is just as good, but the next run will not replace it.
            let _ = fs::create_dir_all(receipt.with_file_name(""))
                .and_then(|()| fs::write(receipt, listing));
        }
        Ok(())
    }

    /// Removes the staging folder, even while another thread still writes into it.
    pub fn discard(&self) {
        // If this fails, the next run with the same output tries again.
        let _ = fs::rename(self.staged(), self.staging.join("discarded"));
        let _ = remove(&self.staging);
    }
}

/// Splits `folder` into its longest beginning that exists, with links resolved, and the rest.
fn nearest_existing(folder: &Path) -> (PathBuf, &Path) {
    let split = |above: &Path| Some((above.canonicalize().ok()?, folder.strip_prefix(above).ok()?));
    folder.ancestors().find_map(split).unwrap_or((PathBuf::new(), folder))
}

fn check_replaceable(path: &Path, receipt: Option<&Path>) -> Result<(), WriteError> {
    let is_empty_folder =
        !path.is_symlink() && fs::read_dir(path).is_ok_and(|mut it| it.next().is_none());
    let written = || receipt.and_then(|receipt| fs::read_to_string(receipt).ok());
    if path.symlink_metadata().is_err()
        || is_empty_folder
        || written().is_some_and(|it| Some(it) == listing(path))
    {
        return Ok(());
    }
    let message = "it exists, and is not an earlier output of `slim` as that left it; name an \
                   output that does not exist";
    Err(WriteError::BadInput(Error::new(path.display().to_string(), None, message)))
}

/// Digests the name, size and time of change of all that is at `path`.
fn listing(path: &Path) -> Option<String> {
    let mut hasher = Xxh3::new();
    for entry in WalkDir::new(path).follow_root_links(false).sort_by_file_name() {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        hasher.update(entry.path().as_os_str().as_bytes());
        // Unlike the time of modification, no program can set this one back.
        hasher.update(
            format!("\0{} {} {}\0", metadata.len(), metadata.ctime(), metadata.ctime_nsec())
                .as_bytes(),
        );
    }
    Some(format!("{:032x}\n", hasher.digest128()))
}

/// Removes a file or a folder of ours, which may hold folders that are not writable.
fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            for folder in
                WalkDir::new(path).into_iter().flatten().filter(|it| it.file_type().is_dir())
            {
                fs::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(path)
        }
        _ => fs::remove_file(path),
    }
}
