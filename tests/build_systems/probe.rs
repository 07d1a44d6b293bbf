//! The small library that these tests share, and a place to build it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use test_support::{expect_exit, root, snapshot};

/// As awkward as CMake, make and Ninja all allow.
pub const FOLDER: &str = "my größe (a+b) @c";

pub struct Workspace {
    pub folder: TempDir,
    pub home: PathBuf,
}

impl Workspace {
    /// With a copy of tests/build_systems/library.
    pub fn new(name: &str) -> Workspace {
        Workspace::copy_of("tests/build_systems/library", name)
    }

    pub fn copy_of(source: &str, name: &str) -> Workspace {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let workspace =
            Workspace { home: folder.path().canonicalize().unwrap().join(name), folder };
        for (path, (bytes, _)) in snapshot(&root().join(source)) {
            workspace.write(path, bytes);
        }
        workspace
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.home.join(relative)
    }

    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Runs in the workspace, deaf to the developer's architectures and to any outer make.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for variable in
            kernsmith_spec::arch::ENVIRONMENT.iter().chain(&["MAKEFLAGS", "CARGO_MAKEFLAGS"])
        {
            command.env_remove(variable);
        }
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build-systems-cache");
        command.current_dir(&self.home).env("KERNSMITH_CACHE_DIR", cache);
        command.env("CUDA_VISIBLE_DEVICES", "-1").env_remove("LD_LIBRARY_PATH");
        command
    }

    pub fn kernsmith(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_kernsmith"));
        command.args(arguments);
        command
    }

    /// `main.c` and `main.cpp` print `number<1>()`, and then `KS_CUDA_ERROR` for want of a GPU.
    #[track_caller]
    pub fn assert_prints(&self, program: &str, number: u32) {
        let outcome = expect_exit(0, &mut self.command(self.path(program)));
        assert_eq!(outcome.stdout, format!("{number} 6\n"), "{program}");
    }

    pub fn loads(&self, program: &str, library: &str) -> bool {
        let headers = expect_exit(0, self.command("objdump").args(["-p", program])).stdout;
        headers.lines().any(|line| line.contains("NEEDED") && line.contains(library))
    }
}
