//! Writes the rule for `build --depfile`, in a form that make, Ninja and CMake all read alike.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use kernsmith::atomic;

use crate::{Failure, output};

/// These characters have no escape that all three know, and after `;` make would read a command.
const UNWRITABLE: &str = ";:=%|\\*?[";

pub struct Depfile<'a> {
    path: &'a Path,
    /// The depfile is its own target, since the build leaves unchanged outputs their old times.
    target: String,
    /// The start is read from the file system's clock, so that it compares with inputs' times.
    started: SystemTime,
}

impl<'a> Depfile<'a> {
    /// Checks `path` and notes the time. Call this before any input is read.
    pub fn start(path: &'a Path) -> Result<Self, Failure> {
        let refuse = |problem: String| {
            Failure::BadInput(format!(
                "error: cannot use {} as the depfile: {problem}\n  help: choose another path",
                path.display()
            ))
        };
        let target = escaped(path)
            .ok_or_else(|| refuse(format!("a rule cannot name a path with any of {UNWRITABLE}")))?;
        match fs::metadata(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Ok(file) if file.is_file() && is_depfile(path) => {}
            Ok(_) => return Err(refuse("it exists, and Kernsmith did not write it".to_owned())),
            Err(cause) => return Err(refuse(cause.to_string())),
        }
        let started = time_beside(path).map_err(|cause| refuse(cause.to_string()))?;
        Ok(Depfile { path, target, started })
    }

    pub fn write<'p>(&self, inputs: impl Iterator<Item = &'p PathBuf>) -> Result<(), Failure> {
        let inputs: io::Result<BTreeSet<PathBuf>> = inputs.map(path::absolute).collect();
        let (mut names, mut unwritable, mut was_edited) = (Vec::new(), None, false);
        let own_folder = nearest_folder(self.path).context("cannot find the depfile's folder")?;
        let mut listed = BTreeSet::new();
        for input in inputs.context("cannot find the current folder")? {
            // A folder that is searched for headers is an input, unless building changes it.
            if input.is_dir() && input.canonicalize().is_ok_and(|it| own_folder.starts_with(it)) {
                continue;
            }
            // A rule that named a missing header would never be up to date, so it names the folder.
            // Building may change that folder, which is no edit.
            let input = match fs::metadata(&input) {
                Ok(file) => {
                    was_edited |= file.modified().is_ok_and(|time| time > self.started);
                    input
                }
                Err(_) => nearest_folder(&input).context("cannot find a header's folder")?,
            };
            if !listed.insert(input.clone()) {
                continue;
            }
            match escaped(&input) {
                Some(name) => names.push(name),
                None => unwritable = Some(input),
            }
        }
        if let Some(input) = &unwritable {
            output::note(&format!(
                "warning: a depfile cannot name {input:?}, so it asks for a build every time"
            ));
        }
        if was_edited || unwritable.is_some() {
            // No such file exists, so the target is out of date.
            names.push(format!("{}.again", self.target));
        }
        let rule: String = names.iter().map(|name| format!(" \\\n  {name}")).collect();
        // Without a rule of its own, a header that has been deleted would stop make. CMake 3.21
        // needs the space.
        let empty_rules: String = names.iter().map(|name| format!("{name}: \n")).collect();
        let text = format!("{}:{rule}\n{empty_rules}", self.target);
        // Renaming the file into place changes its folder, which the rule may name.
        let touch =
            |()| File::options().append(true).open(self.path)?.set_modified(SystemTime::now());
        let written = atomic::write(self.path, text.as_bytes()).and_then(touch);
        Ok(written.with_context(|| format!("cannot write {}", self.path.display()))?)
    }
}

/// Recognises our own depfile. Ninja allows no comment that could mark it, but few other files are
/// their own first target.
fn is_depfile(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| escaped(Path::new(name))).unwrap_or_default();
    let text = fs::read_to_string(path);
    text.is_ok_and(|text| text.lines().next().is_none_or(|it| it.ends_with(&format!("{name}: \\"))))
}

fn time_beside(path: &Path) -> io::Result<SystemTime> {
    tempfile::tempfile_in(nearest_folder(path)?)?.metadata()?.modified()
}

/// Returns the innermost folder that exists on the way to `path`, with links resolved.
fn nearest_folder(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path).canonicalize()
}

fn escaped(path: &Path) -> Option<String> {
    let text = path.to_str()?;
    // To make, `a(b)` is a member of an archive.
    if text.contains(|c: char| c.is_control() || UNWRITABLE.contains(c)) || text.ends_with(')') {
        return None;
    }
    Some(text.replace('$', "$$").replace(' ', r"\ ").replace('#', r"\#"))
}
