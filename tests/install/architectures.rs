//! The families compile for GPUs that the other tests do not build for.

use test_support::toolchain;

use crate::families;

#[test]
#[ignore = "compiles every family for six architectures"]
fn every_family_compiles_from_turing_to_blackwell() {
    let archs = ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"];
    for spec in families::specs() {
        let out = tempfile::tempdir().unwrap();
        families::assert_builds(&spec, out.path(), &toolchain().nvcc, &archs, &[]);
    }
}
