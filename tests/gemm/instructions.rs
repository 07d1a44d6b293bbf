//! The machine code has the tensor-core instructions that were meant.

use test_support::tensor_cores::{assert_has, build, kernels, sass};

use crate::FEW;

#[test]
fn hopper_has_wgmma_and_tma_and_ampere_mma_sync() {
    assert_has(
        &sass(&FEW.join("lib/libfew.so")),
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

/// ptxas moves descriptors through ordinary registers if it doubts that a warp stays together.
#[test]
fn nothing_slow_lies_between_a_slices_products() {
    let sass = sass(&FEW.join("lib/libfew.so"));
    for code in kernels(&sass, "gemm_sm90") {
        let slice = &code[code.find("GMMA").unwrap()..code.find("gsb0").unwrap()];
        assert!(!slice.contains("R2UR"), "{slice}");
    }
}

#[test]
#[ignore = "compiles for minutes"]
fn so_has_every_other_dtype() {
    let options = ["--arch=sm_89,sm_90", "--only=dtypes"];
    assert_has(
        &sass(&build("tests/gemm/specs/sweep.yaml", &options).0.join("lib/libsweep.so")),
        &[
            ("bf16_aany_bany_m128_n256_s4", &["HGMMA.64x256x16.F32.BF16", "MULTICAST"]),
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
