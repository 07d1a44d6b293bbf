//! Tunes for two public models, and races the results with cuBLASLt and cuDNN.

use std::fs;
use std::process::Command;

use serde_json::Value;
use test_support::tensor_cores::nvcc_for_hopper;
use test_support::{Project, expect_exit, root, target_tmp};

use crate::{project, run};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn problems(report: &Value) -> &[Value] {
    report["requests"][0]["problems"].as_array().unwrap()
}

fn texts(report: &Value) -> impl Iterator<Item = &str> {
    problems(report).iter().map(|it| it["problem"].as_str().unwrap())
}

/// Leaves the tuned library in `project.out`, and the tuning file and the page in target/tmp.
fn tune_and_build(name: &str) -> (Project, Value) {
    let project = project(&format!("tests/benchmarks/tuned/{name}.yaml"), "");
    let report = expect_exit(0, run("tune", &project).arg("--json")).json();
    for (from, kind) in [
        ("spec.tuning.yaml", "tuning.yaml"),
        ("spec.tune/report.html", "html"),
        ("spec.tune/times.jsonl", "jsonl"),
    ] {
        fs::copy(project.path(from), target_tmp().join(format!("{name}.{kind}"))).unwrap();
    }
    let built = expect_exit(0, run("build", &project).arg("--json").arg("-o").arg(&project.out));
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);
    println!(
        "{}: {} of {} candidates in {} bytes; the library stores {}",
        report["device"],
        report["chosen"],
        report["candidate_kernels"],
        report["candidate_bytes"],
        built.json()["stored_bytes"]
    );
    (project, report)
}

/// `peer` prints our seconds and its own for each problem.
fn race(project: &Project, report: &Value, peer: &mut Command) {
    let usage = project.path("usage.jsonl");
    let lines = expect_exit(0, peer.env("KERNSMITH_RECORD", &usage)).stdout;
    let mut product = 1.0;
    for (line, problem) in lines.lines().zip(problems(report)) {
        let [own, other] =
            line.split(' ').map(|it| it.parse::<f64>().unwrap() * 1e6).collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let of_best = number(&problem["best_seconds"]) / number(&problem["seconds"]);
        println!(
            "{} {} {of_best:.3} of best: {own:.1} µs, peer {other:.1}, {:.2}",
            problem["problem"],
            problem["choice"],
            other / own
        );
        product *= other / own;
    }
    assert!(lines.lines().count() == problems(report).len() && problems(report).len() >= 20);
    println!(
        "geometric mean: {:.3} of the peer",
        product.powf(1.0 / problems(report).len() as f64)
    );

    // The recording shows that each problem took the kernel that was chosen for it.
    let recorded = fs::read_to_string(usage).unwrap();
    let mut recorded: Vec<Value> =
        recorded.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    recorded.dedup_by(|one, other| one["problem"] == other["problem"]);
    let choices = |all: &[Value]| {
        all[..problems(report).len()].iter().map(|it| it["choice"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(choices(&recorded), choices(problems(report)));

    let journal = fs::read_to_string(project.path("spec.tune/times.jsonl")).unwrap();
    let untimed = journal.split_inclusive('\n').filter(|line| !line.starts_with("{\"timed\""));
    project.write("spec.tune/times.jsonl", &untimed.collect::<String>());
    let again = expect_exit(0, run("tune", project).arg("--json")).json();
    let speeds = problems(report).iter().zip(problems(&again)).map(|(first, second)| {
        number(&second["best_seconds"])
            / number(&second["candidate_seconds"][first["choice"].as_str().unwrap()])
    });
    println!(
        "timed again, the same choices are at worst {:.3} of the best",
        speeds.fold(1.0, f64::min)
    );

    assert_eq!(report["skipped"].as_array().unwrap().len(), 0, "{}", report["skipped"]);
    assert!(number(&report["chosen"]["worst_speed"]) >= 1.0 / 1.03);
    assert!(4.0 * number(&report["chosen"]["bytes"]) <= number(&report["candidate_bytes"]));
}

#[test]
#[ignore = "needs a Hopper GPU and cuBLASLt"]
fn gpu_llama_needs_a_quarter_of_the_candidates() {
    let (project, report) = tune_and_build("llama");
    // nvcc hands paths to a shell, so it gets a plain folder.
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("include")).unwrap();
    for (from, to) in [("include/gemms.h", "include/gemms.h"), ("lib/libgemms.a", "libgemms.a")] {
        fs::copy(project.out.join(from), folder.path().join(to)).unwrap();
    }
    let mut nvcc = nvcc_for_hopper(folder.path());
    nvcc.arg(root().join("tests/benchmarks/tuned/gemms.cu"));
    expect_exit(0, nvcc.args(["libgemms.a", "-lcublasLt", "-o", "race"]));
    let sizes = texts(&report).flat_map(|text| text.split(|it: char| !it.is_ascii_digit()));
    race(
        &project,
        &report,
        Command::new(folder.path().join("race")).args(sizes.filter(|it| !it.is_empty())),
    );
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch"]
fn gpu_resnet_50_needs_a_quarter_of_the_candidates() {
    let (project, report) = tune_and_build("resnet50");
    let mut python = Command::new("python3");
    python.arg(root().join("tests/benchmarks/tuned_convs.py")).args(texts(&report));
    race(&project, &report, python.env("PYTHONPATH", project.out.join("python")));
}
