//! Users' own templates, built with nvcc and called from C and C++.

mod explaining;
mod from_a_script;
mod scale;

use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{expect_exit, kernsmith, root, toolchain};

const NORMS: (&str, &str) = ("norms", "tests/specs/norms.yaml");
const ATTENTION: (&str, &str) = ("attention", "tests/specs/dispatch.yaml");
const SORTING: (&str, &str) = ("sorting", "tests/specs/sort.yaml");
const LAUNCHES: (&str, &str) = ("launches", "tests/templates/launches.yaml");
const GUARDED: (&str, &str) = ("guarded", "tests/templates/guarded.yaml");

/// Builds each library under `dir`, and gives a compiler the arguments that use them.
fn link_with(compiler: &mut Command, dir: &Path, libraries: &[(&str, &str)], flags: &[&str]) {
    for (name, spec) in libraries {
        let out = dir.join(name);
        let mut build = kernsmith();
        build.arg("build").arg(root().join(spec)).arg("-o").arg(&out).args(flags);
        let stderr = expect_exit(0, &mut build).stderr;
        assert!(!stderr.contains("warning"), "{stderr}");
        compiler.arg("-I").arg(out.join("include")).arg(out.join(format!("lib/lib{name}.a")));
    }
}

fn compiler(name: &str, sources: &[&str], program: &Path) -> Command {
    let mut compiler = Command::new(name);
    compiler.args(["-Wall", "-Wextra", "-Werror", "-fno-strict-aliasing", "-o"]).arg(program);
    compiler.arg("-isystem").arg(toolchain().include);
    compiler.args(sources.iter().map(|source| root().join("tests/templates").join(source)));
    compiler
}

#[test]
fn calls_launch_the_right_instances_on_a_recording_runtime() {
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("recorded");
    let mut compiler = compiler("g++", &["recorded.cpp", "recording.cpp"], &program);
    link_with(compiler.arg("-std=c++17"), dir.path(), &[NORMS, ATTENTION, LAUNCHES], &[]);
    let usage = format!("--usage={}", root().join("tests/templates/guarded.jsonl").display());
    link_with(&mut compiler, dir.path(), &[GUARDED], &[&usage]);
    expect_exit(0, &mut compiler);
    expect_exit(0, &mut Command::new(program));
}

#[test]
fn parameters_take_only_arguments_of_their_type() {
    let mut compiler = compiler("g++", &["matching.cpp"], Path::new("unwritten"));
    expect_exit(0, compiler.args(["-std=c++17", "-fsyntax-only"]));
}

fn c_program(dir: &Path, alibi_support: bool) -> PathBuf {
    let program = dir.join("on_gpu");
    let mut compiler = compiler("gcc", &["on_gpu.c"], &program);
    link_with(compiler.arg("-std=c99"), dir, &[NORMS, SORTING, LAUNCHES], &["--arch=native"]);
    let switch = format!("--set=alibi_support={alibi_support}");
    link_with(&mut compiler, dir, &[ATTENTION], &["--arch=sm_80,native", &switch]);
    compiler.arg(toolchain().static_cudart().unwrap());
    expect_exit(0, compiler.args(["-lstdc++", "-lm", "-ldl", "-lrt", "-lpthread"]));
    program
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_c_program_gets_right_results() {
    let dir = tempfile::tempdir().unwrap();
    expect_exit(0, Command::new(c_program(dir.path(), false)).arg("0"));
    let program = c_program(dir.path(), true);
    expect_exit(0, Command::new(&program).arg("1"));
    // The program provokes two API errors on purpose.
    let options = ["--tool=memcheck", "--report-api-errors=no", "--error-exitcode=9"];
    expect_exit(0, Command::new("compute-sanitizer").args(options).arg(program).arg("1"));
}
