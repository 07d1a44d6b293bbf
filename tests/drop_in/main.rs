//! Specs inside other people's projects: their builds, their launchers and their dispatchers.

mod cmake;
mod examples;
mod launchers;
mod modules;
mod outputs;
mod relocatable;
mod text;
mod trimming;

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{
    Outcome, Project, expect_exit, root, snapshot, stand_in, target_tmp, toolchain, use_cache,
};

fn fixture(name: &str) -> PathBuf {
    root().join("tests/drop_in").join(name)
}

fn copy_folder(from: &Path, to: &Path) {
    for (path, (bytes, _)) in snapshot(from) {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(path), bytes).unwrap();
    }
}

/// Copies a folder that has a `spec.yaml`.
fn project(name: &str) -> Project {
    let project = Project::new("");
    copy_folder(&fixture(name), &project.path(""));
    project
}

/// Unlike `Project::command`, this shares the tests' cache.
fn command(project: &Project, name: &str) -> Command {
    let mut command = project.command(name);
    use_cache(&mut command, &target_tmp().join("objects"));
    command.current_dir(project.path(""));
    command
}

/// Returns a `PATH` that starts with the `kernsmith` under test, and the tests' nvcc.
fn search_path() -> OsString {
    let programs = [test_support::kernsmith().get_program().into(), toolchain().nvcc];
    let folders = programs.map(|program: PathBuf| program.with_file_name(""));
    let inherited = env::var_os("PATH").unwrap();
    env::join_paths(folders.into_iter().chain(env::split_paths(&inherited))).unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Cuda {
    StandIn,
    Real,
}

impl Cuda {
    /// The sources and the library are yet to be added, before `link`.
    fn compiler(self, program: &Path) -> Command {
        let mut compiler = Command::new("g++");
        compiler
            .args(["-std=c++17", "-O2", "-Wall", "-Werror", "-isystem"])
            .arg(toolchain().include);
        compiler.arg("-o").arg(program);
        compiler
    }

    #[track_caller]
    fn link(self, compiler: &mut Command) {
        match self {
            Cuda::StandIn => compiler.arg(stand_in::runtime()),
            Cuda::Real => compiler.arg(toolchain().static_cudart().unwrap()).args(["-ldl", "-lrt"]),
        };
        expect_exit(0, compiler);
    }

    /// The command to record is yet to be added.
    fn record(self, usage: &Path) -> Command {
        let mut record = test_support::kernsmith();
        record.env("XDG_CACHE_HOME", target_tmp().join("slim-cache"));
        if self == Cuda::StandIn {
            stand_in::use_driver(&mut record);
        }
        record.args(["record", "-o"]).arg(usage).arg("--");
        record
    }
}

#[track_caller]
fn expect_abort(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{stdout}{stderr}");
    Outcome { stdout, stderr }
}

/// Lists the labels of the rows that the manifest in `out` has.
fn built_rows(out: &Path) -> Vec<String> {
    let manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(out.join("manifest.json")).unwrap()).unwrap();
    let instances = manifest["instances"].as_array().unwrap().iter();
    instances.map(|instance| instance["requests"][0].as_str().unwrap().into()).collect()
}

/// Lists the mangled names of the kernels in a binary.
fn kernels(file: &Path) -> BTreeSet<String> {
    let inventory = kernsmith_binary::inventory::of_paths(&[file.to_owned()], &()).unwrap();
    let audit = kernsmith_binary::scan::scan(inventory, &()).unwrap();
    let functions = audit.contents.iter().flat_map(|contents| &contents.functions);
    functions
        .filter(|it| it.is_kernel)
        .map(|it| audit.names[it.name as usize].to_string())
        .collect()
}
