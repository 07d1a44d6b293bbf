//! The temporary folder that a build runs in.
//!
//! nvcc pastes its arguments, its own folder and the source's absolute path into shell commands.
//! So every path that it sees is made of characters that mean nothing to a shell.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use crate::emit::File;
use crate::error::{Error, IoContext, Result};
use crate::system;

pub const TOOLKIT_LINK: &str = "toolkit";
pub const HOST_COMPILER_LINK: &str = "host-compiler";

pub struct Scratch(TempDir);

/// Commas and colons are out too: they separate the items of nvcc's lists.
pub fn is_safe_path(path: &Path) -> bool {
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+./".contains(byte);
    path.as_os_str().as_encoded_bytes().iter().all(is_safe)
}

impl Scratch {
    pub fn with_sources(files: &[File]) -> Result<Scratch> {
        let folder = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()]
            .iter()
            .filter_map(|parent| fs::canonicalize(parent).ok())
            .filter(|parent| is_safe_path(parent))
            .find_map(|parent| {
                tempfile::Builder::new().prefix("kernsmith-").tempdir_in(parent).ok()
            });
        let scratch = folder.map(Scratch).ok_or_else(|| {
            Error::failed(
                "cannot create a temporary folder for nvcc\n  \
                 help: set TMPDIR to a writable folder whose path has no spaces or special characters",
            )
        })?;
        for file in files {
            assert!(is_safe_path(Path::new(&file.path)), "planning chose the path {}", file.path);
            system::write_with_parents(&scratch.path(&file.path), file.text.as_bytes())?;
        }
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// nvcc's `TMPDIR`. It outlives the build, as a launcher's server may.
    pub fn parent(&self) -> &Path {
        self.root().parent().unwrap_or(self.root())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// `text`, with paths relative to this folder, and those to programs as they were given.
    pub fn without_own_paths(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for link in [TOOLKIT_LINK, HOST_COMPILER_LINK].map(|link| self.path(link).join("")) {
            if let Ok(target) = fs::canonicalize(&link) {
                text = text.replace(&*link.to_string_lossy(), &target.join("").to_string_lossy());
            }
        }
        text.replace(&*self.path("").to_string_lossy(), "")
    }

    /// A safe path to `program`: its own, or one through a link called `link` to its installation,
    /// which is the folder above its `bin`.
    pub fn reach(&self, program: &Path, link: &str) -> Result<PathBuf> {
        if is_safe_path(program) {
            return Ok(program.to_owned());
        }
        let link = self.path(link);
        let through = |target: &Path| {
            let rest = program.strip_prefix(target).ok().filter(|rest| is_safe_path(rest))?;
            Some((target.to_owned(), link.join(rest)))
        };
        let (target, path) = [2, 1]
            .into_iter()
            .find_map(|levels| through(program.ancestors().nth(levels)?))
            .ok_or_else(|| {
                Error::bad_input(format!(
                    "nvcc would pass the file name of {} to a shell\n  \
                     help: give it a name without spaces or special characters",
                    program.display()
                ))
            })?;
        symlink(target, &link).cannot("create", &link)?;
        Ok(path)
    }
}
