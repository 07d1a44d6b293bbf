//! The reduce family.

use std::sync::LazyLock;

use kernsmith_harness::{Number, Outcome, Tensor};
use kernsmith_spec::dtype::Dtype::{F32, F64, I8, I64};

use crate::support::{Array, Emulated, Fault, Host, ints, only, route_call};

static REDUCTIONS: LazyLock<Emulated> =
    LazyLock::new(|| Emulated::build_for("reductions.yaml", "sm_90"));

const SUM: &str = "reduce/op=sum/dtype=f32/out=f32";
const ARGMAX: &str = "reduce/op=argmax/dtype=f32/out=i64";
const INVALID_ARGUMENT: i32 = 2;
const INVALID_SHAPE: i32 = 4;

fn axes(listed: &[i32]) -> Tensor {
    let mut fields = [&[listed.len() as i32], listed].concat();
    fields.resize(9, 0);
    Tensor::Struct(fields)
}

fn reals(values: &[f64]) -> Vec<Number> {
    values.iter().copied().map(Number::Real).collect()
}

#[test]
fn every_operator_and_size_is_right() {
    let report = REDUCTIONS.device().verify(&REDUCTIONS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[test]
fn verify_catches_a_skipped_block_and_another_operation() {
    let faulty = Host { fault: Fault::SkippedThread, ..REDUCTIONS.device() };
    assert_eq!(faulty.verify(&only(&REDUCTIONS.plan, &[SUM])).failed, 1);

    let mut plan = only(&REDUCTIONS.plan, &[SUM]);
    let other = route_call(&REDUCTIONS.plan, "reduce/op=logsumexp/dtype=f32/out=f32");
    plan.entries[0].routes[0].computation = other.route.computation.clone();
    let report = REDUCTIONS.device().verify(&plan);
    let outcome = &report.routes[0].outcome;
    assert!(matches!(outcome, Outcome::Failed(it) if it.element.is_some()), "{report}");
}

#[test]
fn a_narrow_integer_widens_unless_the_output_is_as_narrow() {
    let x = Array::of(I8, ints([1; 300]));
    for (dtype, answer) in [(I64, 300), (I8, 44)] {
        let (name, out) = (format!("reduce/op=sum/dtype=i8/out={dtype}"), Array::zeros(dtype, 1));
        REDUCTIONS.call(&name, &[out.whole(), x.whole()]).unwrap();
        assert_eq!(out.numbers(), ints([answer]));
    }
}

#[test]
fn a_position_counts_row_major_over_the_reduced_axes_whatever_their_strides() {
    let (x, out) = (Array::of(F32, reals(&[0.0, 5.0, 1.0, 5.0, 2.0, 3.0])), Array::zeros(I64, 1));
    // The transpose is [[0, 5], [5, 2], [1, 3]], whose first 5 comes later in memory.
    REDUCTIONS.call(ARGMAX, &[out.whole(), x.view(0, &[3, 2], &[1, 3])]).unwrap();
    assert_eq!(out.numbers(), ints([1]));
    x.set(4, Number::Real(f64::NAN));
    REDUCTIONS.call(ARGMAX, &[out.whole(), x.view(0, &[3, 2], &[1, 3])]).unwrap();
    assert_eq!(out.numbers(), ints([3]));
}

#[test]
fn no_load_leaves_a_misaligned_input() {
    let out = Array::zeros(F32, 1);
    for length in [1, 7, 255, 257, 1030] {
        let x = Array::zeros_at_end(F32, length);
        (0..length).for_each(|index| x.set(index, Number::Real(1.0)));
        REDUCTIONS.call(SUM, &[out.whole(), x.whole()]).unwrap();
        assert_eq!(out.numbers(), reals(&[length as f64]));
    }
}

#[test]
fn a_bad_call_is_refused_before_any_launch() {
    let (x, out, positions) =
        (Array::zeros(F32, 1 << 20), Array::zeros(F32, 6), Array::zeros(I64, 2));
    let (matrix, pair) = (x.view(0, &[2, 3], &[3, 1]), out.view(0, &[2], &[1]));
    let over = |listed| vec![pair.clone(), matrix.clone(), axes(listed)];
    let with = |mut call: Vec<Tensor>, more: &[Tensor]| {
        call.extend_from_slice(more);
        call
    };
    let zero = [Tensor::Integer(0), Tensor::Scalar(Number::Real(0.0), F64)];
    let launches = REDUCTIONS.launches();
    for (name, call, status, cause) in [
        (SUM, over(&[2]), INVALID_ARGUMENT, "from -2 to 1"),
        (SUM, over(&[1, -1]), INVALID_ARGUMENT, "the axis 1 twice"),
        (SUM, over(&[0; 9]), INVALID_ARGUMENT, "lists 9 axes"),
        (SUM, over(&[0]), INVALID_SHAPE, "must be [3]"),
        (SUM, with(over(&[1]), &[Tensor::Integer(1)]), INVALID_SHAPE, "must be [2, 1]"),
        (SUM, with(over(&[1]), &zero), INVALID_ARGUMENT, "only var takes"),
        (
            SUM,
            vec![x.view(4, &[2], &[1]), matrix.clone(), axes(&[1])],
            INVALID_ARGUMENT,
            "overlaps",
        ),
        (SUM, vec![out.view(0, &[], &[]), x.whole()], INVALID_ARGUMENT, "`workspace` has 0 bytes"),
        (
            ARGMAX,
            vec![positions.whole(), x.view(0, &[2, 0], &[1, 1]), axes(&[1])],
            INVALID_SHAPE,
            "is empty",
        ),
    ] {
        let refusal = REDUCTIONS.call(name, &call).unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(cause), "{refusal}");
    }
    assert_eq!(REDUCTIONS.launches(), launches);
}
