//! The gemm family: all of its host code and loaders, on stand-ins for the tensor cores.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use kernsmith_families::common::product::Activation;
use kernsmith_families::gemm::Gemm;
use kernsmith_harness::{Number, Tensor};
use kernsmith_plan::names::code;
use kernsmith_spec::dtype::Dtype::{self, Bf16, F32, U8};

use crate::support::{Array, Emulated, only};

static GEMMS: LazyLock<Emulated> = LazyLock::new(|| Emulated::build_for("gemms.yaml", "sm_90"));

#[test]
fn every_size_layout_and_division_is_right() {
    let report = GEMMS.device().verify(&GEMMS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[test]
fn verify_catches_another_activation() {
    let name =
        "paired/op=mul/activation=expr/dtype=i8/dtype_b=i8/out=i8/a=any/b=any/tile=m64_n64_s12_c2";
    let mut plan = only(&GEMMS.plan, &[name]);
    let route = plan.entries.iter_mut().find_map(|entry| entry.routes.first_mut()).unwrap();
    let computation = route.computation.as_mut().unwrap();
    let mut other = (&**computation as &dyn Any).downcast_ref::<Gemm>().unwrap().clone();
    (other.product.activation, other.product.expression) = (Activation::None, None);
    *computation = Arc::new(other);
    assert_eq!(GEMMS.device().verify(&plan).failed, 1);
}

/// A product of ones, with B by rows or by columns. Gives the workspace that it asks for, the
/// launches that it makes with `given` bytes of that, and its outputs.
fn ones(dtype: Dtype, k: i64, b_is_row: bool, given: usize) -> (usize, u64, Vec<Number>) {
    let activation = if dtype == Bf16 { "gelu_tanh" } else { "none" };
    let entry_point = GEMMS.library.entry_point("matmul", &["mul", activation].map(code), 7);
    let entry_point = entry_point.unwrap();
    let (out, ones) =
        (Array::zeros(dtype, 64), Array::of(dtype, vec![Number::Int(1); 8 * k as usize]));
    let b = ones.view(0, &[k, 8], &if b_is_row { [8, 1] } else { [1, k] });
    let tensors = [out.view(0, &[8, 8], &[8, 1]), ones.view(0, &[8, k], &[k, 1]), b];
    let tensors = [&tensors[..], &vec![Tensor::Null; 4]].concat();
    let asked = entry_point.workspace_bytes(&tensors).unwrap();
    let (scratch, before) = (Array::of(U8, vec![Number::Int(255); asked]), GEMMS.launches());
    let address = if given == 0 { 0 } else { scratch.address(0) };
    unsafe { entry_point.call_with(&tensors, address, given.min(asked)) }.unwrap();
    (asked, GEMMS.launches() - before, out.numbers())
}

#[test]
fn a_long_sum_is_divided_through_a_workspace_only_if_it_has_one() {
    for dtype in [Bf16, F32] {
        for (given, launches) in [(usize::MAX, 2), (256, 1), (0, 1)] {
            let (asked, made, outputs) = ones(dtype, 65536, false, given);
            assert!(asked > 256 && made == launches, "{dtype} {given}: {asked} {made}");
            assert_eq!(outputs, [Number::Real(65536.0); 64]);
        }
    }
}

#[test]
fn the_layout_any_copies_no_operand_of_16_bits_on_hopper() {
    for b_is_row in [false, true] {
        assert_eq!(ones(Bf16, 64, b_is_row, 0), (0, 1, vec![Number::Real(64.0); 64]));
    }
}

#[test]
fn a_single_row_or_column_matches_either_layout_at_any_stride() {
    let params = ["mul", "none"].map(code);
    let entry_point = GEMMS.library.entry_point("by_columns", &params, 7).unwrap();
    let value = |at: i64| at % 5 - 2;
    let values = Array::of(Bf16, (0..64).map(|at| Number::Int(value(at).into())));
    for [m, n, k] in [[1, 8, 8], [8, 1, 8], [8, 8, 1]] {
        for stride in [1, 2, 8] {
            let [a, b] = [[m, k], [k, n]]
                .map(|shape| if shape.contains(&1) { [stride; 2] } else { [1, shape[0]] });
            let out = Array::zeros(Bf16, (m * n) as usize);
            let mut tensors = vec![Tensor::Null; 7];
            tensors[0] = out.view(0, &[m, n], &[n, 1]);
            tensors[1] = values.view(0, &[m, k], &a);
            tensors[2] = values.view(0, &[k, n], &b);
            let bytes = entry_point.workspace_bytes(&tensors).unwrap();
            let scratch = Array::zeros(U8, bytes + 1);
            unsafe { entry_point.call_with(&tensors, scratch.address(0), bytes) }.unwrap();

            let term = |row: i64, column: i64, at: i64| {
                value(row * a[0] + at * a[1]) * value(at * b[0] + column * b[1])
            };
            let sums = (0..m * n).map(|it| (0..k).map(|at| term(it / n, it % n, at)).sum::<i64>());
            let expected: Vec<_> = sums.map(|sum| Number::Real(sum as f64)).collect();
            assert_eq!(out.numbers(), expected, "{m}×{n}×{k} at the stride {stride}");
        }
    }
}
