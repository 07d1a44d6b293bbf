//! Compiles generated Rust as a user's crate would, and runs it against a host build.

mod common;
#[path = "emulated/host/mod.rs"]
mod host;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{expect_exit, root, toolchain};
use kernsmith::emit;
use kernsmith::pipeline::plan_file;
use kernsmith::plan::Plan;
use kernsmith::spec::Options;

fn awkward() -> Plan {
    let options = Options { archs: vec!["sm_90".into()], ..Options::default() };
    plan_file(&root().join("tests/python/awkward.yaml"), &options, false).unwrap().plan
}

/// Builds the runtime crate in `folder`, and returns a strict compiler command that can use it.
fn with_runtime(compiler: &str, folder: &Path) -> Command {
    let mut runtime = Command::new("rustc");
    runtime.args(["--edition=2024", "--crate-type=rlib", "--crate-name=kernsmith_runtime"]);
    runtime.arg(root().join("generated/runtime/src/lib.rs")).arg("--out-dir").arg(folder);
    expect_exit(0, &mut runtime);
    let mut command = Command::new(compiler);
    command.args(["-Dwarnings", "--extern=kernsmith_runtime", "-L"]).arg(folder);
    command.arg("--out-dir").arg(folder);
    command
}

#[test]
fn a_program_calls_kernels_on_its_own_stream_and_buffers() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    host::build(&awkward(), folder, &toolchain().include);
    let mut rustc = with_runtime("rustc", folder);
    rustc.args(["--edition=2024", "-lawkward", "-L"]).arg(folder.join("lib"));
    rustc.env("BINDINGS", folder.join("rust/awkward.rs"));
    expect_exit(0, rustc.arg(root().join("tests/rust/caller.rs")));
    expect_exit(0, Command::new(folder.join("caller")).env("LD_LIBRARY_PATH", folder.join("lib")));
}

/// It links without the library, so a kernel that is not called is not kept.
#[test]
fn unused_bindings_need_no_symbol_and_raise_no_lint() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("bindings.rs"), emit::rust::render(&awkward())).unwrap();
    let program = r#"
        #[path = "bindings.rs"] pub mod by_path;
        mod included { include!("bindings.rs"); }
        fn main() {}"#;
    fs::write(folder.join("unused.rs"), program).unwrap();
    let mut clippy = with_runtime("clippy-driver", folder);
    clippy.args(["--edition=2021", "-Wclippy::pedantic", "-Clink-dead-code"]);
    expect_exit(0, clippy.arg(folder.join("unused.rs")));
}
