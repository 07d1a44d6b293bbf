//! Turns sealed objects into the two libraries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::blame;
use super::compile::Object;
use super::host::{HostTools, run_binutil};
use super::libraries::{self, Named};
use super::scratch::Scratch;
use crate::error::{IoContext, Result};
use crate::plan::{Entry, Plan};
use crate::spec::{Cudart, Export};
use crate::system;
use crate::toolchain::Toolchain;

pub fn cudart(plan: &Plan, toolchain: &Toolchain) -> Result<PathBuf> {
    match plan.cudart {
        Cudart::Static => toolchain.static_cudart(),
        Cudart::Shared => toolchain.shared_cudart(),
    }
}

pub fn archive(objects: &[Object], scratch: &Scratch, host: &HostTools) -> Result<Vec<u8>> {
    let archive = scratch.path("library.a");
    let members = objects.iter().map(|object| scratch.path(&object.member));
    // D leaves out times and owners.
    run_binutil(host.archiver()?.arg("crsD").arg(&archive).args(members))?;
    fs::read(&archive).cannot("read", &archive)
}

/// The C++ compiler links it, so it needs libstdc++ if, and only if, its code uses that.
pub fn shared_library(
    plan: &Plan,
    objects: &[Object],
    toolchain: &Toolchain,
    scratch: &Scratch,
    host: &HostTools,
) -> Result<Vec<u8>> {
    let (library, exports) = (scratch.path("library.so"), scratch.path("exports.map"));
    system::write_with_parents(&exports, version_script(plan).as_bytes())?;
    let named = Named::new(plan, toolchain);
    let mut link = Command::new(&host.compiler);
    link.args(["-shared", "-s", "-Wl,--gc-sections,--no-undefined,--as-needed,--exclude-libs,ALL"])
        .arg(format!("-Wl,-soname,lib{}.so", plan.name))
        .arg(format!("-Wl,--version-script={}", exports.display()))
        .arg("-o")
        .arg(&library)
        .args(objects.iter().map(|object| scratch.path(&object.member)))
        .args(named.folders.iter().chain(&named.stubs).flat_map(|dir| [Path::new("-L"), dir]))
        .args(named.names.iter().map(|name| format!("-l{name}")))
        .arg(cudart(plan, toolchain)?)
        .args(libraries::SYSTEM.map(|name| format!("-l{name}")));
    let has_shared_cudart = plan.cudart == Cudart::Shared;
    for folder in named.folders.iter().chain(has_shared_cudart.then_some(&toolchain.lib)) {
        // The loader knows nothing of pip's or conda's folders. LD_LIBRARY_PATH still comes first.
        if !folder.to_string_lossy().contains([':', '$']) {
            link.args(["-Wl,--enable-new-dtags,-rpath", "-Xlinker"]).arg(folder);
        }
    }
    system::run(link.env("LC_ALL", "C")).map_err(|cause| {
        blame::link_error(plan, objects, &scratch.without_own_paths(&cause.to_string()))
    })?;
    fs::read(&library).cannot("read", &library)
}

fn version_script(plan: &Plan) -> String {
    let entries = plan.entries.iter().flat_map(Entry::symbols);
    let common = ["last_error", "prepare"].map(|function| format!("{}_{function}", plan.name));
    let lines: String = entries
        .chain(common.iter().map(String::as_str))
        .map(|symbol| format!("    {symbol};\n"))
        .collect();
    // Sealing has left nothing else global but the user's instantiations.
    let local = match plan.export {
        Export::C => "*".to_owned(),
        Export::Cxx => format!("{}_ks_*", plan.name),
    };
    format!("{{\n  global:\n{lines}  local: {local};\n}};\n")
}
