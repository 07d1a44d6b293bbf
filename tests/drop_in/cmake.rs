//! These tests need CMake, Ninja and make:
//!
//!     cargo test --test drop_in -- --ignored cmake::

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use test_support::{expect_exit, kernsmith, snapshot, stand_in, target_tmp, toolchain, use_cache};

use crate::trimming::{RESULTS, USED, WORKLOAD};
use crate::{Cuda, built_rows, copy_folder, expect_abort, fixture};

struct Tree(TempDir);

impl Tree {
    fn of(name: &str) -> Tree {
        let tree = Tree(tempfile::tempdir_in(target_tmp()).unwrap());
        copy_folder(&fixture(name), &tree.path(""));
        expect_exit(0, kernsmith().args(["cmake", "install", "--prefix"]).arg(tree.0.path()));
        tree
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join("the project").join(relative)
    }

    fn cmake(&self) -> Command {
        let mut cmake = Command::new("cmake");
        use_cache(&mut cmake, &target_tmp().join("objects"));
        cmake
            .current_dir(self.path(""))
            .env("CMAKE_PREFIX_PATH", self.0.path())
            .env_remove("MAKEFLAGS");
        // nvcc from pip does not find its own libraries.
        cmake.env("CUDACXX", toolchain().nvcc).env("LIBRARY_PATH", toolchain().lib);
        cmake
    }

    #[track_caller]
    fn configure(&self, generator: &str, settings: &[&str]) {
        let runtime = format!("-DSTAND_IN={}", stand_in::runtime().display());
        let mut cmake = self.cmake();
        cmake.args([
            "-Werror=dev",
            "-B",
            "build",
            "-G",
            generator,
            "-DCMAKE_BUILD_TYPE=Release",
            &runtime,
        ]);
        expect_exit(0, cmake.args(settings));
    }

    /// Returns the names of the CUDA sources that were compiled.
    #[track_caller]
    fn build(&self) -> Vec<String> {
        let log = expect_exit(0, self.cmake().args(["--build", "build", "-j2"])).stdout;
        let compiles = log.lines().filter(|line| line.contains("Building CUDA object"));
        compiles.map(|line| line.rsplit('/').next().unwrap().replace(".cu.o", "")).collect()
    }
}

fn run(program: &Path, words: &[&str]) -> String {
    expect_exit(0, Command::new(program).args(words)).stdout
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_target_compiles_the_units_with_its_own_settings_and_is_trimmed() {
    let tree = Tree::of("project");
    let (program, out) = (tree.path("build/program"), tree.path("build/program.kernsmith/kinds"));
    tree.configure("Ninja", &[]);
    tree.build();
    let audit = expect_exit(0, kernsmith().args(["audit", "--json"]).arg(&program)).stdout;
    assert!(audit.contains("sm_80") && !audit.contains("sm_90"), "{audit}");
    let usage = tree.path("usage.jsonl");
    assert_eq!(
        expect_exit(0, Cuda::StandIn.record(&usage).arg(&program).args(WORKLOAD)).stdout,
        RESULTS
    );

    tree.configure("Ninja", &["-DUSAGE=usage.jsonl", "-DOWN_SOURCES=own_run.cpp"]);
    tree.build();
    assert_eq!(built_rows(&out), USED);
    assert_eq!(run(&program, &WORKLOAD), RESULTS);
    assert_eq!(run(&program, &["7"]), "700 ");
    expect_abort(Command::new(&program).arg("2")).assert_stderr_has(&["`run/n=2`"]);
    let before = snapshot(&out);
    assert!(tree.build().is_empty() && snapshot(&out) == before);
}

#[test]
#[ignore = "needs CMake and make"]
fn an_edited_spec_compiles_only_the_units_that_changed() {
    let tree = Tree::of("relocatable");
    let spec = |rows: &str| {
        let kernel = "include: kernels.cuh\n    text: template int measure<{n}>();\n    unit: n{n}";
        let files = "files: {all.inc: {each: 'measure<{n}>() +', after: '0'}}";
        let text = format!(
            "name: linked\nkernels:\n  measure:\n    {kernel}\n    {files}\n    matrix: {{n: {rows}}}\n"
        );
        fs::write(tree.path("spec.yaml"), text).unwrap();
    };
    spec("[1, 2]");
    tree.configure("Unix Makefiles", &[]);
    let mut compiled = tree.build();
    compiled.sort();
    assert_eq!(compiled, ["n1", "n2", "project"]);
    assert_eq!(run(&tree.path("build/program"), &[]), "3\n");
    spec("[2, 40]");
    assert_eq!(tree.build(), ["n40"]);
    assert_eq!(run(&tree.path("build/program"), &[]), "42\n");
    assert!(!tree.path("build/program.kernsmith/linked/src/n1.cu").exists());
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn an_archive_calls_its_program_and_takes_a_targets_settings() {
    let tree = Tree::of("project");
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(kinds CXX)\nfind_package(Kernsmith REQUIRED)\n\
        kernsmith_add_library(kinds STATIC SPEC spec.yaml SETTINGS_FROM program)\n\
        add_executable(program main.cpp)\ntarget_compile_definitions(program PRIVATE WITH_PADDING)\n\
        target_link_libraries(program PRIVATE ${STAND_IN} kinds kinds::cudart)\n";
    fs::write(tree.path("CMakeLists.txt"), lists).unwrap();
    tree.configure("Ninja", &[]);
    tree.build();
    assert_eq!(run(&tree.path("build/program"), &["1"]), "1 ");
}

#[test]
#[ignore = "needs make"]
fn the_manuals_makefile_follows_the_spec() {
    let page = fs::read_to_string(test_support::root().join("docs/your-build.md")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("Makefile", page.split("```make\n").nth(1).unwrap().split("```").next().unwrap());
    write("twice.cuh", "template <int N> int twice() { return 2 * N; }");
    let make = |n: i32| {
        let kernel =
            format!("{{include: twice.cuh, text: 'template int twice<{n}>();', unit: u{n}}}");
        write("attention.yaml", &format!("name: a\narchs: 80\nkernels:\n  k: {kernel}"));
        write(
            "dispatch.cu",
            &format!("template <int> int twice();\nint main() {{ return twice<{n}>(); }}"),
        );
        let mut make = Command::new("make");
        make.env("PATH", crate::search_path()).env("LIBRARY_PATH", toolchain().lib);
        expect_exit(0, make.current_dir(&folder).env_remove("MAKEFLAGS"));
        expect_exit(2 * n, &mut Command::new(folder.path().join("app")));
    };
    make(3);
    make(4);
}
