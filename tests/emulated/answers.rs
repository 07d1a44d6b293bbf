//! Inputs that have broken other libraries, with literal answers for the library and the reference.

use kernsmith_families::common::reference::Reference;
use kernsmith_harness::Number::{self, Int, Real};
use kernsmith_harness::Tensor;
use kernsmith_spec::dtype::Dtype::{self, *};
use num_complex::Complex64;

use crate::support::{Array, BUILT_IN, binary, formula, ints, route_call};

/// `b` goes as a host scalar of the dtype `scalar`, or else as a tensor. Comparing text makes NaN
/// equal to itself, and -0 differ from 0.
#[track_caller]
fn check(op: &str, dtype: Dtype, a: Number, b: Number, scalar: Option<Dtype>, answer: Number) {
    let name = binary(op, dtype);
    let formula = formula(&route_call(&BUILT_IN.plan, &name));
    let (out, left, right) =
        (Array::zeros(formula.outputs[0], 1), Array::of(dtype, [a]), Array::of(dtype, [b]));
    out.set(0, Int(99));
    let second = scalar.map_or(right.whole(), |scalar| Tensor::Scalar(b, scalar));
    BUILT_IN.call(&name, &[out.whole(), left.whole(), second]).unwrap();
    assert_eq!(out.get(0).to_string(), answer.to_string(), "the library's {name} of {a}, {b}");

    let expected = Reference::new(formula, 0).evaluate(&[a.cast(dtype), b], None).unwrap();
    assert_eq!(expected.to_string(), answer.to_string(), "the reference's {name} of {a}, {b}");
}

#[track_caller]
fn integers(op: &str, dtype: Dtype, a: i128, b: i128, answer: i128) {
    check(op, dtype, Int(a), Int(b), None, Int(answer));
    check(op, dtype, Int(a), Int(b), Some(I64), Int(answer));
}

#[track_caller]
fn reals(op: &str, dtype: Dtype, a: f64, b: f64, answer: f64) {
    check(op, dtype, Real(a), Real(b), None, Real(answer));
    check(op, dtype, Real(a), Real(b), Some(F64), Real(answer));
}

#[test]
fn division_of_a_negative_number_rounds_as_named() {
    for (op, answer) in [("floor_div", -4), ("remainder", 1), ("trunc_div", -3)] {
        for dtype in [I8, I16, I32, I64] {
            integers(op, dtype, -7, 2, answer);
        }
        for dtype in [F16, Bf16, F32, F64] {
            reals(op, dtype, -7.0, 2.0, answer as f64);
        }
    }
}

#[test]
fn floor_div_is_the_floor_of_the_exact_quotient() {
    reals("floor_div", F64, 78.0 * 6e-8, 6e-8, 77.0);
}

#[test]
fn integer_division_by_zero_gives_zero() {
    for op in ["floor_div", "trunc_div", "remainder"] {
        for dtype in [U8, I8, U16, I16, U32, I32, U64, I64] {
            integers(op, dtype, 7, 0, 0);
        }
    }
}

#[test]
fn the_lowest_integer_over_minus_one_wraps() {
    for (dtype, min) in [(I8, -128), (I16, -32768), (I32, i32::MIN.into()), (I64, i64::MIN.into())]
    {
        integers("floor_div", dtype, min, -1, min);
        integers("trunc_div", dtype, min, -1, min);
        integers("remainder", dtype, min, -1, 0);
    }
}

#[test]
fn long_shifts_shift_everything_out() {
    integers("shl", U8, 255, 32, 0);
    integers("shr", I32, -5, 40, -1);
}

#[test]
fn a_scalar_beside_f16_stays_f32() {
    check("mul", F16, Real(0.01), Real(65536.0), Some(F64), Real(655.5));
    check("mul", F16, Real(0.01), Int(65536), Some(I32), Real(655.5));
}

#[test]
fn a_comparison_rounds_its_scalar_to_f16() {
    let (out, a) = (Array::zeros(Bool, 1), Array::of(F16, [Real(0.1)]));
    let tensors = [out.whole(), a.whole(), Tensor::Scalar(Real(0.1), F64)];
    BUILT_IN.call(&binary("eq", F16), &tensors).unwrap();
    assert_eq!(out.get(0), Number::Bool(true));
}

