//! What the planner builds, shares and refuses in the gemm family.

use kernsmith::pipeline::plan_text;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;

const ONE_TILE: &str = "tile: [{m: 128, n: 128}]";

fn plan(archs: &str, keys: &str) -> Result<Plan, String> {
    let text = format!("name: lib\narchs: [{archs}]\nkernels:\n  k: {{family: gemm, {keys}}}\n");
    plan_text("spec.yaml", &text, &Options::default()).map(|planned| planned.plan)
}

/// Each GEMM instance, as `ARCHS NAME`.
fn instances(archs: &str, keys: &str) -> Vec<String> {
    let plan = plan(archs, keys).unwrap();
    let (packers, gemms): (Vec<_>, Vec<_>) =
        plan.instances.iter().partition(|it| it.cpp.contains("gemm_pack"));
    assert_eq!(packers.len(), 1);
    let describe = |instance: &&kernsmith_plan::Instance| {
        let archs: Vec<String> = instance.archs.iter().map(ToString::to_string).collect();
        format!(
            "{} {}",
            archs.join("+"),
            instance.cpp.rsplit("::").next().unwrap().trim_end_matches('>')
        )
    };
    gemms.iter().map(describe).collect()
}

#[test]
fn layouts_nibbles_and_both_popcounts_share_instances() {
    let every_layout = "a: [row, col], b: [row, col]";
    for (archs, matrix, count) in [
        ("90", format!("dtype: [i8], {every_layout}"), 1),
        ("90", format!("dtype: [f16], {every_layout}"), 4),
        ("90", "dtype: [f16]".into(), 1),
        ("80", format!("dtype: [f16], {every_layout}"), 1),
        ("90", "dtype: [i8, i4]".into(), 1),
        ("80", "dtype: [i8, i4]".into(), 2),
        ("90", "dtype: [b1], op: [and, xor]".into(), 1),
        ("90", "dtype: [i8, u8], dtype_b: [i8, u8]".into(), 4),
    ] {
        let found = instances(archs, &format!("matrix: {{{matrix}, {ONE_TILE}}}"));
        assert_eq!(found.len(), count, "{archs} {matrix}");
    }
}

#[test]
fn only_e4m3_has_a_fast_form_and_it_is_not_the_default() {
    let e4m3 = |op| instances("90", &format!("matrix: {{dtype: [e4m3], {op} {ONE_TILE}}}"));
    assert_eq!(e4m3(""), ["sm_90a e4m3_to_bf16_m128_n128_s6_c2"]);
    assert_eq!(e4m3("op: [fast_accum],"), ["sm_90a fast_e4m3_to_bf16_m128_n128_s6_c2"]);
    let error = plan("90", "matrix: {dtype: [f16], op: [fast_accum]}").unwrap_err();
    assert!(error.contains("fast_accum"), "{error}");
}

#[test]
fn only_hoppers_machine_code_gets_wgmma() {
    assert_eq!(
        instances("80, 9.0+PTX, 120", &format!("matrix: {{dtype: [i4], {ONE_TILE}}}")),
        [
            "compute_90+sm_120 i8_to_i32_m128_n128_s3",
            "sm_80 i4_to_i32_m128_n128_s3",
            "sm_90a i8_to_i32_m128_n128_s6_c2"
        ]
    );
    assert_eq!(
        instances("80, 90", "matrix: {dtype: [f64]}"),
        ["sm_80+sm_90 f64_m32_n32_s4", "sm_80+sm_90 f64_m64_n128_s4"]
    );
}

#[test]
fn problems_choose_the_tiles_unless_the_row_does() {
    let problems = "problems: [{m: 16, n: 4096, k: 4096}, {m: 1024, n: 1024, k: 1024}, {m: 8192, n: 8192, k: 8192}]";
    assert_eq!(
        instances("90", &format!("matrix: {{dtype: [f16], a: [row], b: [col]}}, {problems}")),
        ["sm_90a f16_m64_n32_s12_c1", "sm_90a f16_m64_n128_s8_c2", "sm_90a f16_m128_n192_s4_c2"]
    );
    let matrix =
        "dtype: [f16], a: [row], b: [row], tile: [{m: 256, n: 128}], stages: [3], cluster: [2]";
    assert_eq!(
        instances("90", &format!("matrix: {{{matrix}}}, {problems}")),
        ["sm_90a f16_brow_m256_n128_s3_c2"]
    );
}

#[test]
fn a_problem_gets_no_tile_that_would_copy_an_aligned_operand() {
    let thin = |n| {
        instances("90", &format!("matrix: {{dtype: [f16]}}, problems: [{{m: 1, n: {n}, k: 1536}}]"))
    };
    assert_eq!(thin(384), ["sm_90a f16_aany_bany_m64_n64_s12_c1"]);
    assert!(thin(385).contains(&"sm_90a f16_gather".into()));
}

#[test]
fn a_row_can_name_the_gathering_tile() {
    assert_eq!(
        instances("90", "matrix: {dtype: [i8], tile: [gather, {m: 64, n: 64}]}"),
        ["sm_90a i8_to_i32_gather", "sm_90a i8_to_i32_m64_n64_s12_c1"]
    );
}

