//! examples/llm, beside transformers and llama.cpp. Every test builds it, which takes minutes.

mod bad_input;
mod on_gpu;
mod tiny_model;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use kernsmith_binary::inventory;
use test_support::{expect_exit, root, target_tmp};

/// The stripped program, built for the architecture that it was tuned on.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package=example-llm", "--target-dir"]).arg(folder());
    if std::env::var_os("KERNSMITH_ARCHS").is_none() {
        cargo.env("KERNSMITH_ARCHS", "sm_90");
    }
    expect_exit(0, cargo.current_dir(root()));
    let stripped = folder().join("stripped");
    expect_exit(
        0,
        Command::new("strip").arg(folder().join("release/llm")).arg("-o").arg(&stripped),
    );
    stripped
});

fn folder() -> PathBuf {
    target_tmp().join("llm")
}

fn llm(model: impl AsRef<Path>) -> Command {
    let mut command = Command::new(&*PROGRAM);
    command.arg(model.as_ref()).env("XDG_CACHE_HOME", folder()).env("RUST_BACKTRACE", "0");
    command
}

#[test]
#[ignore = "builds the example"]
fn peers_the_program_is_small_and_links_no_library_of_nvidia() {
    let bytes = PROGRAM.metadata().unwrap().len();
    let modules = inventory::of_paths(std::slice::from_ref(&*PROGRAM), &()).unwrap().modules;
    let device_code: u64 = modules.iter().map(|module| module.stored_bytes()).sum();
    println!("{bytes} bytes, of which {device_code} are device code");
    assert!(bytes <= 10_000_000 && (1..=400_000).contains(&device_code));

    let of_the_system = ["linux-vdso", "ld-linux", "libc.", "libm.", "libgcc_s.", "libstdc++."];
    for line in expect_exit(0, Command::new("ldd").arg(&*PROGRAM)).stdout.lines() {
        assert!(of_the_system.iter().any(|name| line.contains(name)), "{line}");
    }
}
