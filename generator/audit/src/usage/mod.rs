//! Matches a recording to the modules of a binary.

mod needed;
mod recording;

use std::ops::Range;
use std::path::{Path, PathBuf};

use kernsmith_binary::blob::Blob;
use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::model::{Audit, Binary, Progress};
use kernsmith_recorder::identity::{self, Build};

pub(crate) use self::needed::needed_modules;
pub use self::recording::Recording;
use crate::what_if::host::is_object;

/// What a recording says about one library or executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    NotMapped,
    /// A process mapped the file, but its code never gave the driver anything.
    Idle,
    Loader,
}

pub(crate) fn build_of(data: &Blob) -> Option<Build> {
    identity::build_of(&|range: Range<u64>| {
        let part = data.slice(range.start, range.end - range.start)?;
        let mut bytes = vec![0; part.len() as usize];
        part.read_at(0, &mut bytes).ok().map(|()| bytes)
    })
}

/// Returns how the path of the binary `name` ends once it is installed. That is its path within a
/// wheel or within the folder `input`, or else its file's own name.
pub(crate) fn installed_path(input: &Path, name: &str) -> String {
    let within = Path::new(name).strip_prefix(input).unwrap_or(name.as_ref());
    let within = within.to_string_lossy();
    match within.rsplit_once(".whl/") {
        Some((_, member)) => member.to_owned(),
        None if !within.is_empty() => within.into_owned(),
        None => {
            let real = input.canonicalize().unwrap_or_else(|_| input.to_owned());
            real.file_name().unwrap_or_default().to_string_lossy().into_owned()
        }
    }
}

impl Recording {
    /// Fails if the recording knows the binary only from another build.
    pub(crate) fn role_of(&self, binary: &Binary, installed_path: &str) -> Result<Role> {
        let build = (!is_object(&binary.data)).then(|| build_of(&binary.data)).flatten();
        let Some(Build { id, .. }) = build else { return Ok(Role::NotMapped) };
        if self.files.iter().any(|(_, build)| *build == id) {
            return Ok(if self.loaders.contains(&id) { Role::Loader } else { Role::Idle });
        }
        match self.files.iter().find(|(path, _)| Path::new(path).ends_with(installed_path)) {
            None => Ok(Role::NotMapped),
            Some((path, other)) => {
                let message = format!(
                    "the recording is of another build of this file ({path} was {other}, and this \
                     is {id}); record again with this build"
                );
                Err(Error::new(&binary.name, None, message))
            }
        }
    }
}

/// Marks the modules that the recorded runs needed, and the kernels in them that were launched.
pub fn mark(
    audit: &mut Audit,
    inputs: &[PathBuf],
    recording: &Recording,
    progress: &dyn Progress,
) -> Result<()> {
    let inventory = &audit.inventory;
    let mut first_unit = 0;
    for units in inventory.units.chunk_by(|one, other| one.binary == other.binary) {
        let binary = &inventory.binaries[units[0].binary];
        let path = &inventory.files[binary.file].path;
        let input = inputs.iter().find(|input| path.starts_with(input)).unwrap_or(path);
        let role = recording.role_of(binary, &installed_path(input, &binary.name))?;
        audit.unmapped.extend((role == Role::NotMapped).then_some(units[0].binary));
        let units = first_unit..first_unit + units.len();
        first_unit = units.end;
        for index in needed_modules(inventory, units, recording, role, progress)? {
            let contents = &mut audit.contents[index];
            contents.is_used = true;
            for function in &mut contents.functions {
                let name = &*audit.names[function.name as usize];
                function.is_used = !function.is_kernel || recording.launched.contains(name);
            }
        }
    }
    audit.has_usage = true;
    Ok(())
}
