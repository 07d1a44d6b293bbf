//! Writes smaller copies of CUDA binaries, wheels and folders.
//!
//! Each file is first planned as a `Slimmed`, which knows its new size. `audit --what-if` stops
//! there. `write` goes on to write it, reads it back, and only then lets it appear.

mod binary;
mod file;
mod folder;
mod nvidia;
mod output;
mod read_back;
mod recompress;
mod report;
mod selection;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernsmith_binary::blob::Blob;
use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::inventory::{self, Format, Input};
use kernsmith_binary::model::{Inventory, Progress};

use self::file::Slimmed;
pub use self::output::{Destination, WriteError};
pub use self::read_back::MISMATCH;
pub use self::recompress::Compress;
pub use self::report::{FileReport, Report};
use crate::usage::Recording;

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// These are the compute capabilities to serve. With none, every one is.
    pub gpus: BTreeSet<u16>,
    pub recording: Option<&'a Recording>,
    pub compress: Option<Compress>,
    pub strips: bool,
    pub changes_nvidia: bool,
}

/// The audit does not know how the usage file is to be named in a command, so the caller adds that.
pub const USAGE_FLAG: &str = "--usage";

impl Options<'_> {
    /// Spells the options as flags of the command. `USAGE_FLAG` comes last, without its value.
    pub fn flags(&self) -> String {
        let gpus: Vec<String> = self.gpus.iter().map(|sm| format!("sm_{sm}")).collect();
        let flags = [
            (!gpus.is_empty()).then(|| format!("--arch {}", gpus.join(","))),
            self.compress.map(|compress| format!("--compress {}", compress.name())),
            self.strips.then(|| "--strip".into()),
            self.changes_nvidia.then(|| "--nvidia".into()),
            self.recording.map(|_| USAGE_FLAG.into()),
        ];
        flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// What is the same for every file of one input.
struct Job<'a> {
    input: &'a Path,
    options: &'a Options<'a>,
    progress: &'a dyn Progress,
}

/// Tells whether `path` is of a kind that can be slimmed.
pub fn accepts(path: &Path) -> bool {
    path.is_dir() || Input::open(path).and_then(|input| input.format()).is_ok_and(file::can_rewrite)
}

/// Tells whether all the device code is in NVIDIA's closed libraries, going by their names.
pub fn is_all_nvidia(inventory: &Inventory) -> bool {
    let is_closed = |binary| {
        let name = crate::group::file_name(binary);
        nvidia::is_closed(name.rsplit('/').next().unwrap_or(name))
    };
    !inventory.binaries.is_empty() && inventory.binaries.iter().all(is_closed)
}

/// Reports what `write` would do, and writes nothing that lasts.
pub fn predict(input: &Path, options: &Options, progress: &dyn Progress) -> Result<Report> {
    let job = Job { input, options, progress };
    if input.is_dir() {
        return folder::predict(&job);
    }
    let opened = Input::open(input)?;
    let slimmed = file::plan_named(&opened, &job)?;
    Ok(Report::new(opened.len(), slimmed.len(&opened), slimmed.files))
}

/// Writes the copy of `input` at `path`, which must not exist yet, and checks it.
pub fn write(
    input: &Path,
    path: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> std::result::Result<Report, WriteError> {
    let job = Job { input, options, progress };
    if input.is_dir() {
        return folder::write(&job, path);
    }
    let opened = Input::open(input)?;
    let slimmed = file::plan_named(&opened, &job)?;
    output::write_file(input, &opened, &slimmed, path, progress)?;
    Ok(Report::new(opened.len(), slimmed.len(&opened), slimmed.files))
}

/// Slims a file that is in memory, and checks the result.
pub fn of_bytes(name: &str, bytes: &[u8], options: &Options) -> Result<Vec<u8>> {
    let input = Input::new(name, Blob::of_bytes(bytes));
    let slimmed = file::plan_named(&input, &Job { input: name.as_ref(), options, progress: &() })?;
    let Slimmed { copy: Some(copy), .. } = slimmed else { return Ok(bytes.to_vec()) };
    let mut written = Vec::new();
    copy.contents
        .write_to(&mut written)
        .map_err(|cause| Error::unreadable(name.as_ref(), cause))?;
    copy.expected.check(&Input::new(name, Blob::of_bytes(&written)), &())?;
    Ok(written)
}

/// Lists the compute capabilities for which the wheel at `path` has cubins.
pub fn gpus_of_wheel(path: &Path, progress: &dyn Progress) -> Result<BTreeSet<u16>> {
    Ok(gpus_with_cubins(&inventory::of_paths(&[PathBuf::from(path)], progress)?))
}

pub(crate) fn gpus_with_cubins(inventory: &Inventory) -> BTreeSet<u16> {
    let cubins = inventory.modules.iter().filter(|module| module.kind == Kind::Cubin);
    cubins.filter_map(|module| module.arch.sm.try_into().ok()).collect()
}

pub fn is_wheel(path: &Path) -> Result<bool> {
    Ok(!path.is_dir() && Input::open(path)?.format()? == Format::Wheel)
}
