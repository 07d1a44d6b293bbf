//! Oversized specs are refused at once, and large ones are planned.

use std::path::Path;
use std::time::{Duration, Instant};

use kernsmith_spec::limits;
use test_support::{Project, expect_exit, kernsmith};

use crate::{VALID, plan, plan_command, with_rows};

/// Takes the best of three runs, because other tests share the processors.
#[track_caller]
fn assert_refused_within_a_second(spec: &Path, limit: &str) {
    let in_time = (0..3).any(|_| {
        let start = Instant::now();
        let outcome = expect_exit(2, &mut plan_command(spec));
        outcome.assert_stderr_has(&[limit]);
        assert!(outcome.stderr.len() < 2000, "{}", outcome.stderr);
        start.elapsed() < Duration::from_secs(1)
    });
    assert!(in_time, "the limit of {limit} took over a second");
}

#[test]
fn limits_are_enforced_within_a_second() {
    let aliases: String =
        (1..25).map(|level| format!("  a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let cases = [
        (format!("{VALID}{}", "#".repeat(limits::SPEC_BYTES)), "1 MiB"),
        (format!("{VALID}let:\n  a0: &a0 [x, x]\n{aliases}"), "250000 values"),
        (format!("{VALID}let: {{a: [[{}]]}}", "1,".repeat(limits::NODES)), "250000 values"),
        (format!("{VALID}let: {}", "[".repeat(1_000_000)), "32 levels"),
        ("- ".repeat(200_000), "32 levels"),
        (format!("{VALID}    where: {}", "(".repeat(100_000)), "16384 bytes"),
        (VALID.replace("{op", "{a: 0..1000, b: 0..1000, c: 0..1000, op"), "250000 rows"),
    ];
    for (spec, limit) in cases {
        assert_refused_within_a_second(&Project::new(&spec).spec, limit);
    }
    assert_refused_within_a_second(Path::new("/dev/zero"), "1 MiB");
}

#[test]
fn the_row_limit_is_enforced_within_a_second_whatever_comes_before() {
    let kernel = |name: &str, keys: &str| format!("  {name}: {{family: elementwise, {keys}}}\n");
    let fused = "inputs: [a, b], expr: a * 2 + b, matrix: {dtype: [f16, f32]}";
    let many: String = (0..10_000).map(|index| kernel(&format!("k{index}"), fused)).collect();
    let numbers: String = (0..150_000).map(|number| format!("{number},")).collect();
    let long_sum = vec!["n"; 400].join("+");
    for (before, axes, limit) in [
        (many.as_str(), "n: 0..1000000".to_owned(), "250000 rows"),
        ("", format!("n: [{numbers}], m: [0, 1]"), "250000 rows"),
        ("", format!("n: 0..240000, m: 0..1 + 0 * ({long_sum})"), "8 MiB"),
    ] {
        let last =
            kernel("last", &format!("matrix: {{op: add, dtype: f32, {axes}}}, where: n > 0"));
        let spec = format!("name: large\nkernels:\n{before}{last}");
        assert_refused_within_a_second(&Project::new(&spec).spec, limit);
    }
}

#[test]
fn the_limits_of_row_files_are_enforced_within_a_second() {
    let rows = limits::ROWS as usize + 1;
    for (content, limit) in [
        (" ".repeat(limits::ROW_FILE_BYTES + 1), "32 MiB"),
        (format!("a\n{}", "1\n".repeat(rows)), "250000 rows"),
        (format!("[{}{{}}]", "{},".repeat(rows)), "250000 rows"),
        ("a,b,c,d,e,f,g,h\n".repeat(200_000), "1500000 values"),
        (format!("[{}", "1,".repeat(limits::ROW_VALUES + 1)), "1500000 values"),
        ("[".repeat(1_000_000), "32 levels"),
        ((0..100_000).map(|index| format!("c{index},")).collect(), "64 columns"),
    ] {
        assert_refused_within_a_second(&with_rows(&content).spec, limit);
    }
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let keys: String = (0..5000).map(|index| format!("key{index}: 1\n")).collect();
    let outcome = plan(2, &format!("{VALID}{keys}"));
    assert_eq!(outcome.stderr.matches("error: ").count(), 50);
    outcome.assert_stderr_has(&["spec.yaml:7:1", "more, not shown"]);
}

/// The last line of the listing for `count` kernels, each with these keys and its own define.
fn plan_many(count: usize, keys: &str) -> String {
    let mut spec =
        format!("name: many\nlet:\n  base: &base {{family: elementwise, {keys}}}\nkernels:\n");
    spec.extend((0..count).map(|index| format!("  k{index}: {{<<: *base, defines: N={index}}}\n")));
    let project = Project::new(&spec);
    let listing = expect_exit(0, kernsmith().arg("plan").arg(&project.spec)).stdout;
    listing.lines().last().unwrap().replace(',', "")
}

#[test]
fn a_hundred_thousand_instances_are_planned() {
    let ops = "[add, mul, div, floor_div, trunc_div, remainder, pow, min, max, eq]";
    let summary = plan_many(2500, &format!("matrix: {{op: {ops}, dtype: [f16, bf16, f32, f64]}}"));
    assert!(summary.starts_with("many: 100000 instances"), "{summary}");
}

#[test]
fn eight_thousand_kernels_are_planned() {
    let summary = plan_many(8000, "matrix: {op: add, dtype: f32}");
    assert!(summary.starts_with("many: 8000 instances"), "{summary}");
}
