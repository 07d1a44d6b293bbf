//! The machine code has the tensor-core instructions that were meant.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{expect_exit, toolchain};
use crate::{FEW, build, pip};

const REQUIREMENTS: &str = "nvidia-cuda-cuobjdump==13.2.51 \
    --hash=sha256:95c69d3ddf0c2c1f535ec44c3433a66aeee19f588d9d22f73356e20b25f12b50 \
    --hash=sha256:f2f3bc433a91f4ff910841f2de8bc9e7ce92556602d6e363054fe2bb62a587c4
    nvidia-cuda-nvdisasm==13.2.51 \
    --hash=sha256:483c8f652c1ca006135584b4faf7ea1d2bafe4c40ec1c9ef57a04c6acfbdd57f \
    --hash=sha256:5a7acf77c55d6d2911ed6155d4d5bc156ffadf9df7a68a89b0c1155f4b13688c";

/// It lies beside the cuobjdump that runs it.
fn nvdisasm() -> PathBuf {
    let own = toolchain().nvcc.with_file_name("nvdisasm");
    if own.is_file() && own.with_file_name("cuobjdump").is_file() {
        return own;
    }
    assert!(
        std::env::var_os("KERNSMITH_FETCH_TOOLCHAIN").is_some_and(|value| value == "1"),
        "this test needs cuobjdump and nvdisasm beside nvcc, or KERNSMITH_FETCH_TOOLCHAIN=1"
    );
    pip::install("nvidia/cu13/bin/nvdisasm", REQUIREMENTS)
}

/// Each of `meant` is a part of some kernels' names, and instructions that all of those have.
fn assert_has(library: &Path, meant: &[(&str, &[&str])]) {
    let nvdisasm = nvdisasm();
    let mut dump = Command::new(nvdisasm.with_file_name("cuobjdump"));
    dump.env("NVDISASM_PATH", nvdisasm.parent().unwrap()).arg("-sass").arg(library);
    let sass = expect_exit(0, &mut dump).stdout;
    let kernels: Vec<_> = sass.split("Function : ").filter_map(|it| it.split_once('\n')).collect();
    for (part, instructions) in meant {
        let mut matching = kernels.iter().filter(|(name, _)| name.contains(part)).peekable();
        assert!(matching.peek().is_some(), "no kernel is called {part}");
        for (name, code) in matching {
            assert!(
                instructions.iter().all(|it| code.contains(it)),
                "{name} lacks one of {instructions:?}"
            );
        }
    }
}

#[test]
fn hopper_has_wgmma_and_tma_and_ampere_mma_sync() {
    assert_has(
        &FEW.join("lib/libfew.so"),
        &[
            ("f16_m64_n32_s12_c1", &["HGMMA.64x32x16.F32", "UTMALDG"]),
            ("i8_to_i32_m64_n32_s12_c1", &["IGMMA.64x32x32.S8.S8", "UTMALDG", "UTMASTG"]),
            ("b1_to_i32_m64_n32_s12_c1", &["BGMMA.64x32x256.AND.POPC"]),
            ("f16_m64_n32_s4", &["HMMA.16816.F32", "LDGSTS"]),
            ("i4_to_i32_m64_n32_s4", &["IMMA.16864.S4.S4"]),
            ("b1_to_i32_m64_n32_s4", &["BMMA.168256.AND.POPC"]),
        ],
    );
}

#[test]
#[ignore = "compiles for minutes"]
fn so_has_every_other_dtype() {
    let options = ["--arch=sm_89,sm_90", "--only=dtypes"];
    assert_has(
        &build("tests/gemm/specs/sweep.yaml", &options).0.join("lib/libsweep.so"),
        &[
            ("2mm20bf16_m128_n128_s6", &["HGMMA.64x128x16.F32.BF16", "MULTICAST"]),
            ("tf32_m128_n128_s6", &["HGMMA.64x128x8.F32.TF32"]),
            ("e4m3_to_bf16_m128_n128_s6", &["QGMMA.64x128x32.F32.E4M3.E4M3"]),
            ("u8_i8_to_i32_m128_n128_s6", &["IGMMA.64x128x32.U8.S8"]),
            ("2mm17bf16_m128_n128_s3", &["HMMA.16816.F32.BF16"]),
            ("tf32_m128_n128_s3", &["HMMA.1688.F32.TF32"]),
            ("e4m3_to_bf16_m128_n128_s3", &["QMMA.16832.F32.E4M3.E4M3"]),
            ("u8_i8_to_i32_m128_n128_s3", &["IMMA.16832.U8.S8"]),
            ("f64_m64_n128", &["DMMA"]),
        ],
    );
}
