//! `verify` and `bench` on users' templates, with a fault planted in most instances.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use kernsmith_gpu::Templates;
use kernsmith_gpu::verify::report::Report;
use kernsmith_gpu::verify::templates::{Checker, Message};
use kernsmith_plan::Plan;
use kernsmith_spec::{Options, TemplateRuns};
use serde_json::Value;
use test_support::{Project, expect_exit, kernsmith, root};

use crate::support::Emulated;

const SPEC: &str = "tests/specs/planted-faults.yaml";

static PLANTED: LazyLock<Emulated> = LazyLock::new(|| {
    let (archs, template_runs) = (vec!["sm_90".into()], TemplateRuns::Checked);
    Emulated::build_with(
        &root().join(SPEC),
        &Options { archs, template_runs, ..Options::default() },
    )
});

/// Each route's status, and a part of its JSON.
const EXPECTED: [(&str, &str, &str); 20] = [
    ("twice/fault=none", "passed", "it is the reference"),
    ("twice/fault=past_end", "failed", "it writes past the end of `y`"),
    ("twice/fault=before_start", "failed", "it writes before the start of `y`"),
    ("twice/fault=unwritten", "failed", "it does not write `y[128]`"),
    ("twice/fault=wrong", "failed", r#""index":[255]"#),
    ("twice/fault=rounded", "failed", "`y` differs from the reference's"),
    ("twice/fault=changes_input", "failed", "it changes `x`, which is not `mut`"),
    ("twice/fault=reads_past_end", "failed", r#""got":"NaN""#),
    ("twice/fault=adds_to_output", "failed", "`y[0]` depends on what an `out` buffer"),
    ("twice/fault=past_workspace", "failed", "it writes past the end of the workspace"),
    ("twice/fault=stale_workspace", "failed", "or the workspace held before the call"),
    ("add_at/dtype=f32/fault=none", "passed", r#""reference":"add_at_plainly<float>""#),
    ("add_at/dtype=i32/fault=none", "passed", r#""calls":3"#),
    ("add_at/dtype=f32/fault=adds_past_end", "failed", "past the end of `table`"),
    ("add_at/dtype=i32/fault=adds_past_end", "failed", "past the end of `table`"),
    ("add_at/dtype=f32/fault=last_index", "failed", r#""index":[4999]"#),
    ("add_at/dtype=i32/fault=last_index", "failed", r#""index":[4999]"#),
    ("guarded/fault=wrong", "passed", "names no `reference`"),
    ("guarded/fault=unwritten", "failed", "it does not write `y[50]`"),
    ("guarded/fault=past_end", "not_checked", "send none of the `problems` to it"),
];
const NEVER_RUN: [(&str, &str, &str); 2] = [
    ("unchecked", "not_checked", "it has no `problems`"),
    ("with_struct", "not_checked", "it takes a struct, which a problem cannot give"),
];

#[track_caller]
fn assert_routes(report: &Value, expected: &[(&str, &str, &str)]) {
    for (name, status, part) in expected {
        let mut routes = report["routes"].as_array().unwrap().iter();
        let route = routes.find(|it| it["request"] == *name).unwrap_or(report);
        assert!(route["status"] == *status && route.to_string().contains(part), "{name}: {route}");
    }
}

fn check(plan: &Plan) -> Report {
    let report = RefCell::new(Report::default());
    let tell = &|message| {
        if let Message::Found(route) = message {
            report.borrow_mut().extend([route]);
        }
    };
    let (library, device) = (PLANTED.library, &PLANTED.device());
    Checker { plan, library, device, seed: 0, tell }.check_all(&BTreeSet::new()).unwrap();
    report.into_inner()
}

#[test]
fn each_planted_fault_is_named() {
    let report = check(&PLANTED.plan);
    assert_routes(&serde_json::to_value(&report).unwrap(), &EXPECTED);
    assert_eq!((report.passed, report.failed, report.not_checked), (4, 15, 1));
    let text = report.to_string();
    assert!(text.contains("memory only  guarded/fault=wrong: the kernel names no"), "{text}");
    assert!(text.contains("reference's\n  problem: {n: 256}\n  at [255]: got "), "{text}");

    let left_out = Templates::of(&PLANTED.plan, Some(90)).left_out;
    let left_out: Vec<_> = left_out.iter().map(|(it, why)| (&*it.name, &**why)).collect();
    assert_eq!(left_out, NEVER_RUN.map(|(name, _, why)| (name, why)));
}

#[test]
fn a_tolerance_factor_admits_a_rounding_and_no_mistake() {
    let mut plan = PLANTED.plan.clone();
    plan.entries[0].reference.as_mut().unwrap().tolerance_factor = 16.0;
    let expected = [("twice/fault=rounded", "passed", "twice<none>"), EXPECTED[4]];
    assert_routes(&serde_json::to_value(check(&plan)).unwrap(), &expected);
}

#[test]
fn a_faulty_reference_fails_every_route() {
    // `guarded` has the arguments of `twice`, and at these sizes writes past the end.
    let mut plan = PLANTED.plan.clone();
    let guarded = plan.entries.iter().position(|it| it.kernel == "guarded").unwrap();
    plan.entries[0].reference.as_mut().unwrap().entry = guarded;
    let expected = ("twice/fault=none", "failed", "its reference has a fault: it writes past");
    assert_routes(&serde_json::to_value(check(&plan)).unwrap(), &[expected]);
}

#[test]
fn a_spec_that_cannot_be_run_is_refused_with_the_reasons() {
    for command in ["verify", "bench"] {
        let mut run = kernsmith();
        run.arg(command).arg(root().join(SPEC)).args(["--only=unchecked", "--only=with_struct"]);
        expect_exit(2, &mut run)
            .assert_stderr_has(&["`unchecked`: it has no `problems`", "`with_struct`: it takes a"]);
    }
}

fn on_gpu(command: &str, spec: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut run = kernsmith();
    run.arg(command).arg(spec).args(["--arch=native", "--json"]);
    run
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_names_each_planted_fault() {
    let report = expect_exit(1, &mut on_gpu("verify", root().join(SPEC))).json();
    assert_routes(&report, &[&EXPECTED[..], &NEVER_RUN].concat());

    // The reference is built even if `--only` leaves its row out.
    let mut only = on_gpu("verify", root().join(SPEC));
    assert_routes(&expect_exit(1, only.arg("--only=twice/fault=wrong")).json(), &EXPECTED[4..5]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_takes_a_spec_that_it_can_read_only_once() {
    let spec = fs::read_to_string(root().join(SPEC)).unwrap().replace("include_dirs: [cuda]", "");
    let project = Project::new(&spec);
    let mut verify = on_gpu("verify", "/dev/stdin");
    verify.arg("-I").arg(root().join("tests/specs/cuda")).arg("--only=twice/fault=wrong");
    verify.stdin(fs::File::open(&project.spec).unwrap());
    assert_routes(&expect_exit(1, &mut verify).json(), &EXPECTED[4..5]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_runs_templates_under_a_sanitizer() {
    let mut sanitizer = Command::new("compute-sanitizer");
    sanitizer.args(["--target-processes", "application-only", "--error-exitcode", "3"]);
    let verify = on_gpu("verify", root().join(SPEC));
    sanitizer.arg(verify.get_program()).args(verify.get_args());
    let text = expect_exit(0, sanitizer.args(["--in-process", "--only=*fault=none"])).stdout;
    assert!(text.contains("add_at_plainly") && text.contains("ERROR SUMMARY: 0 errors"), "{text}");
}

/// Declares the kernel of tests/tune/faulty.cuh in Rust, with a reference of this `kind`.
fn faulty_module(kinds: &str, reference: &str) -> (Project, std::path::PathBuf) {
    let project = Project::new("");
    project.write("Cargo.toml", "package.name = 'own'");
    project.write("faulty.cuh", include_str!("../tune/faulty.cuh"));
    let module = format!(
        r#"#[kernsmith_macros::library] mod gpu {{
            #[kernel(include = "faulty.cuh", global = "twice<{{kind}}>", matrix(kind = [{kinds}]),
                     launch(grid = ceil_div(n, 256), block = 256), prefer((kind = wrong)),
                     reference(global = "twice<{reference}>", launch(grid = n, block = 1)),
                     problems((n = 1000), (n = 100_001)))]
            fn twice(#[out(n)] out: &mut [f32], #[len(n)] x: &[f32], n: i64);
            #[elementwise(op = [add], T = [f32], problems((n = 1000)))]
            fn binary<T>();
        }}"#
    );
    project.write("kernels.rs", &module);
    let source = project.path("kernels.rs");
    (project, source)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_goes_on_after_a_crash_and_a_hang() {
    let (_project, source) = faulty_module("crashing, hanging, wrong, overrunning, quick", "quick");
    let report = expect_exit(1, on_gpu("verify", source).arg("--timeout=3")).json();
    let expected = [
        ("twice/kind=crashing", "failed", "it crashed"),
        ("twice/kind=hanging", "failed", "no answer in 3 s"),
        ("twice/kind=wrong", "failed", r#""got":"9.0""#),
        ("twice/kind=overrunning", "failed", "past the end of `out`"),
        ("twice/kind=quick", "passed", "twice<quick>"),
        ("binary/op=add/dtype=f32", "passed", ""),
    ];
    assert_routes(&report, &expected);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tune_believes_the_reference_and_not_the_rules() {
    let (project, source) = faulty_module("wrong, slow, quick", "quick");
    let report = expect_exit(0, &mut on_gpu("tune", &source)).json();
    let skipped = &report["skipped"].as_array().unwrap()[..];
    assert!(matches!(skipped, [it] if it["candidate"] == "twice/kind=wrong"), "{report}");
    assert!(skipped[0]["reason"].as_str().unwrap().ends_with("as with the reference"), "{report}");
    let tuning = fs::read_to_string(project.path("kernels.tuning.yaml")).unwrap();
    assert!(tuning.contains("kind=quick:") && !tuning.contains("reference"), "{tuning}");
    assert_eq!(expect_exit(0, &mut on_gpu("verify", source)).json()["passed"], 2);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_tune_stops_at_a_reference_that_crashes() {
    let (project, source) = faulty_module("wrong, quick", "crashing");
    expect_exit(1, &mut on_gpu("tune", source))
        .assert_stderr_has(&["twice/reference on {n: 1000}: it crashed"]);
    assert!(!project.path("kernels.tuning.yaml").exists());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bench_times_templates_and_says_why_not() {
    let mut bench = on_gpu("bench", root().join(SPEC));
    let report = expect_exit(0, bench.args(["--only=*fault=none", "--only=unchecked"])).json();
    let results = report["results"].as_array().unwrap();
    let timed: Vec<_> = results.iter().map(|it| it["bytes"].as_u64().unwrap()).collect();
    assert_eq!(timed, [2048, 8008, 22404, 22404], "{report}");
    assert_eq!(results[1]["problem"], "{n: 1001}");
    assert!(
        results.iter().all(|it| (1e-7..1e-4).contains(&it["seconds"].as_f64().unwrap())),
        "{report}"
    );
    let not_timed = report["not_timed"].to_string();
    assert!(not_timed.contains("{n: 0} has no elements") && not_timed.contains("no `problems`"));
}
