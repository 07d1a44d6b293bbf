//! What the planner shares and refuses in the norm, gather and pool families.

use std::fs;

use kernsmith::pipeline::plan_file;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;

fn plan(keys: &str) -> Result<Plan, String> {
    let folder = tempfile::tempdir().unwrap();
    let spec = folder.path().join("spec.yaml");
    fs::write(&spec, format!("name: lib\narchs: [90]\nkernels:\n  k: {{family: {keys}}}\n"))
        .unwrap();
    plan_file(&spec, &Options::default(), false).map(|it| it.plan).map_err(|it| it.to_string())
}

#[test]
fn a_gather_has_one_instance_for_every_dtype_and_both_directions() {
    let plan = plan("gather, matrix: {dtype: [e4m3, bf16, cf64]}").unwrap();
    assert_eq!((plan.instances.len(), plan.entries[0].routes.len()), (1, 6));
}

#[test]
fn what_cannot_work_is_refused_with_its_reason() {
    let pool = |sizes| {
        format!(
            "pool, matrix: {{op: [avg], dtype: [f16]}}, problems: [{{input: [1, 8, 8, 4], {sizes}}}]"
        )
    };
    let gather =
        |sizes| format!("gather, matrix: {{dtype: [f16]}}, problems: [{{shape: [9, 8], {sizes}}}]");
    for (keys, words) in [
        ("softmax, matrix: {dtype: [f16]}".into(), "did you mean `norm`?"),
        ("norm, matrix: {op: [softmax], dtype: [f64]}".into(), "use one of: f16, bf16, f32"),
        (
            "norm, matrix: {op: [softmax], dtype: [f16]}, problems: [{shape: []}]".into(),
            "a last axis",
        ),
        ("norm, matrix: {op: softmax, dtype: f16, out: [e4m3]}".into(), "cannot write e4m3"),
        (
            "norm, matrix: {op: softmax, dtype: f16, out: [e4m3]}".into(),
            "f32; an elementwise kernel can",
        ),
        ("norm, matrix: {op: rms_norm, dtype: f16, eps: 1e-6}".into(), "`eps` is an argument"),
        ("pool, matrix: {op: max, dtype: f16, window: 2}".into(), "`window` is an argument"),
        ("gather, matrix: {dtype: [i4]}".into(), "does not take i4"),
        (gather("indices: [4, 5]"), "one number"),
        (gather("indices: 4, axis: 2"), "has no axis `2`"),
        ("pool, matrix: {op: [avg], dtype: [u8]}".into(), "`avg` has no meaning on u8"),
        (pool("window: 2, dilation: 2"), "only max takes a `dilation`"),
        (pool("window: 9"), "along axis 1, `window` spans 9, but `input` only 8"),
        (pool("window: 2, padding: 2"), "less than `window`"),
        (pool("window: [2, 2, 2]"), "3 values for 2 spatial axes"),
    ] {
        let error = plan(&keys).unwrap_err();
        assert!(error.contains(words), "{words}: {error}");
    }
}
