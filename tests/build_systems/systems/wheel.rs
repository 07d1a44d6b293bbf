//! examples/wheel

use std::fs;

use test_support::expect_exit;

use crate::probe::{FOLDER, Workspace};

const USE: &str = "
import activations
try:
    activations.prepare()
except activations.Error as error:
    print(error.status == error.CUDA_ERROR, callable(activations.swiglu), activations.__file__)
";

#[test]
#[ignore = "needs CMake, Ninja, Python's venv and scikit-build-core from PyPI"]
fn the_wheel_works_in_a_fresh_environment() {
    let mut workspace = Workspace::copy_of("examples/wheel", FOLDER);
    let elsewhere = workspace.folder.path().join("elsewhere");
    let mut pip = workspace.command("python3");
    pip.args(["-m", "pip", "wheel", "--no-cache-dir", ".", "--wheel-dir"]).arg(&elsewhere);
    expect_exit(0, pip.env("CMAKE_PREFIX_PATH", workspace.kernsmith_prefix()));
    fs::remove_dir_all(&workspace.home).unwrap();
    workspace.home = elsewhere;

    let wheel = format!("activations-0.1.0-py3-none-linux_{}.whl", std::env::consts::ARCH);
    expect_exit(0, workspace.command("python3").args(["-m", "venv", "--without-pip", "venv"]));
    let python = workspace.path("venv/bin/python");
    let mut pip = workspace.command("python3");
    pip.args(["-m", "pip", "--python"]).arg(&python).args(["install", "--no-index", &wheel]);
    expect_exit(0, &mut pip);
    let said = expect_exit(0, workspace.command(python).args(["-I", "-c", USE])).stdout;
    assert!(said.starts_with("True True") && said.contains("venv/lib"), "{said}");
}
