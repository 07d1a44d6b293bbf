//! Builds with the CUDA 12 toolkit that KERNSMITH_TEST_CUDA_12 names.

use std::env;
use std::process::Command;

use kernsmith::toolchain::{self, SearchOptions, Version};
use tempfile::TempDir;
use test_support::{Toolchain, expect_exit, kernsmith, root};

use crate::families::{self, assert_builds};

fn cuda_12() -> Toolchain {
    let nvcc = env::var_os("KERNSMITH_TEST_CUDA_12").expect("KERNSMITH_TEST_CUDA_12 names an nvcc");
    let found = toolchain::find(&SearchOptions { nvcc: Some(nvcc.into()), fetch: false }).unwrap();
    assert_eq!(found.version.0, 12, "{}", found.nvcc.display());
    found
}

/// Builds the spec, links `caller` to each library, and runs it as far as it gets without a GPU.
fn assert_links(spec: &str, name: &str, compiler: &str, caller: &str) {
    let (cuda, out) = (cuda_12(), TempDir::new().unwrap());
    let (out, caller) = (out.path(), root().join(caller));
    assert_builds(&root().join(spec), out, &cuda.nvcc, &["sm_80"], &[]);
    for kind in ["a", "so"] {
        let mut link = Command::new(compiler);
        link.arg(&caller)
            .args(["-Wall", "-Werror", "-Iinclude", "-I"])
            .arg(caller.parent().unwrap());
        link.arg("-isystem").arg(&cuda.include).arg(out.join(format!("lib/lib{name}.{kind}")));
        link.arg(cuda.static_cudart().unwrap()).args(["-ldl", "-lrt", "-lpthread", "-o", "caller"]);
        expect_exit(0, link.current_dir(out));
        let mut run = Command::new(out.join("caller"));
        run.env("LD_LIBRARY_PATH", out.join("lib")).env("CUDA_VISIBLE_DEVICES", "-1");
        expect_exit(1, &mut run).assert_stderr_has(&["CUDA: "]);
    }
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn every_family_compiles_for_its_oldest_architecture_and_hopper() {
    let cuda = cuda_12();
    for spec in families::specs() {
        let (out, mut flags) = (TempDir::new().unwrap(), Vec::new());
        if families::uses_tensor_cores(&spec) && cuda.version < Version(12, 4, 0) {
            let mut build = kernsmith();
            build.arg("build").arg(&spec).args(["--arch=sm_90", "-o"]).arg(out.path());
            expect_exit(1, build.arg("--nvcc").arg(&cuda.nvcc))
                .assert_stderr_has(&["need nvcc 12.4"]);
            flags.push("--set=mixed_signs=false");
        }
        assert_builds(&spec, out.path(), &cuda.nvcc, &["sm_50", "sm_80", "sm_90"], &flags);
    }
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn e4m3_for_ada_is_refused_where_it_would_trap() {
    let (cuda, out) = (cuda_12(), TempDir::new().unwrap());
    let mut build = kernsmith();
    build.arg("build").arg(root().join("tests/install/families/gemm.yaml"));
    build.args(["--arch=sm_89", "--only=*dtype=e4m3*", "--nvcc"]).arg(&cuda.nvcc);
    let would_trap = cuda.version < Version(12, 4, 0);
    let outcome = expect_exit(would_trap.into(), build.arg("-o").arg(out.path()));
    assert_eq!(outcome.stderr.contains("e4m3 products need nvcc 12.4"), would_trap);
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn a_c_program_links() {
    assert_links("examples/demo.yaml", "demo", "cc", "examples/demo.c");
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn a_cxx_program_links_to_exported_instantiations() {
    assert_links("examples/cxx/ramps.yaml", "ramps", "c++", "examples/cxx/main.cpp");
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn templates_with_every_kind_of_argument_compile() {
    let (spec, out) = (root().join("tests/specs/every-kind.yaml"), TempDir::new().unwrap());
    let mut build = kernsmith();
    build.arg("build").arg(spec).args(["--arch", "sm_90a", "-o"]).arg(out.path());
    let outcome = expect_exit(0, build.arg("--nvcc").arg(cuda_12().nvcc));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    assert!(out.path().join("lib/libkinds.so").is_file());
}

#[test]
#[ignore = "needs a CUDA 12 toolkit"]
fn an_architecture_that_it_lacks_is_refused_before_compiling() {
    let (spec, out) = (root().join("examples/demo.yaml"), TempDir::new().unwrap());
    let mut build = kernsmith();
    build.arg("build").arg(spec).args(["--arch", "sm_110", "-o"]).arg(out.path());
    let outcome = expect_exit(2, build.arg("--nvcc").arg(cuda_12().nvcc));
    outcome.assert_stderr_has(&["cannot compile for sm_110"]);
    assert!(!outcome.stderr.contains("compiled"), "{}", outcome.stderr);
}
