//! The norm, gather and pool families.

use std::sync::LazyLock;

use kernsmith_harness::{Number, Outcome, Tensor};
use kernsmith_spec::dtype::Dtype::{self, Bf16, E4m3, F32, I32, I64};
use test_support::tensor_cores::{assert_passes_memcheck, assert_verifies, assert_verifies_under};

use crate::support::{Array, Emulated, Fault, Host, ints, only, route_call};

/// This architecture has no clusters, which the emulation cannot run.
static LAYERS: LazyLock<Emulated> =
    LazyLock::new(|| Emulated::build_for("layers.yaml", "compute_75"));

const SOFTMAX: &str = "norm/op=softmax/dtype=f32/out=f32";
const LAYER_NORM: &str = "norm/op=layer_norm/dtype=f32/out=f32";
const GATHER: &str = "rows/direction=gather/dtype=f32";
const SCATTER: &str = "rows/direction=scatter/dtype=f32";
const MAX: &str = "pool/op=max/dtype=f32";

fn floats(values: &[f64]) -> Array {
    Array::of(F32, values.iter().copied().map(Number::Real))
}

fn reals(array: &Array) -> Vec<f64> {
    array.numbers().iter().map(|it| it.complex().re).collect()
}

/// `given` has the index of each argument that is not absent.
fn norm_arguments(given: &[(usize, Tensor)]) -> Vec<Tensor> {
    let mut all = [vec![Tensor::Null; 9], vec![Tensor::Integer(0)]].concat();
    given.iter().for_each(|(at, tensor)| all[*at] = tensor.clone());
    all
}

