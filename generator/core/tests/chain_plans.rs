//! What the planner builds, shares and refuses in the chain family.

use std::fs;

use kernsmith::pipeline::plan_file;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;

const MLP: &str = "chain, matrix: {dtype: [f16], activation1: [relu]}";
const REQUEST: &str =
    "k0/activation1=relu/activation2=none/dtype=f16/dtype_b=f16/out=f16/first=gemm/gated=false";

/// `files` lie beside the spec.
fn plan(archs: &str, kernels: &[&str], files: &[(&str, &str)]) -> Result<Plan, String> {
    let folder = tempfile::tempdir().unwrap();
    let kernels =
        kernels.iter().enumerate().map(|(at, keys)| format!("  k{at}: {{family: {keys}}}\n"));
    let text = format!("name: lib\narchs: [{archs}]\nkernels:\n{}", kernels.collect::<String>());
    for (name, text) in files.iter().chain(&[("spec.yaml", &*text)]) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let usage = files
        .iter()
        .filter(|(name, _)| name.ends_with("jsonl"))
        .map(|(name, _)| folder.path().join(name));
    let options = Options { usage: usage.collect(), ..Options::default() };
    plan_file(&folder.path().join("spec.yaml"), &options, false)
        .map(|it| it.plan)
        .map_err(|it| it.to_string())
}

fn tiles(plan: &Plan) -> Vec<&str> {
    let mut tiles: Vec<&str> = plan.entries[0].routes.iter().map(|it| &*it.keys[7].name).collect();
    tiles.sort();
    tiles
}

fn count_gemms(plan: &Plan) -> usize {
    plan.instances
        .iter()
        .filter(|it| it.cpp.contains("gemm_sm") || it.cpp.contains("gemm_gather"))
        .count()
}

#[test]
fn a_row_has_a_few_fused_tiles_and_shares_the_gemms_kernels() {
    let alone = plan("90", &[MLP], &[]).unwrap();
    assert_eq!(
        tiles(&alone),
        [
            "m128_middle64_n256",
            "m192_middle128_n128",
            "m192_middle64_n128",
            "m256_middle64_n64",
            "separate"
        ]
    );
    let notes = alone.instances.iter().filter_map(|it| it.note.as_deref());
    assert_eq!(notes.filter(|it| it.contains("up to 256 output columns")).count(), 1);
    let both =
        plan("90", &[MLP, "gemm, matrix: {dtype: [f16], activation: [none, relu]}"], &[]).unwrap();
    assert_eq!((both.instances.len(), count_gemms(&both)), (alone.instances.len(), 10));

    let block = "chain, matrix: {first: [conv2d], dtype: [f16]}";
    let (alone, both) = (
        plan("90", &[block], &[]).unwrap(),
        plan("90", &[block, "conv, matrix: {dtype: [f16]}"], &[]).unwrap(),
    );
    assert_eq!(alone.instances.len(), both.instances.len());
    assert!(both.instances.iter().all(|it| it.archs.len() == 1));
}

#[test]
fn problems_and_tiles_trim_it() {
    let narrow =
        plan("90", &[&format!("{MLP}, problems: [{{m: 100000, k: 96, middle: 384, n: 96}}]")], &[])
            .unwrap();
    assert_eq!(
        (tiles(&narrow), count_gemms(&narrow) <= 2),
        (vec!["m192_middle128_n128", "separate"], true)
    );
    let fused =
        plan("80", &["chain, matrix: {dtype: [i8], tile: [{m: 64, middle: 64, n: 128}]}"], &[])
            .unwrap();
    assert_eq!((tiles(&fused), count_gemms(&fused)), (vec!["m64_middle64_n128_s3"], 0));
}

