//! Compiles a user's Rust without cargo.

use std::path::Path;
use std::process::Command;

use crate::{expect_exit, root};

/// Builds the runtime crate, without features, in `folder`. Returns a strict compiler command.
pub fn with_runtime(compiler: &str, folder: &Path) -> Command {
    let mut runtime = Command::new("rustc");
    runtime.args(["--edition=2024", "--crate-type=rlib", "--crate-name=kernsmith_runtime"]);
    runtime.arg(root().join("generated/runtime/src/lib.rs")).arg("--out-dir").arg(folder);
    expect_exit(0, &mut runtime);
    let mut command = Command::new(compiler);
    command.args(["-Dwarnings", "--extern=kernsmith_runtime", "-L"]).arg(folder);
    command.arg("--out-dir").arg(folder);
    command
}
