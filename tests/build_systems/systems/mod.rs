//! Tests that need CMake, Ninja, make and pkg-config on `PATH`:
//!
//!     cargo test --workspace -- --ignored systems::

mod function;
mod packages;
mod wheel;

use std::path::PathBuf;
use std::process::Command;

use test_support::{Outcome, expect_exit};

use crate::probe::Workspace;

impl Workspace {
    /// Installs the package for `find_package(Kernsmith)`, and returns its prefix.
    fn kernsmith_prefix(&self) -> PathBuf {
        expect_exit(0, &mut self.kernsmith(&["cmake", "install", "--prefix", "tools"]));
        self.path("tools")
    }

    fn write_project(&self, folder: &str, languages: &str, body: &str) {
        let start = format!("cmake_minimum_required(VERSION 3.21)\nproject(test {languages})");
        self.write(format!("{folder}/CMakeLists.txt"), format!("{start}\n{body}"));
    }

    fn cmake(&self, arguments: &[&str]) -> Command {
        let mut cmake = self.command("cmake");
        cmake.args(arguments);
        cmake
    }

    /// Configures the project in `source` into `source/build`.
    fn configure(&self, source: &str, generator: &str, prefix: PathBuf) -> Command {
        let build = format!("{source}/build");
        let mut cmake = self.cmake(&["-Werror=dev", "-G", generator, "-S", source, "-B", &build]);
        cmake.env("CMAKE_PREFIX_PATH", prefix);
        cmake
    }

    #[track_caller]
    fn build(&self, source: &str) -> Outcome {
        expect_exit(0, &mut self.cmake(&["--build", &format!("{source}/build"), "-j", "2"]))
    }
}
