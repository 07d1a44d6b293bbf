//! Lists what a library links besides its own objects and the CUDA runtime.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use kernsmith_plan::{Code, Compilation, Plan};

use super::host::HostTools;
use super::scratch::Scratch;
use crate::toolchain::Toolchain;

/// The static CUDA runtime needs these libraries from a glibc older than 2.34.
pub const SYSTEM: [&str; 3] = ["dl", "rt", "pthread"];

/// The libraries that `flags` name with `-l`, which nvcc itself ignores when it only compiles.
pub struct UserLibraries {
    pub names: Vec<String>,
    /// The `-L` folders come first, and then the toolkit's. There are none without `names`.
    pub folders: Vec<PathBuf>,
    /// This folder has the toolkit's driver stub, which is for linking and must never be loaded.
    pub stubs: Option<PathBuf>,
}

impl UserLibraries {
    pub fn new(plan: &Plan, toolchain: &Toolchain) -> Self {
        let names = values(plan, "-l", "--library");
        if names.is_empty() {
            return UserLibraries { names, folders: vec![], stubs: None };
        }
        let folders = values(plan, "-L", "--library-path").into_iter().map(PathBuf::from);
        UserLibraries {
            names,
            folders: folders.chain([toolchain.lib.clone()]).collect(),
            stubs: Some(toolchain.lib.join("stubs")).filter(|stubs| stubs.is_dir()),
        }
    }

    pub fn linker_arguments(&self) -> impl Iterator<Item = OsString> {
        let folders = self.folders.iter().chain(&self.stubs);
        let names = self.names.iter().map(|name| format!("-l{name}").into());
        folders.flat_map(|dir| ["-L".into(), dir.into()]).chain(names)
    }

    /// Asks the linker for the libraries' files. The real link will report a missing one.
    pub fn files(&self, host: &HostTools, scratch: &Scratch) -> Vec<PathBuf> {
        if self.names.is_empty() {
            return vec![];
        }
        let mut link = Command::new(&host.compiler);
        link.args(["-shared", "-nostdlib", "-Wl,--trace", "-o"])
            .arg(scratch.path("trial.so"))
            .args(self.linker_arguments());
        let listing = link.output().map(|output| output.stdout).unwrap_or_default();
        let lines = listing.split(|&byte| byte == b'\n').map(OsStr::from_bytes);
        lines.map(PathBuf::from).filter(|file| file.is_file()).collect()
    }
}

/// The user's headers may use the C++ runtime, if only by including `<iostream>` as CUTLASS's do.
pub fn may_need_cxx_runtime(plan: &Plan) -> bool {
    compilations(plan)
        .any(|compilation| compilation.code != Code::Family || !compilation.requires.is_empty())
}

fn compilations(plan: &Plan) -> impl Iterator<Item = &Compilation> {
    let entries = plan.entries.iter().filter_map(|entry| entry.dispatch.compilation.as_ref());
    plan.units.iter().map(|unit| &unit.compilation).chain(entries)
}

/// Collects an option's distinct values from every source's flags, in order.
fn values(plan: &Plan, short: &str, long: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for value in compilations(plan).flat_map(|each| option_values(&each.flags, short, long)) {
        if !found.iter().any(|known| known == value) {
            found.push(value.to_owned());
        }
    }
    found
}

fn option_values<'a>(flags: &'a [String], short: &str, long: &str) -> Vec<&'a str> {
    const OTHER_OPTIONS: [&str; 2] = ["-lineinfo", "-ldir"];
    let value = |(index, flag): (usize, &'a String)| match flag.split_once('=') {
        Some((name, value)) => (name == short || name == long).then_some(value),
        None if flag == short || flag == long => flags.get(index + 1).map(String::as_str),
        None => flag.strip_prefix(short).filter(|_| !OTHER_OPTIONS.contains(&flag.as_str())),
    };
    flags.iter().enumerate().filter_map(value).flat_map(|list| list.split(',')).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_every_spelling_of_a_library() {
        let flags = "-lcuda -lineinfo -l m --library=a,b -ldir=/x --library-path=/y -l=c";
        let flags: Vec<String> = flags.split(' ').map(str::to_owned).collect();
        assert_eq!(super::option_values(&flags, "-l", "--library"), ["cuda", "m", "a", "b", "c"]);
    }
}
