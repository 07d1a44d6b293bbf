//! The gemm family, compiled by nvcc. Its kernels cannot run on a CPU.

mod instructions;
mod on_gpu;
mod refusals;

use std::path::PathBuf;
use std::sync::LazyLock;

use test_support::tensor_cores::build;

static FEW: LazyLock<PathBuf> = LazyLock::new(|| build("tests/gemm/specs/few.yaml", &[]).0);

#[test]
fn one_f16_gemm_fits_in_60_000_stored_bytes() {
    let stored = build("tests/gemm/specs/one.yaml", &[]).1["stored_bytes"].as_u64().unwrap();
    println!("one f16 GEMM: {stored} stored bytes");
    assert!((1..=60_000).contains(&stored), "{stored}");
}
