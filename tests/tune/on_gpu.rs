//! Recording, trimming and tuning, end to end.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use test_support::{Project, expect_exit, root};

use crate::{project, run};

fn build(project: &Project, flags: &[&str]) -> Value {
    let mut build = run("build", project);
    build.current_dir(project.path("")).args(["--arch=native", "--json", "-o=out"]).args(flags);
    expect_exit(0, &mut build).json()
}

fn workload(project: &Project, which: &str, record: &str) -> String {
    let mut python = Command::new("python3");
    python.arg(root().join("tests/tune/workload.py")).arg(which).current_dir(project.path(""));
    expect_exit(0, python.env("PYTHONPATH", "out/python").env("KERNSMITH_RECORD", record)).stdout
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_a_recorded_program_keeps_its_instances_and_its_results() {
    let project = project("tests/tune/mixed.yaml", "");
    let whole = build(&project, &[]);
    let (three, wide) =
        (workload(&project, "three", "3.jsonl"), workload(&project, "wide", "8.jsonl"));
    assert!(whole["instances"].as_u64() > Some(100) && !wide.contains(' '), "{whole}\n{wide}");

    let trimmed = build(&project, &["--usage=3.jsonl"]);
    println!(
        "{} instances in {} bytes, then {} in {}",
        whole["instances"], whole["stored_bytes"], trimmed["instances"], trimmed["stored_bytes"]
    );
    assert_eq!(trimmed["instances"], 3);
    let refused = workload(&project, "wide", "");
    let refused = refused.strip_prefix(&three).unwrap();
    assert_eq!(refused.matches("Build it without --usage").count(), 5, "{refused}");

    // Every family's recorded problems can be checked and tuned, and the results stay.
    for command in ["verify", "tune"] {
        let mut command = run(command, &project);
        expect_exit(0, command.arg("--arch=native").arg("--usage").arg(project.path("8.jsonl")));
    }
    build(&project, &["--usage=8.jsonl", "--no-tuning"]);
    assert_eq!(workload(&project, "wide", ""), wide);
    let tuning = kernsmith::pipeline::SpecFile::Yaml(project.spec.clone()).tuning(false).unwrap();
    let chosen = tuning.0.values().flat_map(|all| all.values()).flat_map(|it| it.chosen.values());
    let tuning: String = chosen.flatten().map(ToString::to_string).collect();
    for problem in [
        "{batch: 3, m: 40, n: 72, k: 512}",
        "padding_after: [0, 1], groups: 64}",
        "{rows: 500, cols: 96}",
    ] {
        assert!(tuning.contains(problem), "{tuning}");
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_tuning_replaces_a_templates_rules() {
    let sizes = [(65536, 64), (16384, 512), (8, 4096), (4096, 4096), (8, 65536), (1024, 65536)];
    let problems = sizes.map(|(rows, cols)| format!("{{rows: {rows}, cols: {cols}, eps: 1e-5}}"));
    let more = format!("    interchangeable: true\n    problems: [{}]\n", problems.join(", "));
    let project = project("tests/specs/norms.yaml", &more);
    println!("{}", expect_exit(0, &mut run("tune", &project)).stdout);
    let report = expect_exit(0, run("tune", &project).arg("--json")).json();
    assert!(report["chosen"]["worst_speed"].as_f64() >= Some(1.0 / 1.03), "{report}");
    assert_eq!(report["skipped"].as_array().unwrap().len(), 0);

    for request in report["requests"].as_array().unwrap() {
        let gains = request["problems"].as_array().unwrap().iter().zip(sizes).map(
            |(problem, (_, cols))| {
                let by_rules = if cols <= 128 {
                    128
                } else if cols > 2048 {
                    1024
                } else {
                    256
                };
                let times = &problem["candidate_seconds"];
                let before = times.get(format!("block={by_rules}")).unwrap_or(&times["block=256"]);
                before.as_f64().unwrap() / problem["seconds"].as_f64().unwrap()
            },
        );
        println!("{}, of the rules' speed: {:.2?}", request["request"], gains.collect::<Vec<_>>());
    }
    assert_eq!(build(&project, &[])["instances"], report["chosen"]["kernels"]);
    let entry = fs::read_to_string(project.path("out/src/ks_entry_rms_norm.cu")).unwrap();
    assert!(entry.contains("find_tuned") && !entry.contains("2048"), "{entry}");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_faulty_candidates_are_skipped_and_a_killed_run_resumes() {
    let project = project("tests/tune/faulty.yaml", "");
    let tune = || {
        let mut tune = run("tune", &project);
        tune.args(["--timeout=3", "--json"]);
        tune
    };
    let mut first = tune().stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(first.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("[2/3] timed")));
    first.kill().unwrap();
    first.wait().unwrap();

    let second = expect_exit(0, &mut tune());
    assert!(
        !second.stderr.contains("{n: 1000}") && !second.stderr.contains("skipped"),
        "{}",
        second.stderr
    );
    let report = second.json();
    let skipped = report["skipped"].as_array().unwrap();
    for (kind, reason) in [
        ("broken", "this one does not compile"),
        ("crashing", "it crashed"),
        ("hanging", "no answer in 3 s"),
        ("wrong", "`out[999]` is 9.0, not"),
        ("overrunning", "it writes past the end of `out`"),
    ] {
        let own = skipped.iter().find(|it| it["candidate"] == format!("twice/kind={kind}"));
        assert!(own.is_some_and(|it| it["reason"].as_str().unwrap().contains(reason)), "{report}");
    }
    let problems = report["requests"][0]["problems"].as_array().unwrap();
    assert!(
        skipped.len() == 5
            && problems.len() == 3
            && problems.iter().all(|it| it["choice"] == "kind=quick"),
        "{report}"
    );
    assert_eq!(build(&project, &[])["instances"], 1);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_a_candidate_that_fails_outside_its_when_is_skipped_only_there() {
    let project = project("tests/tune/guarded.yaml", "");
    let report = expect_exit(0, run("tune", &project).arg("--json")).json();
    let skipped = report["skipped"].as_array().unwrap();
    let expected = [
        ("twice/block=32 on {rows: 64, cols: 1000}", "it crashed"),
        ("twice/block=32 on {rows: 65536, cols: 96}", "it crashed"),
        ("twice/block=128 on {rows: 64, cols: 1000}", "it is wrong"),
        ("twice on {rows: 8, cols: 2000}", "no candidate can be checked"),
    ];
    for (name, reason) in expected {
        let own = skipped.iter().find(|it| it["candidate"] == name);
        assert!(own.is_some_and(|it| it["reason"].as_str().unwrap().contains(reason)), "{report}");
    }
    let problems = report["requests"][0]["problems"].as_array().unwrap();
    let choices: Vec<&Value> = problems.iter().map(|it| &it["choice"]).collect();
    assert!(skipped.len() == 4 && choices == ["block=1024", "block=128"], "{report}");
    assert_eq!(build(&project, &[])["instances"], 2);
}
