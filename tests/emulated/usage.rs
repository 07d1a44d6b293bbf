//! Recording a program, trimming to it, and following a tuning file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith::pipeline;
use kernsmith_plan::Plan;
use kernsmith_spec::Options;
use serde_json::Value;
use test_support::{Outcome, expect_exit, host, root, toolchain};

/// Gives the program, which `source` and the plan's library make.
fn link(plan: &Plan, source: &Path, folder: &Path) -> PathBuf {
    let library = host::build(plan, folder, &toolchain().include);
    let mut compiler = Command::new("g++");
    compiler.arg(source).arg(library).arg("-I").arg(folder.join("include"));
    expect_exit(0, compiler.args(["-pthread", "-o"]).arg(folder.join("program")));
    folder.join("program")
}

fn plan(folder: &Path, spec: &str, usage: &[&str]) -> Plan {
    fs::write(folder.join("spec.yaml"), spec).unwrap();
    let options =
        Options { usage: usage.iter().map(|it| folder.join(it)).collect(), ..Options::default() };
    pipeline::plan_file(&folder.join("spec.yaml"), &options, false).unwrap().plan
}

fn run(program: &Path, folder: &Path, record: &str, words: &[&str]) -> Outcome {
    expect_exit(
        0,
        Command::new(program).current_dir(folder).args(words).env("KERNSMITH_RECORD", record),
    )
}

fn counts(path: &Path) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        let name = format!("{} {}", line["request"].as_str().unwrap(), line["problem"]["shape"]);
        *counts.entry(name).or_default() += line["count"].as_u64().unwrap();
    }
    counts
}

#[test]
fn a_program_that_uses_three_of_a_hundred_instances_keeps_those() {
    let spec = fs::read_to_string(root().join("tests/tune/mixed.yaml")).unwrap();
    let binary = &spec[spec.find("kernels:").unwrap()..spec.find("  cumulative:").unwrap()];
    let (spec, folder) =
        (format!("name: recorded\narchs: [sm_90]\n{binary}"), tempfile::tempdir().unwrap());
    let (folder, source) = (folder.path(), root().join("tests/emulated/recorded.cpp"));
    let whole = plan(folder, &spec, &[]);
    assert!(whole.instances.len() > 100, "{}", whole.instances.len());
    let program = link(&whole, &source, &folder.join("whole"));
    let results = run(&program, folder, "usage.jsonl", &[]).stdout;
    assert_eq!(results, "95\n".repeat(3));
    let mut expected: BTreeMap<_, _> =
        (1..=4).map(|it| (format!("binary/op=mul/dtype=f32 [{it}]"), 1000)).collect();
    expected.extend(
        [("mul/dtype=f32 [9]", 3), ("add/dtype=i32 [7]", 4003), ("max/dtype=f64 null", 4003)]
            .map(|(name, count)| (format!("binary/op={name}"), count)),
    );
    assert_eq!(counts(&folder.join("usage.jsonl")), expected);

    // As an editor may leave it.
    let edited = fs::read_to_string(folder.join("usage.jsonl")).unwrap();
    fs::write(folder.join("edited.jsonl"), edited.trim_end()).unwrap();
    run(&program, folder, "edited.jsonl", &[]);
    expected.values_mut().for_each(|count| *count *= 2);
    assert_eq!(counts(&folder.join("edited.jsonl")), expected);

    // One that is killed loses under half of a count. One that cannot write says so once, and goes on.
    run(&program, folder, "killed.jsonl", &["fourth"]);
    assert_eq!(counts(&folder.join("killed.jsonl"))["binary/op=sub/dtype=i16 [5]"], 64);
    for path in ["absent/usage.jsonl", "/dev/full"] {
        let Outcome { stdout, stderr } = run(&program, folder, path, &[]);
        assert!(
            stdout == results && stderr.lines().count() == 1 && stderr.contains(path),
            "{stderr}"
        );
    }

    let trimmed = plan(folder, &spec, &["usage.jsonl"]);
    assert_eq!(trimmed.instances.len(), 3);
    assert_eq!(plan(folder, &spec, &["usage.jsonl", "killed.jsonl"]).instances.len(), 4);
    let program = link(&trimmed, &source, &folder.join("trimmed"));
    assert_eq!(run(&program, folder, "", &[]).stdout, results);
    let refusal = run(&program, folder, "", &["fourth"]).stdout;
    assert!(
        refusal.starts_with("1: recorded_binary with op=sub dtype=i16 was not built")
            && refusal.contains("without --usage"),
        "{refusal}"
    );
}

const LAUNCHER: &str = "name: tuned
archs: [sm_80, sm_90]
kernels:
  tell:
    include: tell.h
    host: tell<{block}>
    matrix: {block: [1, 2, 3, 4], is_soft: [false, true]}
    args: {out: 'mut i32[1]', rows: i64, cols: i32, cap: f32}
    select: {is_soft: cap > 0.0}
    prefer: [{when: cols > 9, block: 4}, {block: 3}]
    interchangeable: true
";

#[test]
fn a_size_takes_the_choice_of_the_nearest_problem_on_its_own_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write(
        "tell.h",
        "template <int kBlock> void tell(int* out, long, int, float, CUstream_st*) { *out = kBlock; }",
    );
    write(
        "spec.tuning.yaml",
        "{version: 1, sm_90: {tell/is_soft=false: {device: a, tried: [block=1, block=2, block=3, block=4], chosen: {
           block=1: [{rows: 1, cols: 100}, {rows: 10000, cols: 10000}], block=2: [{rows: 1, cols: 10000}]}}}}",
    );
    write(
        "main.cpp",
        r#"#include <cstdio>
           #include "tuned.h"
           extern "C" void emulated_set_device(int, int);
           void show(long rows, int cols, float cap = 0) {
             int out = 0;
             tuned_tell(&out, rows, cols, cap, nullptr, 0, nullptr);
             std::printf("%d", out);
           }
           int main() {
             emulated_set_device(0, 90);
             show(1, 100), show(1, 10000), show(10000, 10000), show(1, 900), show(1, 1200), show(-5, 1 << 30);
             show(1, 100, 0.25), show(1, 1, 1e-30);
             emulated_set_device(1, 80);
             show(1, 100), show(1, 1);
           }"#,
    );
    let spec = LAUNCHER.replace("kernels:", "include_dirs: [.]\nkernels:");
    let program = link(
        &plan(folder.path(), &spec, &[]),
        &folder.path().join("main.cpp"),
        &folder.path().join("out"),
    );
    assert_eq!(run(&program, folder.path(), "usage.jsonl", &[]).stdout, "1211224343");

    let recorded = fs::read_to_string(folder.path().join("usage.jsonl")).unwrap();
    assert_eq!((recorded.lines().count(), recorded.matches("\"tuned\":true").count()), (10, 6));

    // `select` reads the float, so it is a part of the problem.
    let problems = &plan(folder.path(), &spec, &["usage.jsonl"]).entries[0].problems;
    let texts: Vec<String> = problems.iter().map(|it| it.written.to_string()).collect();
    assert_eq!(
        [&texts[0], &texts[6]],
        ["{rows: 1, cols: 100, cap: 0.0}", "{rows: 1, cols: 100, cap: 0.25}"]
    );
}
