//! Compiles `src/agent` a second time, as a shared library for the crate to embed. The command can
//! then record on a machine that has no compiler.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/agent");
    let variable = |name| env::var(name).expect("cargo sets it");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["src/agent/mod.rs", "--crate-name=kernsmith_agent", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--target", &variable("TARGET"), "--cap-lints=allow"]);
    rustc.args(["-Copt-level=2", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let status = rustc.arg("-o").arg(variable("OUT_DIR") + "/agent.so").status();
    assert!(status.is_ok_and(|status| status.success()), "rustc could not compile src/agent");
}
