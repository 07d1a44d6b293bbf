//! Holds what the search for a toolkit knows of the machine, as a value that a test can make up.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, path};

use crate::system;

/// These variables choose a toolchain. Those that merely guide the search, such as `PATH`, are left
/// out: they differ between an editor and a terminal, and cargo would rebuild for each.
pub const ENVIRONMENT: &[&str] = &[
    "KERNSMITH_NVCC",
    "CUDACXX",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUTLASS_PATH",
    "KERNSMITH_TOOLCHAIN_DIR",
    "KERNSMITH_FETCH_TOOLCHAIN",
];

pub struct Environment {
    pub variables: HashMap<OsString, OsString>,
    pub system_toolkit: PathBuf,
    /// pip installed this program into the virtual environment that has this Python.
    pub own_python: Option<PathBuf>,
}

impl Environment {
    pub fn current() -> Self {
        let program = env::current_exe().unwrap_or_default();
        let is_in_venv = program.with_file_name("../pyvenv.cfg").is_file();
        Environment {
            own_python: is_in_venv.then(|| program.with_file_name("python")),
            variables: env::vars_os().collect(),
            system_toolkit: "/usr/local/cuda".into(),
        }
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|v| !v.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        path::absolute(self.get(name)?).ok()
    }

    /// Lists every program of that name on `PATH`, in order.
    pub fn programs(&self, name: impl AsRef<Path>) -> Vec<PathBuf> {
        let folders = self.get("PATH").into_iter().flat_map(env::split_paths);
        folders.map(|folder| folder.join(&name)).filter(|p| system::is_executable(p)).collect()
    }

    pub fn python(&self) -> Option<PathBuf> {
        let in_venv = self.path("VIRTUAL_ENV").map(|venv| venv.join("bin/python"));
        let named = self.path("KERNSMITH_PYTHON").into_iter().chain(in_venv);
        named
            .chain(self.own_python.clone())
            .find(|python| system::is_executable(python))
            .or_else(|| ["python3", "python"].iter().flat_map(|name| self.programs(name)).next())
    }
}
