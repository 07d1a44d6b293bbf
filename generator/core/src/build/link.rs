//! Turns objects into the two libraries, which export only the library's own names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::host::HostTools;
use super::scratch::Scratch;
use crate::error::{Error, IoContext, Result};
use crate::plan::{Code, Entry, Plan};
use crate::spec::Cudart;
use crate::system;
use crate::toolchain::Toolchain;

/// What the static CUDA runtime needs from a glibc older than 2.34.
pub const SYSTEM_LIBRARIES: [&str; 3] = ["dl", "rt", "pthread"];

/// The user's headers may use the C++ runtime, if only by including `<iostream>`.
pub fn may_need_cxx_runtime(plan: &Plan) -> bool {
    let entries = plan.entries.iter().filter_map(|entry| entry.dispatch.compilation.as_ref());
    let mut compilations = plan.units.iter().map(|unit| &unit.compilation).chain(entries);
    compilations.any(|compilation| compilation.code != Code::Family)
}

pub fn cudart(plan: &Plan, toolchain: &Toolchain) -> Result<PathBuf> {
    match plan.cudart {
        Cudart::Static => toolchain.static_cudart(),
        Cudart::Shared => toolchain.shared_cudart(),
    }
}

/// Makes every symbol but `NAME_*` local. Hidden visibility is not enough: a linker would still
/// merge the template code of two static libraries, though their flags or versions differ.
pub fn seal(object: &Path, member: &Path, name: &str, host: &HostTools) -> Result<()> {
    system::create_parent(member)?;
    let mut ld = Command::new(&host.linker);
    run_binutil(ld.args(["-r", "--force-group-allocation", "-o"]).arg(member).arg(object))?;
    let mut objcopy = Command::new(&host.objcopy);
    objcopy.arg("--wildcard").arg(format!("--keep-global-symbol={name}_*"));
    // The name of nvcc's intermediate file holds a process id.
    run_binutil(objcopy.arg("--strip-symbol=tmpxft_*").arg(member))
}

pub fn archive(members: &[PathBuf], scratch: &Scratch, host: &HostTools) -> Result<Vec<u8>> {
    let archive = scratch.path("library.a");
    // D leaves out times and owners.
    run_binutil(host.archiver()?.arg("crsD").arg(&archive).args(members))?;
    fs::read(&archive).cannot("read", &archive)
}

pub fn shared_library(
    plan: &Plan,
    members: &[PathBuf],
    cudart: &Path,
    scratch: &Scratch,
    host: &HostTools,
) -> Result<Vec<u8>> {
    let (library, exports) = (scratch.path("library.so"), scratch.path("exports.map"));
    system::write_with_parents(&exports, version_script(plan).as_bytes())?;
    let mut link = Command::new(&host.compiler);
    link.args(["-shared", "-s", "-Wl,--gc-sections,--no-undefined,--as-needed"])
        .arg(format!("-Wl,-soname,lib{}.so", plan.name))
        .arg(format!("-Wl,--version-script={}", exports.display()))
        .arg("-o")
        .arg(&library)
        .args(members)
        .arg(cudart)
        .args(SYSTEM_LIBRARIES.map(|name| format!("-l{name}")));
    if plan.cudart == Cudart::Shared
        && let Some(folder) = cudart.parent()
        && !folder.to_string_lossy().contains([':', '$'])
    {
        // The loader knows nothing of pip's or conda's folders. LD_LIBRARY_PATH still comes first.
        link.args(["-Wl,--enable-new-dtags,-rpath", "-Xlinker"]).arg(folder);
    }
    system::run(&mut link)
        .map_err(|cause| Error::failed(format!("cannot link lib{}.so: {cause}", plan.name)))?;
    fs::read(&library).cannot("read", &library)
}

fn version_script(plan: &Plan) -> String {
    let entries = plan.entries.iter().flat_map(Entry::symbols);
    let common = ["last_error", "prepare"].map(|function| format!("{}_{function}", plan.name));
    let lines: String = entries
        .chain(common.iter().map(String::as_str))
        .map(|symbol| format!("    {symbol};\n"))
        .collect();
    format!("{{\n  global:\n{lines}  local: *;\n}};\n")
}

fn run_binutil(command: &mut Command) -> Result<()> {
    system::run(command).map(drop).map_err(|cause| {
        Error::failed(format!("{cause}\n  note: a build needs GNU binutils 2.29 or later"))
    })
}
