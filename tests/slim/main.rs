//! `kernsmith slim` and `kernsmith record`, through the command.

mod fixtures;
mod linked;
mod on_gpu;
mod packages;
mod published;
mod pytorch;
mod recording;
mod safety;
mod unlinked;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use test_support::{expect_exit, target_tmp};

/// The command, with a cache of the tests' own for its receipts and its agent.
fn kernsmith(command: &str) -> Command {
    let mut kernsmith = test_support::kernsmith();
    kernsmith.arg(command).env("XDG_CACHE_HOME", target_tmp().join("slim-cache"));
    kernsmith
}

fn slim_command(input: &Path, output: &Path, flags: &[&str]) -> Command {
    let mut command = kernsmith("slim");
    command.arg(input).arg("-o").arg(output).args(flags);
    command
}

#[track_caller]
fn slim(input: &Path, output: &Path, flags: &[&str]) -> Value {
    expect_exit(0, slim_command(input, output, flags).arg("--json")).json()
}

/// The command to record is yet to be added.
fn record(usage: &Path) -> Command {
    let mut command = kernsmith("record");
    command.arg("-o").arg(usage).arg("--");
    command
}

#[track_caller]
fn audit(file: &Path, flags: &[&str]) -> Value {
    expect_exit(0, kernsmith("audit").arg(file).args(flags).arg("--json")).json()
}

fn bytes(file: &Path) -> u64 {
    file.metadata().unwrap().len()
}
