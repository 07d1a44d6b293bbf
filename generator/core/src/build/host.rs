//! Finds the host's C++ compiler and binary tools.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use super::nvcc::variables;
use crate::error::{Error, IoContext, Result};
use crate::system;
use crate::toolchain::Toolchain;

/// These variables name nvcc's host compiler, and take precedence over `CXX`.
pub const COMPILER_VARIABLES: [&str; 2] = ["NVCC_CCBIN", "CUDAHOSTCXX"];
/// GCC 7 is the first that supports C++17.
const OLDEST_GCC: u32 = 7;

pub struct HostTools {
    /// The compiler is either an absolute path or a name to look up on `PATH`.
    pub compiler: PathBuf,
    /// This is the compiler's whole answer to `--version`.
    pub version: String,
    pub linker: PathBuf,
    pub objcopy: PathBuf,
    pub objdump: PathBuf,
    cc: cc::Build,
}

impl HostTools {
    /// Switches to an older installed GCC if the system's default is too new for `toolchain`.
    pub fn compatible_with(self, toolchain: &Toolchain) -> HostTools {
        let is_default = self.compiler == Path::new("c++");
        let limit = (is_default && !self.is_clang()).then(|| toolchain.newest_gcc()).flatten();
        let too_new = |&limit: &u32| self.major_version().is_some_and(|major| major > limit);
        let Some(limit) = limit.filter(too_new) else { return self };
        let mut older = (OLDEST_GCC..=limit).rev().map(|major| format!("g++-{major}"));
        older.find_map(|name| HostTools::for_compiler(name.into(), &self.cc).ok()).unwrap_or(self)
    }

    pub fn find() -> Result<HostTools> {
        let mut cc = cc::Build::new();
        cc.cpp(true).opt_level(3).debug(false).cargo_metadata(false).cargo_warnings(false);
        // Only a build script is told its target.
        if variable("TARGET").is_none() || variable("CARGO_CFG_TARGET_ARCH").is_none() {
            let native = format!("{}-unknown-linux-gnu", env::consts::ARCH);
            cc.target(&native).host(&native);
        }
        let named = variables::appended_compiler()
            .or_else(|| COMPILER_VARIABLES.into_iter().find_map(variable).map(PathBuf::from));
        let compiler = match named {
            // A folder stands for the g++ in it, as it does for nvcc's own `-ccbin`.
            Some(folder) if folder.is_dir() => folder.join("g++"),
            Some(compiler) => compiler,
            None => cc.try_get_compiler().map_err(no_compiler)?.path().to_owned(),
        };
        HostTools::for_compiler(absolute_if_path(compiler)?, &cc)
    }

    fn for_compiler(compiler: PathBuf, cc: &cc::Build) -> Result<HostTools> {
        let version = system::run(Command::new(&compiler).arg("--version")).map_err(no_compiler)?;
        let linker = find_binutil(&compiler, "ld");
        let [objcopy, objdump] = ["objcopy", "objdump"].map(|tool| {
            variable(&tool.to_uppercase()).map_or_else(|| find_binutil(&compiler, tool), Into::into)
        });
        Ok(HostTools { compiler, version, linker, objcopy, objdump, cc: cc.clone() })
    }

    pub fn is_clang(&self) -> bool {
        self.version.contains("clang")
    }

    /// Reads "c++ (Debian 12.2.0-14) 12.2.0".
    fn major_version(&self) -> Option<u32> {
        self.version.split_once(") ")?.1.split('.').next()?.parse().ok()
    }

    pub fn archiver(&self) -> Result<Command> {
        self.cc.try_get_archiver().map_err(|cause| {
            Error::failed(format!(
                "found no archiver: {cause}\n  help: install binutils, or set AR"
            ))
        })
    }
}

pub fn run_binutil(command: &mut Command) -> Result<String> {
    system::run(command).map_err(|cause| {
        Error::failed(format!("{cause}\n  note: a build needs GNU binutils 2.29 or later"))
    })
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn no_compiler(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!(
        "nvcc needs a host C++ compiler: {cause}\n  help: install g++, or name one with CXX"
    ))
}

/// Keeps a program's path valid in another working directory.
pub fn absolute_if_path(program: PathBuf) -> Result<PathBuf> {
    if program.components().count() > 1 {
        path::absolute(&program).cannot("find", &program)
    } else {
        Ok(program)
    }
}

/// Asks the compiler where `tool` is, since a cross compiler knows the binutils for its target.
fn find_binutil(compiler: &Path, tool: &str) -> PathBuf {
    let answer = system::run(Command::new(compiler).arg(format!("-print-prog-name={tool}")));
    answer.as_deref().ok().and_then(|text| text.lines().next()).unwrap_or(tool).into()
}
