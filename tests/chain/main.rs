//! The chain family, compiled by nvcc. tests/emulated/chains.rs runs it without a GPU.

use std::process::Command;

use test_support::tensor_cores::{
    assert_has, assert_passes_memcheck, assert_passes_racecheck, assert_verifies, build,
    nvcc_for_hopper, sass,
};
use test_support::{Project, expect_exit, kernsmith, root};

const SWEEPS: [&str; 2] =
    ["tests/chain/specs/sweep.yaml", "tests/chain/specs/sweep.yaml --arch=compute_89"];

#[test]
fn one_f16_chain_is_small_and_keeps_its_middle_in_registers() {
    let (out, report) = build("tests/chain/specs/fused.yaml", &[]);
    assert!(report["stored_bytes"].as_u64().unwrap() <= 80_000, "{}", report["stored_bytes"]);
    let sass = sass(&out.join("lib/libone.so"));
    assert_has(&sass, &[("chain_sm90", &["UTMALDG.4D.IM2COL", "UTMASTG"])]);
    let from_registers = |line: &&str| {
        line.contains("HGMMA") && line.split(", ").nth(1).is_some_and(|it| it.starts_with('R'))
    };
    assert!(sass.lines().filter(from_registers).count() > 16);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_right_on_wgmma_and_through_ptx() {
    SWEEPS.into_iter().for_each(assert_verifies);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_chains_are_clean_under_memcheck_and_racecheck() {
    SWEEPS.into_iter().for_each(assert_passes_memcheck);
    assert_passes_racecheck("tests/chain/specs/races.yaml", "tests/chain/races.cu");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_tune_fuses_the_narrow_problem_alone() {
    let project = Project::new(include_str!("specs/tuned.yaml"));
    let report = expect_exit(0, kernsmith().args(["tune", "--json"]).arg(&project.spec)).json();
    let choices =
        [0, 1].map(|at| report["requests"][0]["problems"][at]["choice"] == "tile=separate");
    assert_eq!((choices, &report["skipped"]), ([false, true], &serde_json::json!([])));
}

#[test]
#[ignore = "needs a Hopper GPU, cuBLASLt and PyTorch"]
fn gpu_chains_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/chain/sweep.yaml", &["--arch=sm_90"]);
    let (blocks, _) = build("tests/benchmarks/chain/block.yaml", &["--arch=sm_90"]);
    let (benchmarks, link) =
        (root().join("tests/benchmarks"), ["lib/libgemms.a", "-lcublasLt", "-o", "sweep"]);
    expect_exit(
        0,
        nvcc_for_hopper(&out).arg("-Isrc").arg(benchmarks.join("chain/sweep.cu")).args(link),
    );
    let seed = std::env::var("KERNSMITH_TEST_SEED").unwrap_or("20270103".into());
    let mut python = Command::new("python3");
    python.arg("-B").arg(benchmarks.join("chain_sweep.py"));
    python.args([out.join("sweep"), blocks, out.join("chain-sweep.svg")]).arg(seed);
    assert!(python.status().unwrap().success(), "a target was missed");
}
