//! The chain family: all of its host code and kernels, on stand-ins for the tensor cores.

use std::sync::LazyLock;

use crate::support::Emulated;

static CHAINS: LazyLock<Emulated> = LazyLock::new(|| Emulated::build_for("chains.yaml", "sm_90"));

#[test]
fn every_width_layout_and_ring_is_right() {
    let report = CHAINS.device().verify(&CHAINS.plan);
    assert!(report.succeeded(), "{report}");
}
