//! The gemm family, compiled by nvcc. Its kernels cannot run on a CPU.

#[path = "../common/mod.rs"]
mod common;
#[path = "../audit/fixtures.rs"]
mod fixtures;
mod instructions;
mod on_gpu;
#[allow(dead_code, reason = "only the audit downloads wheels")]
#[path = "../audit/pip.rs"]
mod pip;
mod refusals;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use common::{expect_exit, kernsmith, root};
use serde_json::Value;

static FEW: LazyLock<PathBuf> = LazyLock::new(|| build("tests/gemm/specs/few.yaml", &[]).0);

/// The output folder, and the report.
fn build(spec: &str, options: &[&str]) -> (PathBuf, Value) {
    let name = Path::new(spec).file_stem().unwrap();
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gemm").join(name);
    let mut command = kernsmith();
    command.arg("build").arg(root().join(spec)).args(options).args(["--json", "-o"]).arg(&out);
    let outcome = expect_exit(0, &mut command);
    // ptxas says so if it has to serialise wgmma, or ignores setmaxnreg.
    assert!(
        outcome.stderr.lines().all(|line| line.contains("] compiled src/")),
        "{}",
        outcome.stderr
    );
    (out, outcome.json())
}

#[test]
fn one_f16_gemm_fits_in_60_000_stored_bytes() {
    let stored = build("tests/gemm/specs/one.yaml", &[]).1["stored_bytes"].as_u64().unwrap();
    println!("one f16 GEMM: {stored} stored bytes");
    assert!((1..=60_000).contains(&stored), "{stored}");
}
