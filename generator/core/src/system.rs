//! Has small helpers for files and processes.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use kernsmith_spec::budget;

use crate::error::{Error, IoContext, Result};

/// Creates `folder` and waits for an exclusive lock on it. Dropping the returned file unlocks it.
pub fn lock_folder(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).cannot("create", folder)?;
    let handle = File::open(folder).cannot("open", folder)?;
    match handle.lock() {
        // Some cluster file systems have no locks; every change is still a rename.
        Err(cause) if cause.kind() == ErrorKind::Unsupported => Ok(handle),
        result => result.map(|()| handle).cannot("lock", folder),
    }
}

pub fn write_with_parents(path: &Path, bytes: &[u8]) -> Result<()> {
    create_parent(path)?;
    fs::write(path, bytes).cannot("write", path)
}

/// Creates the folder that `path` lies in, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent).cannot("create", parent)?;
    Ok(parent)
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        result => result.cannot("remove", path),
    }
}

/// Reads a size in bytes from an environment variable. An empty variable counts as unset.
pub fn size_variable(name: &str) -> Result<Option<u64>> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    let size = value.map(|value| budget::parse_size(&value.to_string_lossy())).transpose();
    size.map_err(|it| Error::bad_input(format!("{name}: {}\n  help: {}", it.message, it.remedy)))
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Runs `command` and returns its stdout and then its stderr, which an error holds too.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output();
    let program = Path::new(command.get_program());
    let output = output.cannot("run", program)?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        return Ok(text);
    }
    let name = program.file_name().unwrap_or_default().display();
    Err(Error::failed(format!("{name} failed ({})\n{text}", output.status).trim_end()))
}

/// Returns Kernsmith's folder of that name in the user's cache, unless the user has no home.
#[doc(hidden)]
pub fn user_cache(name: &str) -> Option<PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let home = xdg.or_else(|| Some(path::absolute(env::var_os("HOME")?).ok()?.join(".cache")));
    Some(home?.join("kernsmith").join(name))
}
