//! `verify` passes right kernels, and fails wrong ones.

use std::collections::HashSet;

use kernsmith_families::common::formula::{Function, Term};
use kernsmith_gpu::verify::report::Report;
use kernsmith_harness::{Mismatch, Outcome, route_calls};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype::*;

use crate::support::{BUILT_IN, FUSED, Fault, Host, binary, formula, only, route_call};

#[test]
fn every_operation_and_dtype_is_right() {
    let report = BUILT_IN.device().verify(&BUILT_IN.plan);
    // bool, 8 integers, 4 floats and 2 complex types.
    assert_eq!(report.passed, 14 + 8 * 21 + 4 * 16 + 2 * 7, "{report}");
    assert!(report.succeeded(), "{report}");
}

#[test]
fn every_function_of_fused_expressions_is_right() {
    let mut used: HashSet<Function> = HashSet::new();
    for route in route_calls(&FUSED.plan, 90) {
        used.extend(formula(&route).terms().filter_map(|term| match term {
            Term::Call(function, _) => Some(function),
            _ => None,
        }));
    }
    assert_eq!(used.len(), Function::Conj as usize + 1, "the spec uses only {used:?}");

    let report = FUSED.device().verify(&FUSED.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[track_caller]
fn mismatch(report: &Report) -> &Mismatch {
    assert!(!report.succeeded(), "{report}");
    match &report.routes[0].outcome {
        Outcome::Failed(mismatch) => mismatch,
        _ => panic!("{report}"),
    }
}

#[test]
fn planted_faults_are_caught_and_named() {
    let plan = only(&BUILT_IN.plan, &[&binary("mul", I32)]);
    for (fault, words) in [
        (Fault::WrongResult, "at [0]: inputs 0, 0; got 1, expected 0"),
        (Fault::SkippedThread, "element not written"),
        (Fault::Overrun, "-1 bytes from the start of `out`"),
        (Fault::ChangedInput, " 0 bytes from the start of `a`"),
    ] {
        let report = Host { fault, ..BUILT_IN.device() }.verify(&plan);
        assert!(mismatch(&report).layout.starts_with("edge values"), "{report}");
        let text = report.to_string();
        assert!(text.contains("binary/op=mul/dtype=i32") && text.contains(words), "{text}");
    }
}

#[test]
fn one_wrong_ulp_is_caught_in_a_basic_operation() {
    for dtype in [F16, Bf16, F32, F64] {
        let plan = only(&BUILT_IN.plan, &[&binary("add", dtype)]);
        let report = Host { fault: Fault::WrongResult, ..BUILT_IN.device() }.verify(&plan);
        assert_eq!(mismatch(&report).what, "wrong result");
    }
}

/// Shows that no operation's bound is so wide that its neighbour fits.
#[test]
fn an_operation_does_not_pass_for_another() {
    for (dtype, built, asked) in [
        (I64, "trunc_div", "floor_div"),
        (F64, "trunc_div", "floor_div"),
        (F16, "min", "remainder"),
        (Bf16, "mul", "pow"),
        (F32, "lt", "le"),
        (U8, "add", "sub"),
        (Cf32, "mul", "div"),
        (Cf64, "mul", "pow"),
    ] {
        let mut plan = only(&BUILT_IN.plan, &[&binary(built, dtype)]);
        let other = route_call(&BUILT_IN.plan, &binary(asked, dtype)).route;
        plan.entries[0].routes[0].computation = other.computation.clone();
        let report = BUILT_IN.device().verify(&plan);
        assert!(mismatch(&report).element.is_some(), "{report}");
    }
}

#[test]
fn the_problems_of_a_spec_are_checked() {
    let mut plan = only(&BUILT_IN.plan, &[&binary("lt", F16)]);
    let elements = |report: Report| match report.routes[0].outcome {
        Outcome::Passed { elements, .. } => elements,
        _ => panic!("{report}"),
    };
    let without = elements(BUILT_IN.device().verify(&plan));
    plan.entries[0].problems = [vec![1100, 1001], vec![0, 3], vec![7]]
        .map(|shape| Problem { shape, ..Problem::default() })
        .into();
    assert_eq!(elements(BUILT_IN.device().verify(&plan)), without + 1100 * 1001 + 7);

    let report = Host { fault: Fault::WrongPastMillion, ..BUILT_IN.device() }.verify(&plan);
    assert_eq!(mismatch(&report).layout, "problem [1100, 1001]");
    assert_eq!(mismatch(&report).element.as_ref().unwrap().index, [1098, 902]);
}

#[test]
fn checking_no_route_is_a_failure() {
    let plan = only(&BUILT_IN.plan, &[&binary("mul", I32)]);
    let report = Host { ordinal: 1, sm: 80, ..BUILT_IN.device() }.verify(&plan);
    assert_eq!((report.passed, report.failed, report.not_checked), (0, 0, 1));
    assert!(!report.succeeded());
    let route = &serde_json::to_value(&report).unwrap()["routes"][0];
    assert_eq!(route["status"], "not_checked");
    assert_eq!(route["reason"], "built for sm_90, not for sm_80");
}
