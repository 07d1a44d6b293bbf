//! Every kernel against the host reference, the worked example, and the race with the peers.

use std::process::Command;

use crate::build;
use crate::common::{expect_exit, kernsmith, root, toolchain};

fn verify(spec: &str) -> Command {
    let mut verify = kernsmith();
    verify.arg("verify").arg(root().join(spec));
    verify
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_right_on_wgmma_and_through_ptx() {
    for spec in ["tests/gemm/specs/sweep.yaml", "tests/specs/gemm.yaml"] {
        let text = expect_exit(0, &mut verify(spec)).stdout;
        assert!(text.contains("0 failed, 0 not checked"), "{text}");
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_clean_under_memcheck() {
    let (verify, mut sanitizer) =
        (verify("tests/gemm/specs/sweep.yaml"), Command::new("compute-sanitizer"));
    sanitizer.args(["--error-exitcode", "3", "--target-processes", "application-only"]);
    let text = expect_exit(0, sanitizer.arg(verify.get_program()).args(verify.get_args())).stdout;
    assert!(text.contains(" 0 failed") && text.contains("ERROR SUMMARY: 0 errors"), "{text}");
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
    let (toolchain, sources) = (toolchain(), root().join("tests/benchmarks/gemm"));
    let mut nvcc = Command::new(&toolchain.nvcc);
    nvcc.current_dir(&out).args(["-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr"]);
    nvcc.args(["-gencode=arch=compute_90a,code=sm_90a", "-Iinclude", "-I"]);
    nvcc.arg(toolchain.cutlass.expect("CUTLASS")).arg("-L").arg(toolchain.lib);
    nvcc.args(["main.cu", "cutlass_mma.cu", "cutlass_fused.cu"].map(|name| sources.join(name)));
    expect_exit(0, nvcc.args(["lib/libgemms.a", "-lcublasLt", "-o", "race"]));
    println!("{}", expect_exit(0, &mut Command::new(out.join("race"))).stdout);
}
