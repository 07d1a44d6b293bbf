//! Kernsmith away from its checkout, its usual toolkit and its usual GPU. docs/install.md has the
//! command that runs the ignored tests.

mod architectures;
mod cuda_12;
mod families;
mod installed;
mod pkg_config;
mod sandbox;

use std::process::Command;

use test_support::{expect_exit, root};

#[test]
fn a_build_for_another_system_stops_with_one_message() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script");
    let mut rustc = Command::new("rustc");
    expect_exit(0, rustc.arg(root().join("generator/core/build.rs")).arg("-o").arg(&script));
    let errors = |system| {
        let mut script = Command::new(&script);
        script.current_dir(root().join("generator/core")).env("OUT_DIR", folder.path());
        let said = expect_exit(0, script.env("CARGO_CFG_TARGET_OS", system)).stdout;
        said.lines().filter_map(|line| line.strip_prefix("cargo::error=")).collect::<String>()
    };
    assert_eq!(errors("linux"), "");
    assert_eq!(errors("windows"), "Kernsmith runs only on Linux, and this build is for windows");
}