#[test]
fn an_integer_scalar_never_passes_through_a_double() {
    integers("add", I64, 2, (1 << 53) + 1, 9_007_199_254_740_995);
    check("add", U64, Int(0), Int(u64::MAX.into()), Some(U64), Int(u64::MAX.into()));
}

#[test]
fn min_and_max_keep_a_nan_from_either_side() {
    for op in ["min", "max"] {
        for dtype in [F16, Bf16, F32, F64] {
            reals(op, dtype, f64::NAN, 1.0, f64::NAN);
            reals(op, dtype, 1.0, f64::NAN, f64::NAN);
        }
    }
}

#[test]
fn any_nonzero_byte_is_a_true_bool() {
    let (a, b) = (Array::of(U8, ints([2, 255, 0, 128])), Array::of(U8, ints([1, 2, 4, 0])));
    for (op, answer) in [
        ("and", [true, true, false, false]),
        ("xor", [false, false, true, true]),
        ("eq", [true, true, false, false]),
        ("gt", [false, false, false, true]),
        ("add", [true; 4]),
    ] {
        let out = Array::zeros(Bool, 4);
        BUILT_IN.call(&binary(op, Bool), &[out.whole(), a.as_bools(), b.as_bools()]).unwrap();
        assert_eq!(out.numbers(), answer.map(Number::Bool), "{op}");
    }
}

#[test]
fn a_complex_number_of_any_size_over_itself_is_one() {
    let singles = [0.45 * f64::from(f32::MAX), f32::MAX.into(), f32::from_bits(3).into()];
    for (dtype, parts) in [(Cf32, singles), (Cf64, [0.45 * f64::MAX, f64::MAX, f64::from_bits(3)])]
    {
        let z = Array::of(dtype, parts.map(|part| Number::Complex(Complex64::new(part, part))));
        let out = Array::zeros(dtype, 3);
        BUILT_IN.call(&binary("div", dtype), &[out.whole(), z.whole(), z.whole()]).unwrap();
        assert_eq!(out.numbers(), [Number::Complex(Complex64::ONE); 3], "{dtype}");
    }
}

/// A misaligned access would trap.
#[test]
fn an_f16_view_may_start_one_element_into_its_buffer() {
    let (out, a) = (Array::zeros(F16, 101), Array::of(F16, ints(0..101)));
    let tensors = [out.view(1, &[100], &[1]), a.view(1, &[100], &[1]), a.view(0, &[100], &[1])];
    BUILT_IN.call(&binary("add", F16), &tensors).unwrap();
    let sums: Vec<_> = (0..101).map(|index| Real(f64::from((2 * index - 1).max(0)))).collect();
    assert_eq!(out.numbers(), sums);
}

#[test]
fn no_elements_is_a_success_without_a_launch() {
    for shape in [vec![0], vec![0, 5], vec![5, 0]] {
        let empty = Tensor::View { address: 0, device: 0, dtype: I32, shape, strides: None };
        let before = BUILT_IN.launches();
        BUILT_IN.call(&binary("add", I32), &[empty.clone(), empty.clone(), empty]).unwrap();
        assert_eq!(BUILT_IN.launches(), before);
    }
}

#[test]
fn rank_0_stride_0_negative_strides_and_in_place_are_right() {
    let sub = |tensors: [Tensor; 3]| BUILT_IN.call(&binary("sub", I32), &tensors).unwrap();
    let (out, a) = (Array::zeros(I32, 3), Array::of(I32, ints([1, 20, 300])));
    sub([out.view(1, &[], &[]), a.view(2, &[], &[]), a.view(0, &[], &[])]);
    assert_eq!(out.numbers(), ints([0, 299, 0]));
    sub([out.whole(), a.whole(), a.view(1, &[3], &[0])]);
    assert_eq!(out.numbers(), ints([-19, 0, 280]));
    sub([out.whole(), a.whole(), a.view(2, &[3], &[-1])]);
    assert_eq!(out.numbers(), ints([-299, 0, 299]));
    sub([out.whole(), a.whole(), out.whole()]);
    assert_eq!(out.numbers(), ints([300, 20, 1]));
}
