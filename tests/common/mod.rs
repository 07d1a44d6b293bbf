//! What the end-to-end tests share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

pub use kernsmith::toolchain::Toolchain;

/// The repository.
pub fn root() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

pub fn kernsmith() -> Command {
    Command::new(env!("CARGO_BIN_EXE_kernsmith"))
}

/// The toolchain that the binary finds. Downloads one only under `KERNSMITH_FETCH_TOOLCHAIN=1`.
pub fn toolchain() -> Toolchain {
    static FOUND: OnceLock<Toolchain> = OnceLock::new();
    let find = || kernsmith::toolchain::find(&Default::default()).expect("this test needs nvcc");
    FOUND.get_or_init(find).clone()
}

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect("stdout is JSON and nothing else")
    }

    #[track_caller]
    pub fn assert_stderr_has(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
    }
}

/// Runs `command` and requires that exit status.
#[track_caller]
pub fn expect_exit(status: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}\n{stderr}");
    Outcome { stdout, stderr }
}
