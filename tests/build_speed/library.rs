//! The libraries of small kernels that the benchmarks build.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use test_support::kernsmith;

pub const SM: &str = "80";
/// Fixed, since with a core for every file no grouping could win by much.
pub const JOBS: &str = "2";

const KERNELS: [(&str, &str); 3] = [
    ("axpy", "y: 'mut dtype[n]', x: 'dtype[n]', a: dtype"),
    ("gather", "y: 'mut dtype[n]', x: 'dtype[n]', indices: 'i32[n]'"),
    ("partial_sums", "sums: 'mut dtype[ceil_div(n, block * items)]', x: 'dtype[n]'"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    Grouped,
    FileEach,
}

/// A spec with its header, and an empty cache of its own.
pub struct Library {
    folder: TempDir,
}

impl Library {
    pub fn of_96(units: Units) -> Library {
        Library::new("block: [64, 128, 256, 512], items: [1, 4]", None, units)
    }

    pub fn of_1000() -> Library {
        let shapes =
            "block: [32, 64, 96, 128, 192, 256, 384, 512, 640, 768, 896, 1024], items: 1..=7";
        // That would make 1,008.
        Library::new(shapes, Some("block < 1024 || items < 7"), Units::Grouped)
    }

    /// `condition` trims all kernels but the first.
    fn new(shapes: &str, condition: Option<&str>, units: Units) -> Library {
        let mut spec = format!("name: small\narchs: [{SM}]\nkernels:\n");
        for (index, (name, args)) in KERNELS.into_iter().enumerate() {
            spec += &format!(
                "  {name}:
    include: small.cuh
    global: {name}<{{dtype}}, {{block}}, {{items}}>
    matrix: {{dtype: [f32, f64, i32, i64], {shapes}}}
    args: {{{args}, n: i64}}
    launch: {{grid: 'ceil_div(n, block * items)', block: block}}\n"
            );
            if let Some(condition) = condition.filter(|_| index > 0) {
                spec += &format!("    where: {condition}\n");
            }
            if units == Units::FileEach {
                spec += &format!("    unit: {name}_{{dtype}}_{{block}}_{{items}}\n");
            }
        }
        let library =
            Library { folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
        fs::write(library.path("spec.yaml"), spec).unwrap();
        fs::write(library.path("small.cuh"), include_str!("small.cuh")).unwrap();
        library
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn generate(&self) -> Command {
        self.command("generate")
    }

    pub fn build(&self) -> Command {
        let mut command = self.command("build");
        command.args(["--json", "--jobs", JOBS]).env("KERNSMITH_CACHE_DIR", self.path("cache"));
        // A launcher from the environment would bring a cache of its own.
        command.args(["--launcher", ""]).env_remove("KERNSMITH_CACHE_SIZE");
        command
    }

    fn command(&self, name: &str) -> Command {
        let mut command = kernsmith();
        command.arg(name).arg(self.path("spec.yaml")).arg("-o").arg(self.path("out"));
        command
    }
}
