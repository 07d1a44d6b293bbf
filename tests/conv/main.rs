//! The conv family, compiled by nvcc. tests/emulated/convs.rs runs it without a GPU.

use std::process::Command;

use test_support::tensor_cores::{
    assert_has, assert_passes_memcheck, assert_passes_racecheck, assert_verifies, build, kernels,
    nvcc_for_hopper, sass,
};
use test_support::{expect_exit, root};

#[test]
fn tma_gathers_the_taps_and_i16_is_four_integer_products() {
    let sass = sass(&build("tests/conv/specs/few.yaml", &[]).0.join("lib/libfew.so"));
    let signs = ["S8.S8", "S8.U8", "U8.S8", "U8.U8"];
    let [hopper, ampere] =
        ["IGMMA.64x32x32", "IMMA.16832"].map(|shape| signs.map(|signs| format!("{shape}.{signs}")));
    let [hopper, ampere] = [&hopper, &ampere].map(|all| all.each_ref().map(String::as_str));
    assert_has(
        &sass,
        &[
            ("f16_m64_n32_s12_c1", &["HGMMA.64x32x16.F32", "UTMALDG.4D.IM2COL"]),
            ("f16_m64_n32_s4", &["HMMA.16816.F32", "LDGSTS"]),
            ("i16_to_i64_m64_n32_s8_c1", &hopper),
            ("byte_to_i64_m64_n32_s12_c1", &hopper),
            ("i16_to_i64_m64_n32_s4", &ampere),
            ("byte_to_i64_m64_n32_s4", &ampere),
        ],
    );
    for code in kernels(&sass, "_to_i64_") {
        assert!(["I2F", "F2I", "FMUL", "FFMA", "DMUL"].iter().all(|it| !code.contains(it)));
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_right_on_wgmma_and_through_ptx() {
    assert_verifies("tests/conv/specs/sweep.yaml");
    assert_verifies("tests/specs/conv.yaml");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_sweep_is_clean_under_memcheck() {
    assert_passes_memcheck("tests/conv/specs/sweep.yaml");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_convolutions_and_gemms_are_clean_under_racecheck() {
    assert_passes_racecheck("tests/conv/specs/races.yaml", "tests/conv/races.cu");
}

fn classify_with_resnet_18(arguments: &[&str]) {
    let (out, _) = build("examples/resnet/resnet.yaml", &["--arch=native"]);
    let mut python = Command::new("python3");
    python.arg("-B").arg(root().join("examples/resnet/classify.py")).args(arguments);
    println!("{}", expect_exit(0, python.env("PYTHONPATH", out.join("python"))).stdout);
}

#[test]
#[ignore = "needs a GPU, PyTorch and torchvision"]
fn gpu_resnet_18_gives_torchvisions_logits_with_only_its_own_kernels() {
    classify_with_resnet_18(&["--seeded"]);
}

#[test]
#[ignore = "needs a GPU, PyTorch, torchvision, safetensors and huggingface_hub"]
fn gpu_a_pretrained_resnet_18_gives_torchvisions_logits() {
    classify_with_resnet_18(&[]);
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch"]
fn gpu_convolutions_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/conv/convs.yaml", &[]);
    let mut nvcc = nvcc_for_hopper(&out);
    nvcc.arg(root().join("tests/benchmarks/conv/cutlass_i8.cu"));
    expect_exit(0, nvcc.args(["-shared", "-Xcompiler=-fPIC", "-o", "cutlass_i8.so"]));
    let mut python = Command::new("python3");
    python.arg(root().join("tests/benchmarks/conv_peers.py")).arg(out);
    println!("{}", expect_exit(0, &mut python).stdout);
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch"]
fn gpu_no_convolution_of_the_sweep_is_slow() {
    let (out, _) = build("tests/benchmarks/conv/sweep.yaml", &[]);
    let seed = std::env::var("KERNSMITH_TEST_SEED").unwrap_or("20270103".into());
    let mut python = Command::new("python3");
    python.arg("-B").arg(root().join("tests/benchmarks/conv_sweep.py")).arg(out).arg(seed);
    assert!(python.status().unwrap().success(), "a target was missed");
}
