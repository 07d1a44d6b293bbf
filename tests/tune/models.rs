//! Tunes for two public models, and races the results with cuBLASLt and cuDNN.

use std::fs;
use std::path::Path;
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

/// Runs a program that prints our seconds and its peer's for each problem, and gives the ratios.
fn speeds_of_the_peer(report: &Value, program: &mut Command) -> Vec<f64> {
    let speed = |line: &str| {
        let (own, other) = line.split_once(' ').expect(line);
        other.parse::<f64>().unwrap() / own.parse::<f64>().unwrap()
    };
    let speeds: Vec<_> = expect_exit(0, program).stdout.lines().map(speed).collect();
    assert!(speeds.len() == problems(report).len() && speeds.len() >= 20);
    speeds
}

/// `racer` gives such a program for the library in a folder.
fn race(project: &Project, report: &Value, racer: impl Fn(&Path) -> Command) {
    let (usage, untuned) = (project.path("usage.jsonl"), project.path("untuned"));
    let built =
        expect_exit(0, run("build", project).args(["--json", "--no-tuning", "-o"]).arg(&untuned));
    println!("without tuning, the library stores {}", built.json()["stored_bytes"]);
    let tuned = speeds_of_the_peer(report, racer(&project.out).env("KERNSMITH_RECORD", &usage));
    let untuned = speeds_of_the_peer(report, &mut racer(&untuned));
    for ((problem, tuned), untuned) in problems(report).iter().zip(&tuned).zip(&untuned) {
        let of_best = number(&problem["best_seconds"]) / number(&problem["seconds"]);
        println!(
            "{} {} {of_best:.3} of best: {tuned:.2} of the peer, and {untuned:.2} untuned",
            problem["problem"], problem["choice"],
        );
    }
    let [tuned, untuned] =
        [tuned, untuned].map(|all| all.iter().product::<f64>().powf(1.0 / all.len() as f64));
    println!("geometric mean: {tuned:.3} of the peer, and {untuned:.3} untuned");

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
    race(&project, &report, |library| {
        for (from, to) in [("include/gemms.h", "include/gemms.h"), ("lib/libgemms.a", "libgemms.a")]
        {
            fs::copy(library.join(from), folder.path().join(to)).unwrap();
        }
        let mut nvcc = nvcc_for_hopper(folder.path());
        nvcc.arg(root().join("tests/benchmarks/tuned/gemms.cu"));
        expect_exit(0, nvcc.args(["libgemms.a", "-lcublasLt", "-o", "race"]));
        let sizes = texts(&report).flat_map(|text| text.split(|it: char| !it.is_ascii_digit()));
        let mut program = Command::new(folder.path().join("race"));
        program.args(sizes.filter(|it| !it.is_empty()));
        program
    });
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch"]
fn gpu_resnet_50_needs_a_quarter_of_the_candidates() {
    let (project, report) = tune_and_build("resnet50");
    race(&project, &report, |library| {
        let mut python = Command::new("python3");
        python.arg(root().join("tests/benchmarks/tuned_convs.py")).args(texts(&report));
        python.env("PYTHONPATH", library.join("python"));
        python
    });
}
