//! Lists what a library links besides its own objects and the CUDA runtime.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use kernsmith_plan::{Code, Compilation, Plan};
use kernsmith_spec::nvcc_options::{LIBRARY, LIBRARY_PATH};

use super::host::HostTools;
use super::scratch::Scratch;
use crate::toolchain::Toolchain;

/// The static CUDA runtime needs these libraries from a glibc older than 2.34.
pub const SYSTEM: [&str; 3] = ["dl", "rt", "pthread"];

/// The libraries that `flags` name with `-l`.
pub struct UserLibraries {
    pub names: Vec<String>,
    /// The `-L` folders come first, and then the toolkit's. There are none without `names`.
    pub folders: Vec<PathBuf>,
    /// This folder has the toolkit's driver stub, which is for linking and must never be loaded.
    pub stubs: Option<PathBuf>,
}

impl UserLibraries {
    pub fn new(plan: &Plan, toolchain: &Toolchain) -> Self {
        let names = values(plan, LIBRARY);
        if names.is_empty() {
            return UserLibraries { names, folders: vec![], stubs: None };
        }
        let folders = values(plan, LIBRARY_PATH).into_iter().map(PathBuf::from);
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

/// Collects an option's distinct values, in order.
fn values(plan: &Plan, option: [&str; 2]) -> Vec<String> {
    let mut seen = HashSet::new();
    link_values(plan, option).filter(|value| seen.insert(*value)).map(String::from).collect()
}

/// Yields each value that the spec's `flags` give to one of the linkers' options.
pub fn link_values<'a>(plan: &'a Plan, [short, _]: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let lists =
        plan.link_flags.iter().filter_map(move |flag| flag.strip_prefix(short)?.strip_prefix('='));
    lists.flat_map(|list| list.split(','))
}
