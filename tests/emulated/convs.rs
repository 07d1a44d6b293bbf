//! The conv family: all of its host code and loaders, on stand-ins for the tensor cores.

use crate::support::CONVS;

#[test]
fn every_direction_and_geometry_is_right() {
    let report = CONVS.device().verify(&CONVS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}
