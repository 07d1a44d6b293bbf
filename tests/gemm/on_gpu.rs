//! Every kernel against the host reference, the worked example, and the race with the peers.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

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

/// Gives the library of the sweep, and the folder of its programs.
fn swept() -> (PathBuf, PathBuf) {
    let (out, _) = build("tests/benchmarks/gemm/sweep.yaml", &["--arch=sm_90"]);
    (out, root().join("tests/benchmarks/gemm"))
}

#[test]
#[ignore = "needs a Hopper GPU and cuBLASLt"]
fn gpu_no_shape_of_the_sweep_is_slow() {
    let (out, sources) = swept();
    let link = ["lib/libgemms.a", "-lcublasLt", "-o", "sweep"];
    expect_exit(0, nvcc_for_hopper(&out).arg(sources.join("sweep.cu")).args(link));
    let seed = env::var("KERNSMITH_TEST_SEED").unwrap_or("20270101".into());
    let mut python = Command::new("python3");
    python.arg("-B").arg(root().join("tests/benchmarks/gemm_sweep.py"));
    python.args([out.join("sweep"), out.join("gemm-sweep.svg")]).arg(seed);
    assert!(python.status().unwrap().success(), "a target was missed");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_every_division_is_right_and_the_timings_choose_a_fast_one() {
    let (out, sources) = swept();
    let files = fs::read_dir(out.join("src")).unwrap().map(|it| it.unwrap().path());
    let is_unit = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with("gemm_");
    let mut nvcc = nvcc_for_hopper(&out);
    nvcc.arg(sources.join("time_divisions.cu")).args(files.filter(is_unit));
    expect_exit(0, nvcc.args(["src/ks_common.cu", "-Isrc", "-o", "time"]));
    let fit = sources.join("fit_timings.cpp");
    expect_exit(0, nvcc_for_hopper(&out).arg(fit).args(["-Isrc", "-o", "fit"]));

    let mut shell = Command::new("sh");
    let script = r#"python3 -B "$0" | ./time times.bin && ./fit times.bin "$1" > timings.h"#;
    shell
        .current_dir(&out)
        .args(["-c", script])
        .arg(root().join("tests/benchmarks/gemm_shapes.py"));
    let report = expect_exit(0, shell.arg(root().join("templates/kernels/common/product/timings.h"))).stderr;
    println!("{report}{} has the fitted values", out.join("timings.h").display());
    let of_best: f64 = report.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(of_best < 1.05, "{of_best}");
}
