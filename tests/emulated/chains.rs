//! The chain family: all of its host code and kernels, on stand-ins for the tensor cores.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use kernsmith_families::chain::Chain;
use kernsmith_families::host_reference;
use kernsmith_harness::{Argument, Buffer, Device, Number, Refusal, Tensor, route_calls};
use kernsmith_plan::names::code;
use kernsmith_spec::dtype::Dtype::{self, Bf16, F32, I16};

use crate::support::{Emulated, only};

static CHAINS: LazyLock<Emulated> = LazyLock::new(|| Emulated::build_for("chains.yaml", "sm_90"));

#[test]
fn every_width_layout_and_ring_is_right() {
    let report = CHAINS.device().verify(&CHAINS.plan);
    assert!(report.succeeded(), "{report}");
}

#[test]
fn verify_catches_a_middle_that_is_rounded_otherwise() {
    let name = "block/activation1=relu/activation2=expr/dtype=bf16/dtype_b=bf16/out=f32/first=conv2d/gated=false/tile=m192_middle64_n128";
    let mut plan = only(&CHAINS.plan, &[name]);
    let route = plan.entries.iter_mut().find_map(|entry| entry.routes.first_mut()).unwrap();
    let computation = route.computation.as_mut().unwrap();
    let mut other = (&**computation as &dyn Any).downcast_ref::<Chain>().unwrap().clone();
    other.first.out = F32;
    *computation = Arc::new(other);
    assert_eq!(CHAINS.device().verify(&plan).failed, 1);
}

#[test]
fn each_route_runs_the_call_that_bench_and_tune_make() {
    let device = CHAINS.device();
    device.bind().unwrap();
    for route_call in route_calls(&CHAINS.plan, 90).iter().filter(|it| it.unreachable.is_none()) {
        let workload = host_reference(route_call.computation).workload(&route_call.problems()[0]);
        let allocate = |argument: &Argument| match argument {
            Argument::Tensor(dense) => Some(Buffer::new(&device, dense.bytes()).unwrap()),
            Argument::Fixed(_) => None,
        };
        let buffers: Vec<Buffer> = workload.arguments.iter().filter_map(allocate).collect();
        let tensors = workload.placed(buffers.iter().map(Buffer::address), 0);
        let entry_point = route_call.entry_point(&CHAINS.library).unwrap();
        let workspace =
            Buffer::new(&device, entry_point.workspace_bytes(&tensors).unwrap()).unwrap();
        let before = CHAINS.launches();
        unsafe { entry_point.call_with(&tensors, workspace.address(), workspace.bytes()) }.unwrap();
        if route_call.name.starts_with("mlp") {
            let is_separate = route_call.name.ends_with("separate");
            assert_eq!(
                CHAINS.launches() - before,
                if is_separate { 4 } else { 1 },
                "{}",
                route_call.name
            );
        }
    }
}

/// Each `slot` is far from the others.
fn dense(slot: u64, dtype: Dtype, shape: &[i64]) -> Tensor {
    Tensor::View { address: slot << 36, device: 0, dtype, shape: shape.into(), strides: None }
}

fn workspace_bytes(
    kernel: &str,
    activations: [&str; 2],
    changes: Vec<(usize, Tensor)>,
) -> Result<usize, Refusal> {
    let (dtype, out, count) = match kernel {
        "fixed_point" => (I16, I16, 13),
        "mlp" => (Bf16, Bf16, 13),
        _ => (Bf16, F32, 14),
    };
    let mut tensors = vec![Tensor::Null; count];
    let shapes: [&[i64]; 4] = match kernel {
        "block" => [&[2, 3, 3, 40], &[2, 5, 5, 8], &[24, 3, 3, 8], &[40, 1, 1, 24]],
        _ => [&[3, 40], &[3, 8], &[8, 24], &[24, 40]],
    };
    for (at, shape) in shapes.into_iter().enumerate() {
        tensors[at] = dense(1 + at as u64, if at == 0 { out } else { dtype }, shape);
    }
    if kernel == "mlp" {
        tensors[4] = dense(5, dtype, shapes[2]);
    }
    changes.into_iter().for_each(|(at, tensor)| tensors[at] = tensor);
    CHAINS
        .library
        .entry_point(kernel, &activations.map(code), count)
        .unwrap()
        .workspace_bytes(&tensors)
}

