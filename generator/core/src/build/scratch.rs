//! Makes the temporary folder that a build runs in.
//!
//! nvcc pastes its arguments, its own folder and the source's absolute path into shell commands. So
//! every path that it sees must be *safe*: made of characters that mean nothing to a shell.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use super::digest;
use crate::emit::File;
use crate::error::{Error, IoContext, Result};
use crate::system;

pub const TOOLKIT_LINK: &str = "toolkit";
pub const HOST_COMPILER_LINK: &str = "host-compiler";

pub struct Scratch(TempDir);

/// Tells whether nvcc can be given `path`. Commas and colons are unsafe too, since they separate
/// the items of nvcc's lists.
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
                "cannot create a temporary folder for nvcc\n  help: set TMPDIR to a writable \
                 folder whose path has no spaces or special characters",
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

    /// Returns the `TMPDIR` for a launcher. It outlives the build, as the launcher's server may.
    pub fn parent(&self) -> &Path {
        self.root().parent().unwrap_or(self.root())
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root().join(relative)
    }

    /// Rewrites a tool's output so that it names neither this folder nor its links to programs.
    pub fn without_own_paths(&self, text: &str) -> String {
        let mut text = without_pre_include(text);
        for link in [TOOLKIT_LINK, HOST_COMPILER_LINK].map(|link| self.path(link)) {
            let Ok(target) = fs::canonicalize(&link) else { continue };
            let lasting = fs::read_link(&link).ok().filter(|next| is_safe_path(next));
            for link in [link].into_iter().chain(lasting) {
                let [link, target] = [&link, &target].map(|folder| folder.join(""));
                text = text.replace(&*link.to_string_lossy(), &target.to_string_lossy());
            }
        }
        text.replace(&*self.path("").to_string_lossy(), "")
    }

    /// Returns a safe path to `program`. If its own is unsafe, the result leads through a new link
    /// called `link` to its installation, which is the folder above its `bin`.
    pub fn safe_path(&self, program: &Path, link: &str) -> Result<PathBuf> {
        if is_safe_path(program) {
            return Ok(program.to_owned());
        }
        let (installation, rest) = split_at_installation(program)?;
        let link = self.path(link);
        symlink(installation, &link).cannot("create", &link)?;
        Ok(link.join(rest))
    }

    /// Works like `safe_path`, but the path is the same in every build and outlives this one.
    pub fn persistent_safe_path(&self, program: &Path, link: &str) -> Result<PathBuf> {
        if is_safe_path(program) {
            return Ok(program.to_owned());
        }
        let (installation, rest) = split_at_installation(program)?;
        let user = fs::metadata(self.root()).cannot("read", self.root())?.uid();
        let digest = &digest::of_bytes(installation.as_os_str().as_encoded_bytes())[..16];
        let lasting = self.parent().join(format!("kernsmith.{link}.{user}.{digest}"));
        // Others can write to this folder, and could redirect a link of theirs.
        let is_ours = || {
            fs::symlink_metadata(&lasting).is_ok_and(|found| found.uid() == user)
                && fs::read_link(&lasting).is_ok_and(|target| target == installation)
        };
        let created = symlink(installation, &lasting);
        if !is_ours() {
            created.cannot("create", &lasting)?;
        }
        let link = self.path(link);
        symlink(&lasting, &link).cannot("create", &link)?;
        Ok(lasting.join(rest))
    }
}

/// Splits `program` into the folder to link to, and the safe path from there.
fn split_at_installation(program: &Path) -> Result<(&Path, &Path)> {
    let split = |levels| {
        let installation = program.ancestors().nth(levels)?;
        let rest = program.strip_prefix(installation).ok()?;
        is_safe_path(rest).then_some((installation, rest))
    };
    [2, 1].into_iter().find_map(split).ok_or_else(|| {
        Error::bad_input(format!(
            "nvcc would pass the file name of {} to a shell\n  \
             help: give it a name without spaces or special characters",
            program.display()
        ))
    })
}

/// Hides from compilers' messages that sccache was given the source as a `--pre-include`.
fn without_pre_include(text: &str) -> String {
    let text = text
        .replace("In file included from <command-line>:\n", "")
        .replace(",\n                 from <command-line>:", ":");
    let words = text.split_inclusive([' ', '\n']);
    words.map(|word| if word.starts_with("./src/") { &word["./".len()..] } else { word }).collect()
}