#[test]
fn a_recording_drops_the_separate_kernels_and_a_tuning_file_keeps_them() {
    let (problem, choice) =
        (r#"{"m": 9000, "k": 64, "middle": 64, "n": 64}"#, "tile=m128_middle128_n128");
    let usage = format!(
        r#"{{"version": 1, "library": "lib", "request": "{REQUEST}", "choice": "{choice}", "sm": 90, "count": 1, "problem": {problem}}}"#
    );
    let recorded = plan("90", &[MLP], &[("usage.jsonl", &usage)]).unwrap();
    assert_eq!((tiles(&recorded), count_gemms(&recorded)), (vec!["m128_middle128_n128"], 0));

    let tuning = format!(
        "version: 1\nsm_90:\n  {REQUEST}:\n    device: H200\n    tried: [{choice}]\n    chosen:\n      {choice}: [{problem}]\n"
    );
    let tuned =
        plan("90", &[&format!("{MLP}, problems: [{problem}]")], &[("spec.tuning.yaml", &tuning)])
            .unwrap();
    assert_eq!(
        (tiles(&tuned), count_gemms(&tuned) > 0),
        (vec!["m128_middle128_n128", "separate"], true)
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_reason() {
    for (keys, words) in [
        ("matrix: {dtype: [f32]}", "a chain cannot multiply f32"),
        ("matrix: {dtype: [i8], gated: [true]}", "a chain of i8 cannot be `gated`"),
        ("matrix: {dtype: [f16], gated: [2]}", "`gated` cannot be `2`"),
        ("matrix: {dtype: [f16], middle: [bf16]}", "takes `middle` f16, not bf16"),
        ("matrix: {dtype: [f16], middle: [f32]}", "takes `middle` f16, not f32"),
        ("matrix: {dtype: [f16], middle: [3072]}", "is a dtype, and not a width"),
        (
            "matrix: {dtype: [f16], first: [conv2d]}, problems: [{m: 1, k: 2, middle: 3, n: 4}]",
            "needs an `input`",
        ),
        (
            "matrix: {dtype: [f16]}, problems: [{input: [1, 9, 4], filter: [8, 3, 4], n: 8}]",
            "first: [conv1d]",
        ),
        ("matrix: {dtype: [i8], middle: [i8, u8]}", "a call cannot choose between"),
        ("matrix: {dtype: [i16], activation1: [gelu]}", "takes `activation1` none or relu"),
        ("matrix: {dtype: [f16], activation: [relu]}", "activation1"),
        ("matrix: {dtype: [f16], activation2: [expr]}", "the kernel has no `expr`"),
        ("matrix: {dtype: [f16], first: [gemm, conv2d]}", "both a GEMM and a convolution"),
        ("matrix: {dtype: [f16], tile: [{m: 128, n: 128}]}", "is not a chain's tile"),
        (
            "matrix: {dtype: [i16], tile: [{m: 128, middle: 64, n: 256}]}",
            "use one of: {m: 128, middle: 64, n: 64}",
        ),
        ("matrix: {dtype: [f16]}, problems: [{m: 1, k: 2, n: 3}]", "this problem has no `middle`"),
        (
            "matrix: {dtype: [f16], first: [conv1d]}, problems: [{input: [1, 9, 4], filter: [8, 3, 4]}]",
            "this problem has no `n`",
        ),
        (
            "matrix: {dtype: [f16], first: [conv2d]}, problems: [{input: [1, 9, 4], filter: [8, 3, 4], n: 8}]",
            "first: [conv1d]",
        ),
    ] {
        let error = plan("90", &[&format!("chain, {keys}")], &[]).unwrap_err();
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn an_expression_is_applied_once_wherever_the_matrix_puts_it() {
    for (axes, expected) in [("", ["expr", "none"]), (", activation2: [expr]", ["none", "expr"])] {
        let keys = format!("chain, inputs: [x], expr: x * x, matrix: {{dtype: [f16]{axes}}}");
        let entry = &plan("90", &[&keys], &[]).unwrap().entries[0];
        assert_eq!([0, 1].map(|at| &*entry.routes[0].keys[at].name), expected);
        assert_eq!([0, 1].map(|at| entry.signature.param_defaults[at].word), expected);
    }
}

#[test]
fn every_separate_kernel_is_explained() {
    let plan = plan("90", &[MLP], &[]).unwrap();
    let explained =
        plan.row_outcomes.iter().filter(|it| it.reasons(&plan).concat().contains("separate"));
    assert_eq!(explained.count(), count_gemms(&plan));
}