#[test]
fn a_bad_call_names_its_argument() {
    let mlp = |at, tensor| workspace_bytes("mlp", ["silu", "none"], vec![(at, tensor)]);
    let block = |at, tensor| workspace_bytes("block", ["relu", "expr"], vec![(at, tensor)]);
    let exact = |at, tensor| workspace_bytes("fixed_point", ["relu", "none"], vec![(at, tensor)]);
    let floats = [(0, [3, 40]), (1, [3, 8]), (2, [8, 24]), (3, [24, 40])]
        .map(|(at, shape)| (at, dense(1 + at as u64, F32, &shape)));
    for (status, words, answer) in [
        (4, "`a` has shape [3, 8] and `b1` [9, 24]", mlp(2, dense(3, Bf16, &[9, 24]))),
        (4, "`a @ b1` has shape [3, 24] and `b2` [25, 40]", mlp(3, dense(4, Bf16, &[25, 40]))),
        (4, "`b3` has shape [8, 25], but it must be [8, 24]", mlp(4, dense(5, Bf16, &[8, 25]))),
        (4, "`out` has shape [3, 24], but it must be [3, 40]", mlp(0, dense(1, Bf16, &[3, 24]))),
        (4, "`bias1` has shape [40]", mlp(7, dense(6, Bf16, &[40]))),
        (4, "`bias2` has shape [24]", mlp(10, dense(6, Bf16, &[24]))),
        (4, "`b2` has rank 1", mlp(3, dense(4, Bf16, &[24]))),
        (
            4,
            "`w2` has shape [40, 3, 3, 24], but it must be [40, 1, 1, 24]",
            block(3, dense(4, Bf16, &[40, 3, 3, 24])),
        ),
        (
            4,
            "`w2` has shape [40, 24], but it must be [40, 1, 1, 24]",
            block(3, dense(4, Bf16, &[40, 24])),
        ),
        (4, "`w1` has 7 channels", block(2, dense(3, Bf16, &[24, 3, 3, 7]))),
        (3, "`b1` is bf16 but `b2` is f32", mlp(3, dense(4, F32, &[24, 40]))),
        (3, "`b3` is f32, but it must be bf16", mlp(4, dense(5, F32, &[8, 24]))),
        (3, "`bias3` is f32, but it must be bf16", mlp(12, dense(6, F32, &[24]))),
        (3, "`out` is i16, but a chain of bf16 gives bf16 or f32", mlp(0, dense(1, I16, &[3, 40]))),
        (
            3,
            "`b3` makes the chain gated, which takes f16 or bf16",
            exact(4, dense(5, I16, &[8, 24])),
        ),
        (
            3,
            "`a` is f32, but a chain takes",
            workspace_bytes("fixed_point", ["relu", "none"], floats.into()),
        ),
        (2, "`b2` is null", mlp(3, Tensor::Null)),
        (2, "`out` overlaps `a`", mlp(0, dense(2, Bf16, &[3, 40]))),
        (2, "`out` overlaps `b3`", mlp(0, dense(5, Bf16, &[3, 40]))),
        (2, "`bias3` belongs to `w3`", block(12, dense(6, Bf16, &[24]))),
        (2, "`alpha1` is a shift", exact(6, Tensor::Scalar(Number::Real(0.3), F32))),
        (
            2,
            "takes `activation1` none or relu",
            workspace_bytes("fixed_point", ["gelu", "none"], Vec::new()),
        ),
        (1, "The nearest that was built has gated=true", mlp(4, Tensor::Null)),
    ] {
        let refusal = answer.unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(words), "{words}: {refusal}");
    }
}

#[test]
fn only_a_call_that_gains_is_fused() {
    let has_middle = |m, width| {
        let along_k = |slot| Tensor::View {
            address: (slot as u64) << 36,
            device: 0,
            dtype: Bf16,
            shape: vec![width; 2],
            strides: Some(vec![1, width]),
        };
        let tensors = [
            dense(1, Bf16, &[m, width]),
            dense(2, Bf16, &[m, width]),
            along_k(3),
            along_k(4),
            along_k(5),
        ];
        workspace_bytes("mlp", ["silu", "none"], tensors.into_iter().enumerate().collect()).unwrap()
            > 0
    };
    assert_eq!(
        [
            has_middle(100_000, 64),
            has_middle(1, 64),
            has_middle(1, 1024),
            has_middle(100_000, 1024)
        ],
        [false, false, true, true]
    );
}
