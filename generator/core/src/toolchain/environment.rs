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
}

impl Environment {
    pub fn current() -> Self {
        Environment {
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
        in_venv
            .filter(|python| system::is_executable(python))
            .or_else(|| ["python3", "python"].iter().flat_map(|name| self.programs(name)).next())
    }
}
