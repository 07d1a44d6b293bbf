//! Prints the `cargo::` instructions of a build script.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use kernsmith_plan::Plan;
use kernsmith_spec::{Cudart, arch};

use super::libraries::{self, UserLibraries};
use super::{digest, flags, host, link, nvcc, reuse};
use crate::error::{Error, IoContext, Result};
use crate::system;
use crate::toolchain::{self, Toolchain};

pub struct Cargo {
    pub out_dir: PathBuf,
    /// This is `out_dir` with symbolic links resolved, to compare with the paths of headers.
    real_out_dir: PathBuf,
    /// This folder has a dangling link to each file whose arrival must run the script again.
    awaited: PathBuf,
}

impl Cargo {
    /// Prepares `OUT_DIR`, and tells cargo which environment variables a build depends on.
    pub fn start() -> Result<Cargo> {
        let out_dir = env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::bad_input("OUT_DIR is not set\n  help: call `Build::compile` from build.rs")
        })?;
        fs::create_dir_all(&out_dir).cannot("create", &out_dir)?;
        let real_out_dir = fs::canonicalize(&out_dir).cannot("find", &out_dir)?;
        watch_variables();
        let awaited = real_out_dir.join("awaited.kernsmith");
        if awaited.exists() {
            fs::remove_dir_all(&awaited).cannot("remove", &awaited)?;
        }
        fs::create_dir(&awaited).cannot("create", &awaited)?;
        Ok(Cargo { out_dir, real_out_dir, awaited })
    }

    pub fn watch(&self, file: &Path) {
        // What the script wrote is newer than its start, so cargo would run it every time.
        let real = fs::canonicalize(file).or_else(|_| path::absolute(file));
        if real.is_ok_and(|real| real.starts_with(&self.real_out_dir)) {
            return;
        }
        let is_awaited = !file.exists() && self.await_arrival(file).is_ok();
        let file = if is_awaited { &self.awaited } else { file };
        match file.to_str().filter(|text| !text.contains('\n')) {
            Some(text) => println!("cargo::rerun-if-changed={text}"),
            None => warn(&format!("cargo cannot watch {file:?}, so editing it rebuilds nothing")),
        }
    }

    /// Makes cargo run the script again once the missing `file` exists.
    ///
    /// Cargo would run the script every time if it watched a missing file. In a watched folder it
    /// skips a dangling link, and counts the link's own time once its target exists.
    fn await_arrival(&self, file: &Path) -> io::Result<()> {
        let file = path::absolute(file)?;
        let link = self.awaited.join(digest::of_bytes(file.as_os_str().as_encoded_bytes()));
        if !link.is_symlink() {
            symlink(file, link)?;
        }
        File::open(&self.awaited)?.set_modified(SystemTime::UNIX_EPOCH)
    }
}

/// Links the static library in `lib`, and all that it needs.
pub fn link(plan: &Plan, lib: &Path, toolchain: &Toolchain) -> Result<()> {
    println!("cargo::rustc-link-search=native={}", lib.display());
    println!("cargo::rustc-link-lib=static={}", plan.name);
    let named = UserLibraries::new(plan, toolchain);
    for folder in named.folders.iter().chain(&named.stubs) {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    let cxx_runtime = libraries::may_need_cxx_runtime(plan).then_some("stdc++");
    for name in named.names.iter().map(String::as_str).chain(cxx_runtime) {
        println!("cargo::rustc-link-lib=dylib={name}");
    }
    link_cudart(plan, lib, toolchain)
}

/// Links the CUDA runtime through symbolic links beside our library. The toolkit's folder may be a
/// system one, which would shadow other crates' libraries, or may lack `libcudart.so`. Also,
/// `cargo run` finds shared libraries only in the target folder.
fn link_cudart(plan: &Plan, lib: &Path, toolchain: &Toolchain) -> Result<()> {
    let cudart = link::cudart(plan, toolchain)?;
    let versioned = format!("libcudart.so.{}", toolchain.version.0);
    let (library, names) = match plan.cudart {
        // `static` would not do: crates must share one copy, and rustc refuses `-bundle` twice.
        Cudart::Static => ("dylib=cudart_static", vec!["libcudart_static.a"]),
        Cudart::Shared => ("dylib=cudart", vec!["libcudart.so", &versioned]),
    };
    for link in names.into_iter().map(|name| lib.join(name)) {
        system::remove_if_present(&link)?;
        symlink(&cudart, &link).cannot("create", &link)?;
    }
    println!("cargo::rustc-link-lib={library}");
    for name in libraries::SYSTEM {
        println!("cargo::rustc-link-lib=dylib={name}");
    }
    Ok(())
}

fn watch_variables() {
    let lists: [&[&str]; 7] = [
        arch::ENVIRONMENT,
        toolchain::ENVIRONMENT,
        &host::COMPILER_VARIABLES,
        &flags::VARIABLES,
        &nvcc::VARIABLES,
        &reuse::VARIABLES,
        &["CXX", "HOST_CXX", "TARGET_CXX", "DOCS_RS"],
    ];
    for name in lists.concat() {
        println!("cargo::rerun-if-env-changed={name}");
    }
    if let Ok(target) = env::var("TARGET") {
        println!("cargo::rerun-if-env-changed=CXX_{target}");
        println!("cargo::rerun-if-env-changed=CXX_{}", target.replace(['-', '.'], "_"));
    }
}

pub fn warn(text: &str) {
    for line in text.lines() {
        println!("cargo::warning={line}");
    }
}
