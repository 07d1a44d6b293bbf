//! Two libraries of the same templates, with different defines, in one program.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use test_support::{expect_exit, kernsmith, root, toolchain};

use crate::tools::link;

const KERNELS: &str = "
kernels:
  stamp:
    include: mark.cuh
    global: stamp<{times}>
    matrix: {times: [3]}
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
    defines: {MARK: NUMBER}
    unit: both
  launch:
    include: mark.cuh
    host: launch<{times}>
    matrix: {times: [3]}
    args: {out: 'mut i32[1]', throws: bool}
    defines: {MARK: NUMBER}
    unit: both
";

/// Links twins/caller.cpp to both static libraries, and then to both shared ones.
fn assert_each_runs_its_own(settings: &str, flags: &[&str], values: &str) {
    let (folder, sources) = (TempDir::new().unwrap(), root().join("tests/build/twins"));
    let folder = folder.path();
    fs::copy(sources.join("mark.cuh"), folder.join("mark.cuh")).unwrap();
    for (name, number) in [("one", "1"), ("two", "2")] {
        let spec = format!("name: {name}\n{settings}{}", KERNELS.replace("NUMBER", number));
        fs::write(folder.join("spec.yaml"), spec).unwrap();
        expect_exit(0, kernsmith().args(["build", "spec.yaml", "-o", name]).current_dir(folder));
    }
    let mut compile = Command::new("g++");
    compile.arg("-c").arg(sources.join("caller.cpp")).args(["-Ione/include", "-Itwo/include"]);
    expect_exit(
        0,
        compile.args(flags).arg("-isystem").arg(toolchain().include).current_dir(folder),
    );

    for extension in ["a", "so"] {
        let libraries = ["one", "two"].map(|name| format!("{name}/lib/lib{name}.{extension}"));
        let inputs = ["caller.o", &libraries[0], &libraries[1]].map(|file| folder.join(file));
        let program = link("g++", folder, &inputs, settings.contains("cudart: shared"));
        let printed = expect_exit(0, &mut Command::new(program)).stdout;
        let lines: Vec<&str> = printed.lines().collect();
        assert_eq!(lines[0], values, "{settings}, .{extension}: {printed}");
        assert!(
            lines[1].contains("thrown by one") && lines[2].contains("thrown by two"),
            "{printed}"
        );
    }
}

/// The program stands in for the shared CUDA runtime, and sees what each library launches.
#[test]
fn each_library_runs_its_own_launcher_and_launches_its_own_kernel() {
    for export in ["c", "cxx"] {
        let settings = format!("archs: [sm_80]\ncudart: shared\nexport: {export}");
        assert_each_runs_its_own(&settings, &["-DPRETEND"], "0 1 1100 2100");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_each_library_runs_its_own_code() {
    for settings in ["cudart: static", "cudart: shared\nexport: cxx"] {
        assert_each_runs_its_own(&format!("archs: [native]\n{settings}"), &[], "3 6 1103 2106");
    }
}
