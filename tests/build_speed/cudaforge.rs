//! cudaforge, in a program that does what a build script would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{expect_exit, toolchain};

use crate::library::{JOBS, Library, SM};
use crate::measure::{Measured, measure};

const MANIFEST: &str = r#"
[package]
name = "forge"
version = "0.0.0"
edition = "2024"

[dependencies]
cudaforge = "=0.1.6"

[profile.dev]
debug = false

[workspace]
"#;

/// Takes the archive to write, then the sources and nvcc's flags.
const PROGRAM: &str = r#"
fn main() {
    let mut args = std::env::args().skip(1);
    let archive = args.next().unwrap();
    let (flags, sources): (Vec<_>, Vec<_>) = args.partition(|arg| arg.starts_with('-'));
    cudaforge::KernelBuilder::new().source_files(sources).args(flags).build_lib(archive).unwrap();
}
"#;

pub struct Cudaforge {
    program: PathBuf,
}

impl Cudaforge {
    /// Its crate stays between runs, so only the first downloads and compiles it.
    pub fn install() -> Cudaforge {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cudaforge");
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("Cargo.toml"), MANIFEST).unwrap();
        fs::write(folder.join("src/main.rs"), PROGRAM).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        expect_exit(0, cargo.current_dir(&folder).args(["build", "--target-dir", "target"]));
        Cudaforge { program: folder.join("target/debug/forge") }
    }

    /// Compiles the library's units, and none of its host sources.
    pub fn build(&self, label: &str, library: &Library, flags: &[&str]) -> Measured {
        expect_exit(0, &mut library.generate());
        let manifest = fs::read(library.path("out/manifest.json")).unwrap();
        let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
        let units = manifest["units"].as_array().unwrap();

        let archive = library.path("forged.a");
        let mut command = Command::new(&self.program);
        command.current_dir(library.path("out")).arg(&archive);
        command.args(units.iter().map(|unit| unit["source"].as_str().unwrap()));
        command.args(["-I..", "-std=c++17", "-O3"]).args(flags);
        command.env("NVCC", toolchain().nvcc).env("OUT_DIR", library.path("objects"));
        command.env("CUDA_COMPUTE_CAP", SM).env("CUDAFORGE_THREADS", JOBS);
        let (measured, _) = measure(label, &mut command, &archive);
        assert_eq!(measured.units, units.len());
        measured
    }
}
