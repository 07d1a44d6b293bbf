//! Usage files, tuning files and `kernsmith tune`. tests/emulated/usage.rs runs their libraries.

mod command;
mod models;
mod on_gpu;
mod rust_source;
mod supervising;

use std::fs;
use std::process::Command;

use test_support::{Project, kernsmith, root};

/// A copy of a spec and the headers that it needs, so that its tuning file is the test's own.
fn project(spec: &str, more: &str) -> Project {
    let read = |path: &str| fs::read_to_string(root().join(path)).unwrap();
    let project = Project::new(&(read(spec).replace("../specs/cuda", "cuda") + more));
    project.write("faulty.cuh", &read("tests/tune/faulty.cuh"));
    project.write("cuda/rms_norm.cuh", &read("tests/specs/cuda/rms_norm.cuh"));
    project
}

/// `kernsmith COMMAND SPEC`, with the cache that all tests share.
fn run(command: &str, project: &Project) -> Command {
    let mut kernsmith = kernsmith();
    kernsmith.arg(command).arg(&project.spec);
    kernsmith
}