#[test]
fn without_problems_a_row_gets_tiles_for_every_size() {
    let f16 =
        |more| instances("90", &format!("matrix: {{dtype: [f16], a: [row], b: [col], {more}}}"));
    assert_eq!(
        f16(""),
        [
            "sm_90a f16_gather",
            "sm_90a f16_m64_n64_s12_c1",
            "sm_90a f16_m64_n128_s8_c2",
            "sm_90a f16_m128_n256_s4_c2"
        ]
    );
    assert_eq!(
        f16("stages: [6]"),
        ["sm_90a f16_m64_n64_s6_c1", "sm_90a f16_m64_n128_s6_c2", "sm_90a f16_m128_n128_s6_c2"]
    );
    assert_eq!(f16("stages: [7]"), ["sm_90a f16_m64_n64_s7_c1", "sm_90a f16_m64_n128_s7_c2"]);
}

#[test]
fn an_expression_is_the_default_activation_and_equal_ones_share_code() {
    let own = |matrix: &str| format!("inputs: [x], expr: x * x, matrix: {{{matrix}, {ONE_TILE}}}");
    let plain = instances("90", &format!("matrix: {{dtype: [f16], {ONE_TILE}}}"));
    let squared = instances("90", &own("dtype: [f16]"));
    assert!(squared.len() == 1 && squared != plain, "{squared:?}");

    let listed = instances("90", &own("dtype: [f16], activation: [expr, none, gelu_tanh]"));
    assert!(listed.len() == 3 && listed.contains(&plain[0]) && listed.contains(&squared[0]));

    let second = |expr| {
        let other = format!("inputs: [y], expr: {expr}, matrix: {{dtype: [f16], {ONE_TILE}}}");
        instances("90", &format!("{}}}\n  other: {{family: gemm, {other}", own("dtype: [f16]")))
    };
    assert_eq!((second("y * y").len(), second("y + y").len()), (1, 2));
}

#[test]
fn an_activation_that_cannot_work_is_refused() {
    for (keys, words) in [
        ("inputs: [x, y], expr: x * y, matrix: {dtype: [f16]}", "has 1 input, not 2"),
        ("inputs: [x], matrix: {dtype: [f16]}", "there is no `expr`"),
        ("expr: x * 2, matrix: {dtype: [f16]}", "there are no `inputs`"),
        ("matrix: {dtype: [f16], activation: [expr]}", "the kernel has no `expr`"),
        ("inputs: [x], expr: x > 0, matrix: {dtype: [f16, bf16]}", "must give a number"),
        ("inputs: [x], expr: x * 2, matrix: {dtype: [f16], activation: [relu]}", "never used"),
        ("activation: relu, matrix: {dtype: [f16]}", "axes go in the matrix"),
        ("inputs: [x], expr: x * 2, matrix: {dtype: [i8]}", "to i32 takes no `expr`"),
    ] {
        let errors = plan("90", keys).expect_err(keys);
        assert!(errors.contains("spec.yaml:4:") && errors.contains(words), "{errors}");
        assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
    }
}

#[test]
fn what_cannot_work_is_refused_with_what_would() {
    for (archs, matrix, words) in [
        ("90", "dtype: [i32]", "use one of: f16, bf16"),
        ("90", "dtype: [tf32]", "`dtype: [f32], op: [tf32]`"),
        ("90", "dtype: [f16], dtype_b: [i8]", "a GEMM of f16 takes `dtype_b` f16, not i8"),
        ("90", "dtype: [i8], dtype_b: [i4]", "takes `dtype_b` i8 or u8, not i4"),
        ("90", "dtype: [f16], out: [i32]", "takes `out` f16 or f32, not i32"),
        ("90", "dtype: [i8], op: [xor]", "takes `op` mul, not xor"),
        ("90", "dtype: [b1], op: [mul]", "takes `op` and or xor, not mul"),
        ("90", "dtype: [i8], activation: [gelu]", "takes `activation` none or relu, not gelu"),
        ("90", "dtype: [f16], a: [T]", "use one of: row, col, any"),
        ("75", "dtype: [f16]", "needs sm_80 or later, not sm_75"),
        ("80", "dtype: [e4m3]", "where: dtype != e4m3 || arch >= 89"),
        ("100", "dtype: [b1]", "needs sm_80 to sm_90, not sm_100"),
        ("90", "dtype: [f16], tile: [{m: 256, n: 256}]", "use one of: 64×32,"),
        ("90", "dtype: [f16], b: [row], tile: [{m: 64, n: 32}]", "use one of: 64×64,"),
        ("90", "dtype: [f16], tile: [{m: 128, n: 128, k: 64}]", "always 128 bytes of K"),
        ("90", "dtype: [f16], tile: [{m: 128, n: 128}], stages: [7]", "`stages` 2 to 6, not 7"),
        ("90", "dtype: [f16], stages: [30]", "takes `stages` 2 to 13, not 30"),
        (
            "86",
            "dtype: [f16], tile: [{m: 128, n: 128}], stages: [4]",
            "on sm_86, this row's 128×128 tile takes `stages` 2 to 3",
        ),
        ("80", "dtype: [f16], cluster: [2]", "takes `cluster` 1, not 2"),
        ("90", "dtype: [f16]}, problems: {m: 1, n: 2", "has no `k`"),
    ] {
        let errors = plan(archs, &format!("matrix: {{{matrix}}}")).expect_err(matrix);
        assert!(errors.contains("spec.yaml:4:") && errors.contains(words), "{errors}");
        assert_eq!(errors.matches("error: ").count(), 1, "{errors}");
    }
}

#[test]
fn a_kernel_cannot_take_the_name_of_anothers_packing_function() {
    let errors =
        plan("90", "matrix: {dtype: [f16]}}\n  k_pack: {family: gemm, matrix: {dtype: [f16]}");
    assert!(errors.unwrap_err().contains("the `pack` function of `k`"));
}
