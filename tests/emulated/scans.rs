//! The scan and compact families.

use kernsmith_harness::{Number, Outcome, Tensor};
use kernsmith_spec::dtype::Dtype::{Bool, F32, I8, I32, I64, U8};

use crate::support::{Array, Fault, Host, SCANS, ints, only, route_call};

const SUM: &str = "scan/op=sum/dtype=i32/out=i32";
const INVALID_ARGUMENT: i32 = 2;
const INVALID_DTYPE: i32 = 3;
const INVALID_SHAPE: i32 = 4;

fn arguments(out: Tensor, total: Tensor, x: Tensor, axis: i32) -> Vec<Tensor> {
    vec![out, total, x, Tensor::Integer(axis)]
}

#[test]
fn every_operator_and_size_is_right() {
    let report = SCANS.device().verify(&SCANS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[test]
fn verify_catches_a_skipped_block_and_another_operation() {
    for name in [SUM, "compact/op=select/dtype=f32"] {
        let faulty = Host { fault: Fault::SkippedThread, ..SCANS.device() };
        assert_eq!(faulty.verify(&only(&SCANS.plan, &[name])).failed, 1, "{name}");
    }
    for (built, asked) in [
        ("scan/op=max/dtype=f32/out=f32", "scan/op=logsumexp/dtype=f32/out=f32"),
        ("scan/op=or/dtype=u32/out=u32", "scan/op=xor/dtype=u32/out=u32"),
        ("length/dtype=f32/out=f32", "scan/op=max/dtype=f32/out=f32"),
    ] {
        let mut plan = only(&SCANS.plan, &[built]);
        plan.entries.iter_mut().flat_map(|entry| &mut entry.routes).for_each(|route| {
            route.computation = route_call(&SCANS.plan, asked).route.computation.clone();
        });
        let report = SCANS.device().verify(&plan);
        assert!(
            matches!(&report.routes[0].outcome, Outcome::Failed(it) if it.element.is_some()),
            "{report}"
        );
    }
}

#[test]
fn narrow_integers_have_a_sum_that_does_not_wrap() {
    let (x, out) = (Array::of(I8, ints([1; 300])), Array::zeros(I64, 300));
    let tensors = arguments(out.whole(), Tensor::Null, x.whole(), 0);
    SCANS.call("scan/op=sum/dtype=i8/out=i64", &tensors).unwrap();
    assert_eq!(out.numbers(), ints(1..=300));
}

#[test]
fn any_nonzero_byte_counts_as_one_true_bool() {
    let bytes = Array::of(U8, ints([2, 0, 255, 1, 128]));
    for (op, dtype, answer) in [
        ("sum", I64, [1, 1, 2, 3, 4]),
        ("sum", U8, [1, 1, 2, 3, 4]),
        ("xor", Bool, [1, 1, 0, 1, 0]),
    ] {
        let out = Array::zeros(dtype, 5);
        let tensors = arguments(out.whole(), Tensor::Null, bytes.as_bools(), 0);
        SCANS.call(&format!("scan/op={op}/dtype=bool/out={dtype}"), &tensors).unwrap();
        assert_eq!(out.numbers(), answer.map(|it| Number::Int(it).cast(dtype)), "{op} to {dtype}");
    }
}

#[test]
fn an_empty_scan_launches_nothing() {
    let (x, launches) = (Array::zeros(I32, 1), SCANS.launches());
    for shape in [&[0][..], &[0, 5], &[5, 0]] {
        for axis in 0..shape.len() {
            let view = || x.view(0, shape, &[5, 1][2 - shape.len()..]);
            SCANS.call(SUM, &arguments(view(), Tensor::Null, view(), axis as i32)).unwrap();
        }
    }
    assert_eq!(SCANS.launches(), launches);
}

#[test]
fn a_bad_scan_is_refused_before_any_launch() {
    let (x, out, launches) =
        (Array::zeros(I32, 30_000), Array::zeros(I32, 30_000), SCANS.launches());
    let rows = |array: &Array| array.view(0, &[2, 3], &[3, 1]);
    let (floats, null) = (Array::zeros(F32, 2), || Tensor::Null);
    let mut odd_flags = arguments(rows(&out), null(), rows(&x), 0);
    odd_flags.push(Tensor::Integer(8));
    for (status, words, tensors) in [
        (INVALID_ARGUMENT, "from -2 to 1", arguments(rows(&out), null(), rows(&x), 2)),
        (INVALID_ARGUMENT, "`axis` is -3", arguments(rows(&out), null(), rows(&x), -3)),
        (INVALID_ARGUMENT, "`flags` is 0x8", odd_flags),
        (INVALID_ARGUMENT, "`x` is null", arguments(rows(&out), null(), null(), 0)),
        (INVALID_SHAPE, "must be [2, 3]", arguments(out.view(0, &[6], &[1]), null(), rows(&x), 0)),
        (INVALID_SHAPE, "must be [3]", arguments(rows(&out), out.view(9, &[2], &[1]), rows(&x), 0)),
        (INVALID_DTYPE, "`total` is f32", arguments(rows(&out), floats.whole(), rows(&x), 1)),
        (
            INVALID_ARGUMENT,
            "overlaps `x`",
            arguments(x.view(1, &[2, 3], &[3, 1]), null(), rows(&x), 0),
        ),
        (
            INVALID_ARGUMENT,
            "one address",
            arguments(out.view(0, &[2, 3], &[0, 1]), null(), rows(&x), 0),
        ),
        (INVALID_ARGUMENT, "`workspace` has 0 bytes", arguments(out.whole(), null(), x.whole(), 0)),
    ] {
        let refusal = SCANS.call(SUM, &tensors).unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(words), "{refusal}");
    }
    assert_eq!(SCANS.launches(), launches);
}

#[test]
fn a_workspace_must_be_large_enough_aligned_and_apart() {
    let (x, scratch) = (Array::of(I32, ints(vec![1; 30_000])), Array::zeros(Bool, 1 << 16));
    let entry_point = route_call(&SCANS.plan, SUM).entry_point(&SCANS.library).unwrap();
    let tensors = arguments(x.whole(), Tensor::Null, x.whole(), 0);
    let needed = entry_point.workspace_bytes(&tensors).unwrap();
    for (words, address, bytes) in [
        ("but this call needs", scratch.address(0), needed - 1),
        ("is null", 0, needed),
        ("not aligned", scratch.address(8), needed),
        ("overlaps", x.address(64), needed),
    ] {
        let refusal = unsafe { entry_point.call_with(&tensors, address, bytes) }.unwrap_err();
        assert!(refusal.status == INVALID_ARGUMENT && refusal.message.contains(words), "{refusal}");
    }
    unsafe { entry_point.call_with(&tensors, scratch.address(0), needed) }.unwrap();
    assert_eq!(x.numbers(), ints(1..=30_000));
}

#[test]
fn a_bad_compaction_is_refused_before_any_launch() {
    let (x, mask, numbers) = (Array::zeros(F32, 9000), Array::zeros(Bool, 6), Array::zeros(I64, 9));
    let (six, count) = (|| x.view(0, &[6], &[1]), || numbers.view(8, &[], &[]));
    let (null, launches) = (|| Tensor::Null, SCANS.launches());
    let (boxes, scores) = (x.view(0, &[1, 3, 2], &[6, 2, 1]), x.view(0, &[1, 3], &[6, 2]));
    let valid = |scores| vec![null(), null(), numbers.view(0, &[1], &[1]), boxes.clone(), scores];
    let half = Tensor::Scalar(Number::Real(0.5), F32);
    for (op, status, words, tensors) in [
        ("argwhere", INVALID_ARGUMENT, "`count` is null", vec![null(), null(), null(), six()]),
        (
            "argwhere",
            INVALID_SHAPE,
            "must be [8, 1]",
            vec![numbers.view(0, &[8], &[1]), null(), count(), six()],
        ),
        (
            "argwhere",
            INVALID_ARGUMENT,
            "takes no `by`",
            vec![null(), null(), count(), six(), mask.whole()],
        ),
        (
            "argwhere",
            INVALID_ARGUMENT,
            "`workspace` has 0",
            vec![null(), null(), count(), x.whole()],
        ),
        (
            "select",
            INVALID_DTYPE,
            "`out` is i64",
            vec![numbers.whole(), null(), count(), six(), mask.whole()],
        ),
        (
            "select",
            INVALID_ARGUMENT,
            "`out` overlaps `x`",
            vec![six(), null(), count(), six(), mask.whole()],
        ),
        (
            "select",
            INVALID_SHAPE,
            "broadcast",
            vec![null(), null(), count(), x.whole(), mask.whole()],
        ),
        ("valid", INVALID_ARGUMENT, "needs a `threshold`", valid(scores)),
        ("valid", INVALID_SHAPE, "a score for each row", [valid(six()), vec![half]].concat()),
    ] {
        let refusal = SCANS.call(&format!("compact/op={op}/dtype=f32"), &tensors).unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(words), "{refusal}");
    }
    assert_eq!(SCANS.launches(), launches);
}
