//! The scan and compact families.

use crate::support::SCANS;

#[test]
fn every_operator_and_size_is_right() {
    let report = SCANS.device().verify(&SCANS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}
