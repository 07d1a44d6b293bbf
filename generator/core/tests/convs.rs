//! What the planner builds, shares and refuses in the conv family.

use kernsmith::pipeline::plan_text;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;

const WIDE: &str = "{input: [64, 56, 56, 256], filter: [256, 3, 3, 256], padding: 1}";
const DEPTHWISE: &str = "{input: [8, 56, 56, 64], filter: [64, 3, 3, 1], groups: 64}";

fn plan(archs: &str, kernels: &[&str]) -> Result<Plan, String> {
    let kernels =
        kernels.iter().enumerate().map(|(at, keys)| format!("  k{at}: {{family: {keys}}}\n"));
    let text = format!("name: lib\narchs: [{archs}]\nkernels:\n{}", kernels.collect::<String>());
    plan_text("spec.yaml", &text, &Options::default()).map(|planned| planned.plan)
}

/// All but those that copy.
fn instances(archs: &str, kernels: &[&str]) -> Vec<String> {
    let instances = plan(archs, kernels).unwrap().instances;
    let names = instances
        .iter()
        .filter_map(|it| it.cpp.strip_prefix("ks::conv_"))
        .filter(|it| !it.starts_with("copy"));
    let mut names: Vec<String> =
        names.map(|it| it.replace("<ks::mm::", " ").replace('>', "")).collect();
    names.sort();
    names
}

#[test]
fn ranks_directions_nibbles_and_i16_gemms_share_instances() {
    let tiled =
        |axes: &str| format!("conv, matrix: {{{axes}, tile: [{{m: 128, n: 128}}, direct]}}");
    let every = tiled("dtype: [f16], rank: [1, 2, 3], direction: [forward, dgrad, wgrad]");
    assert_eq!(
        instances("80, 90", &[&every]),
        [
            "patch f16",
            "patch_wgrad f16",
            "sm80 conv_f16_m128_n128_s3",
            "sm90 conv_f16_gradients_m128_n128_s6_c1"
        ]
    );
    assert_eq!(
        instances("80", &[&tiled("dtype: [i8, i4]")]),
        ["direct i8_to_i32", "sm80 conv_i8_to_i32_m128_n128_s3"]
    );
    let strategies = "conv, matrix: {dtype: [i16], strategy: [fused, accumulate, separate]}";
    assert_eq!(
        instances("90", &[strategies, "gemm, matrix: {dtype: [i16]}"]),
        [
            "direct i16_to_i64",
            "sm90 conv_byte_to_i64_m128_n128_s6_c1",
            "sm90 conv_i16_to_i64_m128_n128_s3_c1"
        ]
    );
}

#[test]
fn problems_decide_whether_the_direct_kernel_is_built() {
    let built = |problems: &str| {
        instances("90", &[&format!("conv, matrix: {{dtype: [f16]}}, problems: [{problems}]")])
    };
    assert_eq!(built(WIDE), ["sm90 conv_f16_m128_n256_s4_c2"]);
    assert_eq!(built(DEPTHWISE), ["patch f16"]);
    assert_eq!(built(&format!("{WIDE}, {DEPTHWISE}")).len(), 2);
    assert_eq!(
        built("{input: [64, 56, 56, 64], filter: [64, 3, 3, 64]}"),
        ["patch f16", "sm90 conv_f16_m256_n64_s4_c1"]
    );
}

#[test]
fn a_weight_gradient_gets_no_tile_that_would_transpose_both_operands() {
    let built = |archs, axes: &str| {
        instances(archs, &[&format!("conv, matrix: {{{axes}, direction: [wgrad]}}")])
    };
    assert_eq!(built("80", "dtype: [f16]"), ["patch_wgrad f16"]);
    assert!(built("90", "dtype: [f32], op: [tf32]").iter().all(|it| !it.starts_with("sm90")));
    assert_eq!(built("90", "dtype: [f16]").iter().filter(|it| it.starts_with("sm90")).count(), 5);
}

#[test]
fn an_impossible_row_or_problem_names_its_key() {
    let matrix = |axes: &str| format!("conv, matrix: {{{axes}}}");
    let problem = |sizes: &str| format!("conv, matrix: {{dtype: [f16]}}, problems: [{{{sizes}}}]");
    let moving =
        |keys: &str| problem(&format!("input: [1, 5, 5, 4], filter: [6, 3, 3, 4], {keys}"));
    for (keys, words) in [
        (matrix("dtype: [b1]"), "a convolution cannot multiply b1"),
        (matrix("dtype: [f16], rank: [4]"), "`rank` cannot be `4`"),
        (
            matrix("dtype: [i8], direction: [dgrad]"),
            "a convolution of i8 takes `direction` forward, not dgrad",
        ),
        (matrix("dtype: [f16], op: [wgrad]"), "write `direction: [wgrad]`"),
        (matrix("dtype: [i16], out: [f32]"), "takes `out` i64 or i32 or i16, not f32"),
        (matrix("dtype: [i16], activation: [gelu]"), "takes `activation` none or relu"),
        (matrix("dtype: [i8], strategy: [fused]"), "only i16 has a `strategy`"),
        (matrix("dtype: [i16], strategy: [fast]"), "use one of: fused, accumulate, separate"),
        (matrix("dtype: [i16], tile: [{m: 128, n: 256}]"), "cannot have a 128×256 tile"),
        (problem("input: [1, 5, 5, 4]"), "this problem has no `filter`"),
        (problem("input: [5, 4], filter: [3, 4]"), "`input` needs a batch"),
        (
            problem("input: [1, 5, 4], filter: [6, 3, 3, 4]"),
            "`filter` has 4 axes, but `input` has 3",
        ),
        (problem("input: [1, 5, 4], filter: [6, 3, 4]"), "add `rank: [1]`"),
        (moving("direction: wgrad"), "`direction` is an axis of the matrix"),
        (moving("strides: 2"), "`stride`"),
        (moving("stride: 0"), "`stride` cannot have `0`"),
        (moving("padding: [1, 1, 1]"), "`padding` has 3 values"),
        (moving("dilation: [1, 3]"), "along axis 2, `filter` spans 7, but `input` only 5"),
        (moving("groups: 4"), "`groups` is 4, which must divide"),
        (moving("groups: 2"), "`filter` has 4 channels, but `input` has 2 in each group"),
        (moving("padding: 2000000000"), "this problem is too large"),
    ] {
        let error = plan("90", &[&keys]).unwrap_err();
        assert!(error.contains(words) && error.matches("error").count() == 1, "{keys}: {error}");
    }
    let error = plan("75", &[&matrix("dtype: [f16]")]).unwrap_err();
    assert!(error.contains("a convolution of f16 needs sm_80 or later"), "{error}");
}

#[test]
fn a_kernel_cannot_take_the_name_of_a_gradient() {
    let text = "name: lib\narchs: [sm_90]\nkernels:\n  k: &k {family: conv, matrix: {dtype: [f16]}}\n  k_dgrad: *k\n";
    let error = plan_text("spec.yaml", text, &Options::default()).map(drop).unwrap_err();
    assert!(error.contains("the `dgrad` function of `k`"), "{error}");
}
