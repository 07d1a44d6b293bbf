//! The README's example library, called from the example C program.

use std::process::Command;

use test_support::{expect_exit, kernsmith, root, toolchain};

/// Builds both as docs/c.md says, and returns the folder that holds the program, `demo`.
fn build_example(arch: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (examples, toolchain) = (root().join("examples"), toolchain());
    let mut build = kernsmith();
    build.arg("build").arg(examples.join("demo.yaml")).args(["-o", "out", "--arch", arch]);
    expect_exit(0, build.current_dir(&folder));

    let mut link = Command::new("cc");
    link.arg(examples.join("demo.c")).args(["-Wall", "-Werror", "-Iout/include", "-isystem"]);
    link.arg(&toolchain.include).arg("out/lib/libdemo.a").arg("-L").arg(&toolchain.lib);
    link.args(["-lcudart_static", "-ldl", "-lrt", "-lpthread", "-o", "demo"]);
    expect_exit(0, link.current_dir(&folder));
    folder
}

#[test]
fn the_example_links_and_reports_a_missing_gpu() {
    let folder = build_example("sm_80");
    let mut demo = Command::new(folder.path().join("demo"));
    expect_exit(1, demo.env("CUDA_VISIBLE_DEVICES", "-1")).assert_stderr_has(&["CUDA: "]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_example_runs_from_machine_code_and_from_ptx() {
    for arch in ["native", "compute_75"] {
        let folder = build_example(arch);
        let outcome = expect_exit(0, &mut Command::new(folder.path().join("demo")));
        assert_eq!(outcome.stdout, "0.5 3\n", "{arch}");
    }
}
