//! Crates that use the macros, built by cargo, and the starters that `kernsmith init` writes.

mod crates;
mod editor;
mod init;
mod language_server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{expect_exit, root};

/// trybuild's. With its `--target` and profile too, the generator is compiled once for all these tests.
fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tests").join("trybuild")
}

fn host() -> String {
    expect_exit(0, Command::new("rustc").arg("--print=host-tuple")).stdout.trim().to_owned()
}

/// It uses the workspace's versions, which are already downloaded.
fn cargo(folder: &Path, command: &str) -> Command {
    if !folder.join("Cargo.lock").exists() {
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--offline", "--quiet", "--target", &host()]).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", target()).env("CARGO_INCREMENTAL", "0");
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "0").env("CARGO_TERM_COLOR", "never");
    cargo.env("KERNSMITH_ARCHS", "sm_80").env_remove("DOCS_RS");
    cargo
}

#[test]
fn six_instances_are_callable_in_twelve_lines() {
    let example = root().join("examples/macro-short");
    let formatted = |file: &str| {
        let mut rustfmt = Command::new("rustfmt");
        rustfmt.args(["--edition=2024", "--config-path=/dev/null"]);
        expect_exit(0, rustfmt.stdin(fs::File::open(example.join(file)).unwrap())).stdout
    };
    let (script, program) = (formatted("build.rs"), formatted("src/main.rs"));
    let (module, main) = program.split_once("fn main").unwrap();
    let call = main.lines().filter(|line| line.contains("gpu::")).collect::<Vec<_>>();
    assert!(matches!(call[..], [whole] if whole.ends_with("?;")));
    assert!(module.contains("T = [f16, bf16, f32], block = [128, 256]"));

    let lines = script.lines().chain(module.lines()).chain(call);
    assert!(lines.filter(|line| !line.trim().is_empty()).count() <= 12, "{script}{module}");
}