#[test]
fn every_operation_and_layout_is_right() {
    let report = LAYERS.device().verify(&LAYERS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[test]
fn verify_catches_a_skipped_block_and_another_operation() {
    let faulty = Host { fault: Fault::SkippedThread, ..LAYERS.device() };
    assert_eq!(faulty.verify(&only(&LAYERS.plan, &[SOFTMAX, GATHER, SCATTER, MAX])).failed, 4);

    let mut plan = only(&LAYERS.plan, &[LAYER_NORM]);
    let other = route_call(&LAYERS.plan, "norm/op=rms_norm/dtype=f32/out=f32");
    plan.entries[0].routes[0].computation = other.route.computation.clone();
    let report = LAYERS.device().verify(&plan);
    assert!(
        matches!(&report.routes[0].outcome, Outcome::Failed(it) if it.element.is_some()),
        "{report}"
    );
}

#[test]
fn the_last_row_of_a_causal_matrix_sees_every_column_and_a_hidden_row_is_nan() {
    let (x, out) = (floats(&[7.0, f64::NAN, 7.0, f64::INFINITY, 7.0, 7.0]), Array::zeros(F32, 6));
    let [out_view, x] = [&out, &x].map(|it| it.view(0, &[3, 2], &[2, 1]));
    LAYERS
        .call(SOFTMAX, &norm_arguments(&[(0, out_view), (2, x), (9, Tensor::Integer(1))]))
        .unwrap();
    let got = reals(&out);
    assert!(got[..2].iter().all(|it| it.is_nan()) && got[2..] == [1.0, 0.0, 0.5, 0.5], "{got:?}");
}

#[test]
fn a_long_row_and_its_mask_fit_the_shared_memory_of_small_gpus() {
    let softmax = route_call(&LAYERS.plan, SOFTMAX).entry_point(&LAYERS.library).unwrap();
    for (device, sm) in [(1, 75), (2, 86)] {
        LAYERS.set_device(device, sm);
        for length in (1..=24).map(|it| it * 1024) {
            let [x, mask, out, room] = [(); 4].map(|()| Array::zeros(F32, length));
            let given = [(0, &out), (2, &x), (7, &mask)].map(|(at, array)| {
                let (address, shape) = (array.address(0), vec![length as i64]);
                (at, Tensor::View { address, device, dtype: F32, shape, strides: None })
            });
            unsafe { softmax.call_with(&norm_arguments(&given), room.address(0), 4 * length) }
                .unwrap_or_else(|refusal| panic!("{length} columns on sm_{sm}: {refusal}"));
            assert!(reals(&out).iter().all(|it| (it * length as f64 - 1.0).abs() < 1e-6));
        }
    }
    LAYERS.set_device(0, 90);
}

#[test]
fn a_constant_row_has_no_variance_however_large_it_is() {
    let x = floats(&[1e9 / 3.0; 1001]);
    LAYERS.call(LAYER_NORM, &norm_arguments(&[(0, x.whole()), (2, x.whole())])).unwrap();
    assert_eq!(reals(&x), [0.0; 1001]);
}

#[test]
fn an_index_out_of_range_gathers_zeros_scatters_nothing_and_sets_the_flag() {
    for (name, expected) in [(GATHER, [3.0, 0.0, 0.0]), (SCATTER, [9.0, 9.0, 1.0])] {
        let (x, out, error) = (floats(&[1.0, 2.0, 3.0]), floats(&[9.0; 3]), Array::zeros(I32, 1));
        let index = Array::of(I64, ints([2, -1, 1 << 32]));
        LAYERS
            .call(name, &[out.whole(), error.whole(), x.whole(), index.whole(), Tensor::Integer(0)])
            .unwrap();
        assert_eq!((reals(&out), error.numbers()), (expected.into(), ints([1])));
    }
}

#[test]
fn rows_of_any_length_and_alignment_move_whole_and_touch_nothing_beyond() {
    let index = Array::of(I32, ints([2, 0, 1]));
    for (direction, order) in [("gather", [2, 0, 1]), ("scatter", [1, 2, 0])] {
        let name = format!("rows/direction={direction}/dtype=e4m3");
        for length in 1..80 {
            let value = |at: usize| (at % 13) as f64;
            let expected: Vec<_> =
                order.iter().flat_map(|row| (row * length..).take(length).map(value)).collect();
            let [at_start, at_end] = [Array::zeros, Array::zeros_at_end];
            for makers in [[at_start, at_end], [at_end, at_start], [at_end, at_end]] {
                let [x, out] = makers.map(|make| make(E4m3, 3 * length));
                (0..3 * length).for_each(|at| x.set(at, Number::Real(value(at))));
                let [to, from] =
                    [&out, &x].map(|it| it.view(0, &[3, length as i64], &[length as i64, 1]));
                let arguments = [to, Tensor::Null, from, index.whole(), Tensor::Integer(0)];
                LAYERS.call(&name, &arguments).unwrap();
                assert_eq!(reals(&out), expected, "{direction} of rows of {length}");
            }
        }
    }
}

#[test]
fn a_bad_argument_is_refused_by_its_name() {
    let at = |slot: u64, dtype: Dtype, shape: &[i64]| Tensor::View {
        address: slot << 36,
        device: 0,
        dtype,
        shape: shape.into(),
        strides: None,
    };
    let norm = |more: &[(usize, Tensor)]| {
        norm_arguments(&[&[(0, at(1, F32, &[4, 8])), (2, at(2, F32, &[4, 8]))], more].concat())
    };
    let rows = |out: &[i64], index: Tensor, axis| {
        vec![at(1, F32, out), Tensor::Null, at(2, F32, &[9, 8]), index, Tensor::Integer(axis)]
    };
    let pool = |out: &[i64], x: &[i64], [window, padding]: [i32; 2]| {
        let fields = [[window; 3], [0; 3], [padding; 3], [padding; 3], [1; 3], [0; 3]].concat();
        vec![at(1, F32, out), at(2, F32, x), Tensor::Struct(fields)]
    };
    for (name, arguments, words) in [
        (SOFTMAX, norm(&[(3, at(3, F32, &[8]))]), "only layer_norm and rms_norm take `weight`"),
        (
            SOFTMAX,
            norm(&[(7, at(3, F32, &[3, 8]))]),
            "`mask` has shape [3, 8], which does not broadcast",
        ),
        (SOFTMAX, norm(&[(7, at(3, Dtype::Bool, &[8]))]), "`mask` is bool, but it must be f32"),
        (
            LAYER_NORM,
            norm(&[(9, Tensor::Integer(1))]),
            "only softmax and log_softmax take `causal`",
        ),
        (LAYER_NORM, norm(&[(3, at(3, F32, &[4]))]), "`weight` has shape [4], but it must be [8]"),
        (LAYER_NORM, norm(&[(4, at(3, Bf16, &[8]))]), "`bias` is bf16, but it must be f32"),
        (LAYER_NORM, norm(&[(3, at(1, F32, &[8]))]), "`out` overlaps `weight`"),
        (LAYER_NORM, norm(&[(1, at(3, F32, &[4, 8]))]), "`sum` is `x` plus `residual`"),
        (LAYER_NORM, norm(&[(6, Tensor::Scalar(Number::Real(-1.0), F32))]), "`eps` must be"),
        (GATHER, rows(&[5, 8], at(3, F32, &[5]), 0), "`index` is f32, but it must be i32 or i64"),
        (
            GATHER,
            rows(&[5, 8], at(3, I32, &[5]), 1),
            "`out` has shape [5, 8], but it must be [9, 5]",
        ),
        (GATHER, rows(&[5, 8], at(3, I32, &[5]), 2), "`axis` is 2"),
        (
            SCATTER,
            rows(&[20, 8], at(3, I32, &[5]), 0),
            "`x` has shape [9, 8], but it must be [5, 8]",
        ),
        (MAX, pool(&[4, 8], &[4, 8], [2, 0]), "`x` has 2 dimensions"),
        (
            MAX,
            pool(&[1, 4, 8], &[1, 6, 8], [2, 0]),
            "`out` has shape [1, 4, 8], but it must be [1, 3, 8]",
        ),
        (MAX, pool(&[1, 1, 8], &[1, 6, 8], [7, 0]), "`window` spans 7 positions"),
        (MAX, pool(&[1, 5, 8], &[1, 6, 8], [2, 2]), "less than the `window` of 2"),
    ] {
        let refusal = LAYERS.call(name, &arguments).unwrap_err();
        assert!(refusal.message.contains(words), "{words}: {refusal}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_layers_are_right_and_clean_under_memcheck_and_racecheck() {
    assert_verifies("tests/python/layer_families.yaml");
    let spec = "tests/emulated/specs/layers.yaml";
    assert_passes_memcheck(spec);
    assert_verifies_under("racecheck", spec, "RACECHECK SUMMARY: 0 hazards");
}
