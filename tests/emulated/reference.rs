//! The reference's bounds are as wide as rounding needs, and no wider.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use kernsmith_families::common::reference::{Expected, Reference};
use kernsmith_harness::Number::{Complex, Real};
use kernsmith_harness::{Number, route_calls};
use kernsmith_spec::dtype::Dtype::{self, *};
use num_complex::Complex64;

use crate::support::{formula, plan};

fn expected(expr: &str, dtype: Dtype, inputs: [Number; 2], ulps: u32) -> Expected {
    let kernel = format!("family: elementwise, inputs: [a, b], expr: '{expr}'");
    let text = format!("name: t\nkernels:\n  k: {{{kernel}, matrix: {{dtype: [{dtype}]}}}}\n");
    let plan = plan("t.yaml", &text);
    Reference::new(formula(&route_calls(&plan, 90)[0]), ulps).evaluate(&inputs, None).unwrap()
}

#[test]
fn a_cast_to_an_integer_is_open_only_where_rounding_could_tip_it() {
    let cast = |expr, a| expected(expr, F32, [Real(a), Real(1.0)], 0).to_string();
    assert_eq!(cast("(a * b) as i32", 3.0), "3");
    assert_eq!(cast("(exp(a) + b) as i32", 0.5), "2");
    assert_eq!(cast("(exp(a) + b) as i32", 0.0), "1 to 2");
    assert_eq!(cast("(exp(a) + b) as i32 * -10", 0.0), "-20 to -10");
    assert_eq!(cast("(exp(a) + b) as i32 < 3", 0.0), "true");
}

fn ulps_above(value: f32, ulps: u32) -> Number {
    Real(f32::from_bits(value.to_bits() + ulps).into())
}

#[test]
fn a_library_function_may_err_by_8_ulps_and_fast_math_by_more() {
    for extra in [0, 100] {
        let bound = expected("pow(a, b)", F32, [Real(3.0), Real(2.0)], extra);
        assert!(bound.accepts(ulps_above(9.0, 8 + extra)), "{bound}");
        assert!(!bound.accepts(ulps_above(9.0, 9 + extra)), "{bound}");
    }
}

#[test]
fn a_product_may_be_rounded_or_fused() {
    let a = 1.0 + f32::EPSILON;
    let bound = expected("a * a - b", F32, [Real(a.into()), Real((a * a).into())], 0);
    assert!(bound.accepts(Real(0.0)) && bound.accepts(Real(a.mul_add(a, -(a * a)).into())));
    assert!(!bound.accepts(Real(1e-6)), "{bound}");
    assert_eq!(expected("a * a - b", F32, [Real(3.0), Real(9.0)], 0).to_string(), "0.0");
}

#[test]
fn a_branch_may_go_either_way_only_when_rounding_decides_it() {
    let choose =
        |b: f64| expected("if exp(a) > b { 1.0 } else { 5.0 }", F64, [Real(1.0), Real(b)], 0);
    assert_eq!(choose(std::f64::consts::E).to_string(), "1.0 to 5.0");
    assert_eq!(choose(std::f64::consts::E - 1e-12).to_string(), "1.0");
}

#[test]
fn a_complex_result_is_bounded_by_its_norm() {
    let number = |re, im| Complex(Complex64::new(re, im));
    let bound = expected("a / b", Cf32, [number(-5.0, 10.0), number(1.0, -2.0)], 0);
    assert!(bound.accepts(number(-5.0, 1e-6)), "{bound}");
    assert!(!bound.accepts(number(-5.0, 1e-4)) && !bound.accepts(number(f64::NAN, 0.0)), "{bound}");
}

#[test]
fn complex_results_are_checked_for_arguments_of_any_finite_size() {
    let number = |(re, im)| Complex(Complex64::new(re, im));
    let large = 0.45 * f64::MAX;
    for (expr, dtype, a, b, answer) in [
        ("a / b", Cf64, (large, large), (large, large), (1.0, 0.0)),
        ("sqrt(a) + b", Cf32, (-3e38, 3e38), (0.0, 0.0), (7.882_387_6e18, 1.902_976_7e19)),
        ("log(a) + b", Cf32, (3e38, 3e38), (0.0, 0.0), (88.943_42, FRAC_PI_4)),
        ("exp(a) + b", Cf32, (89.0, 0.75), (0.0, 0.0), (3.284_995_9e38, 3.060_290_5e38)),
        ("tanh(a) + b", Cf64, (0.0, FRAC_PI_2), (0.0, 0.0), (0.0, 1.633_123_935_319_537e16)),
    ] {
        let bound = expected(expr, dtype, [number(a), number(b)], 0);
        assert!(bound.accepts(number(answer)), "{expr}: {bound}");
        let slightly_off = number((answer.0 * 1.0001, answer.1 * 1.0001));
        assert!(!bound.accepts(slightly_off), "{expr}: {bound}");
    }
}
