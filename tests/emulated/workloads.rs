//! The calls that `bench` and `tune` make of each family.

use kernsmith_families::host_reference;
use kernsmith_harness::{Argument, Buffer, Device, route_calls};

use crate::support::Emulated;

#[test]
fn every_family_runs_its_workload_and_checks_its_problem() {
    let emulated = Emulated::build_for("workloads.yaml", "sm_90");
    let (device, mut operations) = (emulated.device(), Vec::new());
    device.bind().unwrap();
    for route_call in route_calls(&emulated.plan, 90) {
        let workload = host_reference(route_call.computation).workload(&route_call.problems()[0]);
        let allocate = |argument: &Argument| match argument {
            Argument::Tensor(dense) => Some(Buffer::new(&device, dense.bytes()).unwrap()),
            Argument::Fixed(_) => None,
        };
        let buffers: Vec<Buffer> = workload.arguments.iter().filter_map(allocate).collect();
        let tensors = workload.placed(buffers.iter().map(Buffer::address), 0);
        let entry_point = route_call.entry_point(&emulated.library).unwrap();
        let workspace =
            Buffer::new(&device, entry_point.workspace_bytes(&tensors).unwrap()).unwrap();

        let before = emulated.launches();
        unsafe { entry_point.call_with(&tensors, workspace.address(), workspace.bytes()) }.unwrap();
        assert!(emulated.launches() > before, "{}", route_call.name);
        operations.extend(workload.operations);
    }
    assert_eq!(operations, [2.0 * 5.0 * 7.0 * 9.0, 2.0 * (2.0 * 8.0 * 4.0) * (3.0 * 4.0)]);

    let report = device.verify(&emulated.plan);
    assert!(report.succeeded() && report.passed == 11, "{report}");
}
