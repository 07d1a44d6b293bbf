//! What the planner shares and refuses in the scan and compact families.

use kernsmith::pipeline::plan_text;
use kernsmith_plan::{Plan, Problem};
use kernsmith_spec::Options;

fn plan(family: &str, keys: &str) -> Result<Plan, String> {
    let text = format!("name: lib\narchs: [90]\nkernels:\n  k: {{family: {family}, {keys}}}\n");
    plan_text("spec.yaml", &text, &Options::default()).map(|planned| planned.plan)
}

#[test]
fn requests_for_the_same_machine_code_share_an_instance() {
    for (family, matrix, instances) in [
        ("scan", "op: [sum], dtype: [i32, u32]", 1),
        ("scan", "op: [max], dtype: [i32, u32]", 2),
        ("scan", "op: [min, and], dtype: [bool]", 1),
        ("scan", "op: [sum], dtype: [u8], out: [i64, u64]", 1),
        ("scan", "op: [sum], dtype: [bool, u8], out: [i64]", 2),
        ("scan", "op: [sum], dtype: [i8, u8], out: [i64]", 2),
        ("compact", "op: [select], dtype: [bool, f16, cf64]", 1),
        ("compact", "op: [argwhere, count], dtype: [i32, f32]", 1),
        ("compact", "op: [argwhere, select], dtype: [bool, f32]", 2),
        ("compact", "op: [valid], dtype: [i32, f32]", 2),
    ] {
        let plan = plan(family, &format!("matrix: {{{matrix}}}")).unwrap();
        assert_eq!(plan.instances.len(), instances, "{matrix}");
    }
}

#[test]
fn mistakes_are_refused_with_a_remedy() {
    let (sum, own) =
        ("matrix: {op: [sum], dtype: [f32]}", "matrix: {dtype: [i32]}, inputs: [a, b]");
    for (family, keys, words) in [
        ("scan", "matrix: {op: [cumsum], dtype: [f32]}", &["no scan operation", "`sum`"][..]),
        ("scan", "matrix: {op: [xor], dtype: [f32]}", &["`xor` has no meaning on f32", "bool, u8"]),
        ("scan", "matrix: {op: [sum], dtype: [e4m3]}", &["the scan family has no arithmetic"]),
        (
            "scan",
            "matrix: {op: [sum], dtype: [i32], out: [u64]}",
            &["widen i32 to u64", "i32, i64"],
        ),
        ("scan", "matrix: {op: [sum], dtype: [f16], out: [bf16]}", &["f16, f32, f64"]),
        ("scan", "matrix: {op: [sum], dtype: [bool], out: [bool]}", &["`out: i64`"]),
        ("scan", &format!("{sum}, identity: 0"), &["takes no `identity`"]),
        ("scan", &format!("{sum}, problems: [{{shape: [2, 3], axis: 2}}]"), &["has no axis `2`"]),
        ("scan", &format!("{own}, expr: a + b"), &["has no `identity`"]),
        ("scan", &format!("{own}, expr: a < b, identity: 0"), &["gives bool", "of i32"]),
        ("scan", &format!("{own}, expr: a + b, identity: a"), &["`a`"]),
        ("scan", &format!("{own}, expr: a + b, identity: 0.5"), &["0.5"]),
        ("scan", "matrix: {dtype: [i32]}, inputs: [a], expr: a, identity: 0", &["2 inputs, not 1"]),
        ("compact", "matrix: {op: [nonzero], dtype: [f32]}", &["`argwhere`"]),
        ("compact", "matrix: {op: [valid], dtype: [bool]}", &["`valid` has no meaning on bool"]),
        ("compact", "matrix: {dtype: [bool]}", &["no `op` axis"]),
        ("compact", "matrix: {op: [count], dtype: [f32]}, expr: 1", &["takes no `expr`"]),
        ("elementwise", &format!("{own}, expr: a + b, identity: 0"), &["takes no `identity`"]),
    ] {
        let errors = plan(family, keys).expect_err(keys);
        assert!(errors.contains("spec.yaml:4:"), "{errors}");
        assert!(words.iter().all(|word| errors.contains(word)), "{errors}");
    }
}

#[test]
fn a_problem_is_scanned_along_its_last_axis_by_default() {
    let problems = "[{n: 9}, {shape: [2, 3]}, {shape: [2, 3, 4], axis: -3}]";
    let plan = plan("scan", &format!("matrix: {{op: [sum], dtype: [f32]}}, problems: {problems}"));
    let expected = [(vec![9], 0), (vec![2, 3], 1), (vec![2, 3, 4], 0)];
    let problems = plan.unwrap().entries.remove(0).problems;
    assert_eq!(
        problems.into_iter().map(|Problem { shape, axis, .. }| (shape, axis)).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn narrow_integers_are_also_summed_and_multiplied_in_i64() {
    for (matrix, outputs) in [
        ("op: [sum], dtype: [u8]", &["u8", "i64"][..]),
        ("op: [prod], dtype: [i16]", &["i16", "i64"]),
        ("op: [sum], dtype: [bool]", &["i64"]),
        ("op: [sum], dtype: [i32]", &["i32"]),
        ("op: [max], dtype: [u8]", &["u8"]),
        ("op: [sum], dtype: [u8], out: [u8]", &["u8"]),
    ] {
        let routes =
            plan("scan", &format!("matrix: {{{matrix}}}")).unwrap().entries.remove(0).routes;
        let built: Vec<&str> = routes.iter().map(|route| &*route.keys[2].name).collect();
        assert_eq!(built, outputs, "{matrix}");
    }
}
