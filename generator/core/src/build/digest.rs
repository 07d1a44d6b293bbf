//! Hashes data, and the programs that a build runs, for use in cache keys.

use std::fmt::Debug;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest as _, Sha256};

use super::host::HostTools;
use crate::system;
use crate::toolchain::Toolchain;

/// A SHA-256 hash, written in hexadecimal so that it can be part of a file name.
pub type Digest = String;

pub const LENGTH: usize = 64;

pub fn of_bytes(bytes: &[u8]) -> Digest {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

pub fn of_value(value: &impl Debug) -> Digest {
    of_bytes(format!("{value:?}").as_bytes())
}

pub fn of_file(path: &Path) -> Option<Digest> {
    fs::read(path).ok().map(|bytes| of_bytes(&bytes))
}

/// Identifies every program that helps to turn a source into a library.
pub fn of_tools(toolchain: &Toolchain, host: &HostTools) -> Digest {
    // nvcc's version is not enough: people replace ptxas alone, and pip versions cicc separately.
    let parts = ["cudafe++", "../nvvm/bin/cicc", "ptxas", "fatbinary", "nvcc.profile"];
    let parts = parts.map(|part| toolchain.nvcc.with_file_name(part));
    let programs = [&toolchain.nvcc, &host.compiler, &host.linker, &host.objcopy];
    let programs: Vec<_> = programs.into_iter().chain(&parts).map(|it| of_program(it)).collect();
    // Commits between releases share a version, so the code that edits objects is hashed too.
    let kernsmith = (env!("CARGO_PKG_VERSION"), of_bytes(include_bytes!("seal.rs")));
    of_value(&(kernsmith, &toolchain.nvcc, toolchain.version, &host.version, programs))
}

/// Identifies a program by its size and its first bytes, which hold all of a script or a binary's
/// build id. Reading compilers whole would take longer than a build with nothing to do, and
/// reinstalling changes their modification times.
pub fn of_program(program: &Path) -> Option<(u64, Digest)> {
    let file = File::open(on_path(program)?).ok()?;
    let (size, mut start) = (file.metadata().ok()?.len(), Vec::new());
    file.take(64 << 10).read_to_end(&mut start).ok()?;
    Some((size, of_bytes(&start)))
}

fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.to_owned());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|it| it.join(program)).find(|it| system::is_executable(it))
}
