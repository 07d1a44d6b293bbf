//! `kernsmith tune` without a GPU: it builds the candidates, and chooses from times that it is given.

use std::fs;
use std::process::Command;

use kernsmith_gpu::tune::journal::{Finding, Journal, SkipReason};
use serde_json::Value;
use test_support::{Project, expect_exit, snapshot};

use crate::{project, run};

fn tune(project: &Project, flags: &[&str]) -> Command {
    let mut tune = run("tune", project);
    tune.args(flags).env("CUDA_VISIBLE_DEVICES", "");
    tune
}

/// As the GPU's machine would leave them.
fn give_times(project: &Project) {
    let folder = project.path("spec.tune");
    let index: Value =
        serde_json::from_slice(&fs::read(folder.join("candidates.json")).unwrap()).unwrap();
    let mut journal =
        Journal::open(&folder, index["library"].as_str().unwrap(), Some("A <GPU>"), 60).unwrap();
    for (n, quick, slow) in [(1000, 1.0, 2.0), (100000, 1.02, 1.0), (10000001, 1.2, 1.0)] {
        let seconds = [("kind=quick", quick), ("kind=slow", slow), ("kind=wrong", 0.1)]
            .map(|(choice, it)| (choice.to_owned(), it));
        journal
            .add(Finding::Timed {
                request: "twice".into(),
                problem: format!("{{n: {n}}}"),
                seconds: seconds.into(),
            })
            .unwrap();
    }
    journal
        .add(Finding::Skipped {
            candidate: "twice/kind=wrong".into(),
            fault: SkipReason::Wrong("<b>".into()),
        })
        .unwrap();
}

#[test]
fn candidates_are_built_here_and_chosen_from_anothers_times() {
    let project = project("tests/tune/faulty.yaml", "");
    expect_exit(1, &mut tune(&project, &[]))
        .assert_stderr_has(&["needs an NVIDIA GPU", "--compile-only"]);
    assert!(!project.path("spec.tune").exists());
    let built = expect_exit(0, &mut tune(&project, &["--compile-only", "--json"])).json();
    assert_eq!(built["candidate_kernels"], 6);
    assert!(
        built["failed"]["twice/kind=broken"]
            .as_str()
            .unwrap()
            .contains("this one does not compile")
    );

    expect_exit(1, &mut tune(&project, &["--no-compile"]))
        .assert_stderr_has(&["3 problems yet to be timed"]);
    expect_exit(2, &mut tune(&project, &["--no-compile", "-o=absent"]))
        .assert_stderr_has(&["cannot read the candidates"]);

    give_times(&project);
    let elsewhere = "sm_80:\n  \"twice\":\n    device: \"Another\"\n    tried: [kind=slow]\n    chosen:\n      kind=slow:\n        - {n: 1}\n";
    project.write("spec.tuning.yaml", &format!("version: 1\n{elsewhere}"));
    let choose = |flags: &[&str]| {
        let mut tune = tune(&project, &["--no-compile", "--nvcc=/no/nvcc", "--json"]);
        let report = expect_exit(0, tune.args(flags)).json();
        let plan = expect_exit(0, run("plan", &project).arg("--json"));
        assert_eq!(
            (&*plan.stderr, plan.json()["instances"].as_array().unwrap().len() as u64),
            ("", report["chosen"]["kernels"].as_u64().unwrap())
        );
        let problems = report["requests"][0]["problems"].as_array().unwrap();
        (
            problems
                .iter()
                .map(|it| it["choice"].as_str().unwrap()[5..].to_owned())
                .collect::<Vec<_>>(),
            report,
        )
    };
    assert_eq!(choose(&[]).0, ["quick", "slow", "slow"]);
    let (choices, report) = choose(&["--tolerance=25%"]);
    assert_eq!(choices, ["quick"; 3]);
    assert_eq!(choose(&["--budget", &report["chosen"]["bytes"].to_string()]).0, ["quick"; 3]);
    expect_exit(1, &mut tune(&project, &["--no-compile", "--budget=9"]))
        .assert_stderr_has(&["the least that runs every problem"]);

    let tuning = kernsmith::pipeline::SpecFile::Yaml(project.spec.clone()).tuning(false).unwrap();
    let kept = &tuning.0[&80]["twice"];
    assert_eq!((&*kept.device, &kept.tried[..]), ("Another", &["kind=slow".to_owned()][..]));
    assert_eq!(kept.chosen["kind=slow"][0].to_string(), "{n: 1}");
    let page = fs::read_to_string(project.path("spec.tune/report.html")).unwrap();
    assert!(
        page.contains("<circle class=\"chosen\"")
            && !page.contains("<b>")
            && !page.contains("<GPU>"),
        "{page}"
    );

    // A new problem needs the GPU, and new code needs the compiler.
    let spec = fs::read_to_string(&project.spec).unwrap();
    project.write("spec.yaml", &spec.replace("{n: 1000},", "{n: 1000}, {n: 7},"));
    expect_exit(1, &mut tune(&project, &["--no-compile"]))
        .assert_stderr_has(&["1 problem yet to be timed"]);
    project.write("spec.yaml", &spec.replace("256", "512"));
    expect_exit(2, &mut tune(&project, &["--no-compile"]))
        .assert_stderr_has(&["for sm_90, are not this spec's"]);
}

#[test]
fn what_cannot_be_tuned_is_refused_before_anything_is_built() {
    let project = project("tests/specs/norms.yaml", "");
    let refusal = |flags: &[&str], words: &[&str]| {
        expect_exit(2, &mut tune(&project, flags)).assert_stderr_has(words)
    };
    refusal(&[], &["nothing to tune", "it has no `problems`"]);
    project.write(
        "empty.jsonl",
        r#"{"version":1,"library":"norms","request":"rms_norm/dtype=f16","count":1}"#,
    );
    refusal(&["--usage", project.path("empty.jsonl").to_str().unwrap()], &["recorded with sizes"]);
    let spec = fs::read_to_string(&project.spec).unwrap() + "    problems: {rows: 1, cols: 8}\n";
    project.write("spec.yaml", &spec.replace("cols <= 128", "cols % 8 == 0"));
    refusal(&[], &["set that axis in `select`"]);
    project.write("spec.yaml", &spec);
    refusal(&["--compile-only", "--arch=80,90"], &["sm_80 and sm_90", "--arch"]);
    refusal(&["--tolerance=0.03"], &["write the sign"]);
    refusal(&["--tolerance=3%", "--budget=1MB"], &["cannot be used with"]);
    project.write("spec.tuning.yaml", "version: 1\nsm_90: [");
    refusal(&["--compile-only"], &["spec.tuning.yaml:2:"]);
    assert!(!project.path("spec.tune").exists());
}

#[test]
fn no_file_of_the_users_is_overwritten() {
    let project = project("tests/tune/faulty.yaml", "");
    for (name, text) in [
        ("candidates.json", r#"{"version": 1, "device": 80, "library": "mine"}"#),
        ("times.jsonl", r#"{"epoch": 1}"#),
        ("report.html", "<!DOCTYPE html>"),
    ] {
        let (folder, file) = (format!("with {name}"), format!("with {name}/{name}"));
        project.write(&file, text);
        let before = snapshot(&project.path(""));
        for flag in ["--compile-only", "--no-compile"] {
            expect_exit(2, tune(&project, &[flag, "-o"]).arg(project.path(&folder)))
                .assert_stderr_has(&["refusing to overwrite", &file]);
        }
        assert_eq!(snapshot(&project.path("")), before);
    }
}
