//! Every kernel against the host reference, the worked example, and the race with the peers.

use std::env;
use std::process::Command;

use test_support::tensor_cores::{assert_passes_memcheck, assert_verifies, build, nvcc_for_hopper};
use test_support::{expect_exit, root};

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_right_on_wgmma_and_through_ptx() {
    assert_verifies("tests/gemm/specs/sweep.yaml");
    assert_verifies("tests/specs/gemm.yaml");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_clean_under_memcheck() {
    assert_passes_memcheck("tests/gemm/specs/sweep.yaml");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_the_genotype_example_finds_its_relatives() {
    let (out, _) = build("examples/genotypes/genotypes.yaml", &["--arch=native"]);
    let mut python = Command::new("python3");
    python.arg(root().join("examples/genotypes/compare.py")).env("PYTHONPATH", out.join("python"));
    let text = expect_exit(0, &mut python).stdout;
    assert!(text.contains("closest pair: 17 and 4000"), "{text}");
}

#[test]
#[ignore = "needs a Hopper GPU and cuBLASLt"]
fn gpu_gemms_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/gemm/gemms.yaml", &["--arch=sm_90"]);
    let (mut nvcc, sources) = (nvcc_for_hopper(&out), root().join("tests/benchmarks/gemm"));
    nvcc.args(["main.cu", "cutlass_mma.cu", "cutlass_fused.cu"].map(|name| sources.join(name)));
    expect_exit(0, nvcc.args(["lib/libgemms.a", "-lcublasLt", "-o", "race"]));
    println!("{}", expect_exit(0, &mut Command::new(out.join("race"))).stdout);
}

#[test]
#[ignore = "needs a Hopper GPU and cuBLASLt"]
fn gpu_no_shape_of_the_sweep_is_slow() {
    let (out, _) = build("tests/benchmarks/gemm/sweep.yaml", &["--arch=sm_90"]);
    let sources = root().join("tests/benchmarks/gemm");
    let link = ["lib/libgemms.a", "-lcublasLt", "-o", "sweep"];
    expect_exit(0, nvcc_for_hopper(&out).arg(sources.join("sweep.cu")).args(link));
    let seed = env::var("KERNSMITH_TEST_SEED").unwrap_or("20270103".into());
    let mut python = Command::new("python3");
    python.arg("-B").arg(root().join("tests/benchmarks/gemm_sweep.py"));
    python.args([out.join("sweep"), out.join("gemm-sweep.svg")]).arg(seed);
    assert!(python.status().unwrap().success(), "a target was missed");
}
