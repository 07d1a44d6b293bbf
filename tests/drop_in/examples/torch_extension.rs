//! The PyTorch extension, which `setup.py` builds.

use std::fs;
use std::process::Command;

use test_support::{Project, expect_exit, target_tmp, toolchain, use_cache};

use super::example;
use crate::{Cuda, built_rows, command, copy_folder, expect_abort, kernels, search_path};

const USED: [&str; 2] =
    ["softmax/dtype=f16/width=128/causal=true", "softmax/dtype=f32/width=2048/causal=false"];

/// This stands in for PyTorch. The last call has no rows, and so launches only the shared helper.
const CALLER: &str = r#"
#include "dispatch.h"
int main(int count, char**) {
  if (count > 1) dispatch(Dtype::kBfloat16, false, {nullptr, nullptr, nullptr, 1, 300}, nullptr);
  dispatch(Dtype::kHalf, true, {nullptr, nullptr, nullptr, 1, 100}, nullptr);
  dispatch(Dtype::kFloat, false, {nullptr, nullptr, nullptr, 0, 2000}, nullptr);
}
"#;

#[test]
fn its_sources_are_compiled_by_hand_recorded_and_trimmed() {
    let project =
        Project::new(&fs::read_to_string(example("torch-extension/kernels.yaml")).unwrap());
    copy_folder(&example("torch-extension/csrc"), &project.path("csrc"));
    project.write("csrc/caller.cpp", CALLER);
    // nvcc passes paths through a shell, so it works on copies in a plain folder.
    let plain = tempfile::tempdir().unwrap();
    let program = plain.path().join("program");
    copy_folder(&project.path("csrc"), plain.path());
    let build = |flags: &[&str]| {
        let files = expect_exit(
            0,
            command(&project, "generate").args(["--sources-only", "--json"]).args(flags),
        )
        .json();
        copy_folder(&project.out, plain.path());
        let mut compiler = Cuda::StandIn.compiler(&program);
        compiler.arg("caller.cpp").current_dir(&plain);
        for source in files["files"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|it| it.as_str())
            .filter(|it| it.ends_with(".cu"))
        {
            let mut nvcc = Command::new(toolchain().nvcc);
            expect_exit(
                0,
                nvcc.args(["-c", "-O3", "-I.", source, "-o", &format!("{source}.o")])
                    .current_dir(&plain),
            );
            compiler.arg(format!("{source}.o"));
        }
        Cuda::StandIn.link(&mut compiler);
    };
    build(&[]);
    expect_exit(0, Cuda::StandIn.record(&project.path("usage.jsonl")).arg(&program));
    build(&["--usage=usage.jsonl"]);
    assert_eq!(built_rows(&project.out), USED);
    assert_eq!(kernels(&program).len(), 3);
    expect_exit(0, &mut Command::new(&program));
    expect_abort(Command::new(&program).arg("more"))
        .assert_stderr_has(&["softmax/dtype=bf16/width=512/causal=false"]);
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_setup_py_builds_records_and_trims() {
    let folder = tempfile::tempdir_in(target_tmp()).unwrap();
    copy_folder(&example("torch-extension"), folder.path());
    let build = |usage: &str| {
        let mut python = Command::new("python3");
        use_cache(&mut python, &folder.path().join("cache"));
        python.args(["setup.py", "build_ext", "--inplace"]).env("SOFTMAX_USAGE", usage);
        expect_exit(0, python.env("PATH", search_path()).current_dir(&folder));
        let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let library =
            files.into_iter().find(|path| path.extension().is_some_and(|it| it == "so")).unwrap();
        println!(
            "{} bytes, {} kernels",
            library.metadata().unwrap().len(),
            kernels(&library).len()
        );
    };
    let workload = |python: &mut Command| {
        python
            .args(["workload.py", "float16,100,causal", "float32,2000,full"])
            .current_dir(&folder);
        expect_exit(0, python).stdout
    };
    build("");
    let before = workload(Cuda::Real.record(&folder.path().join("usage.jsonl")).arg("python3"));
    build("usage.jsonl");
    assert_eq!(built_rows(&folder.path().join("generated")), USED);
    assert_eq!(workload(&mut Command::new("python3")), before);
    let mut python = Command::new("python3");
    let stopped =
        expect_abort(python.args(["workload.py", "bfloat16,300,full"]).current_dir(&folder));
    stopped.assert_stderr_has(&["softmax/dtype=bf16/width=512/causal=false"]);
}
