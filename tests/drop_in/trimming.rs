//! `--usage`, `--only` and `--skip` behind a dispatcher that stays as it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{Project, expect_exit, kernsmith};

use crate::{Cuda, built_rows, command, expect_abort, project};

pub const WORKLOAD: [&str; 8] = ["1", "3", "4", "runner1", "special1", "plain1", "direct1", "1"];
pub const RESULTS: &str = "1 3 4 102 10 1 101 1 ";
/// Row 0 has no kernel, and `registered` runs code at startup.
pub const USED: [&str; 9] = [
    "run/n=0",
    "run/n=1",
    "run/n=3",
    "run/n=4",
    "runner/n=1",
    "special/n=1",
    "plain/n=1",
    "registered",
    "direct/n=101",
];

fn program(project: &Project, cuda: Cuda, flags: &[&str], sources: &[&str]) -> PathBuf {
    let outcome = expect_exit(0, command(project, "build").arg("--emit=static").args(flags));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let program = project.path("program");
    let mut compiler = cuda.compiler(&program);
    compiler.arg(project.path("main.cpp")).args(sources.iter().map(|it| project.path(it)));
    cuda.link(compiler.arg(project.out.join("lib/libkinds.a")));
    program
}

fn run(program: &Path, words: &[&str]) -> String {
    expect_exit(0, Command::new(program).args(words)).stdout
}

fn only_what_ran_is_kept(cuda: Cuda) {
    let project = project("project");
    let usage = project.path("usage.jsonl");
    let whole = program(&project, cuda, &[], &[]);
    assert_eq!(expect_exit(0, cuda.record(&usage).arg(whole).args(WORKLOAD)).stdout, RESULTS);

    fs::remove_dir_all(&project.out).unwrap();
    let trimmed = program(&project, cuda, &["--usage=usage.jsonl"], &["own_run.cpp"]);
    assert_eq!(built_rows(&project.out), USED);
    assert_eq!(run(&trimmed, &WORKLOAD), RESULTS);
    assert_eq!(run(&trimmed, &["0", "7"]), "0 700 ");
    let dropped = [
        ("2", "run/n=2"),
        ("5", "run/n=5"),
        ("runner2", "runner/n=2"),
        ("special2", "special/n=2"),
        ("plain2", "plain/n=2"),
        ("direct2", "direct/n=102"),
    ];
    for (word, label) in dropped {
        let stopped = expect_abort(Command::new(&trimmed).arg(word));
        stopped.assert_stderr_has(&[&format!("`{label}` of `kinds`"), "--usage left it out"]);
        assert_eq!(stopped.stdout, "");
    }
    if let Cuda::Real = cuda {
        let by_address = Command::new(&trimmed).arg("address2").output().unwrap();
        assert!(by_address.status.code().is_some_and(|error| error != 0), "{by_address:?}");
    }
    let header = fs::read_to_string(project.out.join("include/kinds.cuh")).unwrap();
    assert!(header.contains("template <> int special<2>();"), "{header}");

    // The message ends with the line that brings the instance back.
    let line =
        expect_abort(Command::new(&trimmed).arg("5")).stderr.lines().last().unwrap().to_owned();
    project.write("more.jsonl", &line);
    let restored = program(&project, cuda, &["--usage=usage.jsonl", "--usage=more.jsonl"], &[]);
    assert_eq!(run(&restored, &["5"]), "5 ");
}

#[test]
fn only_what_ran_is_kept_and_the_rest_stops() {
    only_what_ran_is_kept(Cuda::StandIn);
}

#[test]
#[ignore = "needs a Hopper GPU and CUPTI"]
fn gpu_only_what_ran_is_kept_and_the_rest_stops() {
    only_what_ran_is_kept(Cuda::Real);
}

#[test]
fn a_stripped_program_keeps_all_that_may_have_run() {
    let project = project("project");
    let whole = program(&project, Cuda::StandIn, &[], &[]);
    expect_exit(0, Command::new("strip").arg(&whole));
    expect_exit(
        0,
        Cuda::StandIn.record(&project.path("usage.jsonl")).arg(whole).args(["4", "plain1"]),
    );
    let outcome = expect_exit(0, command(&project, "generate").arg("--usage=usage.jsonl"));
    outcome.assert_stderr_has(&["record a build that is not stripped"]);
    let rows = built_rows(&project.out);
    let has = |label: &str| rows.iter().any(|row| row == label);
    assert!(
        has("run/n=4") && has("plain/n=1") && !has("plain/n=2") && !has("direct/n=101"),
        "{rows:?}"
    );
}

#[test]
fn a_recording_of_another_program_gives_a_warning() {
    let project = Project::new(SMALL);
    let other = self::project("project");
    let whole = program(&other, Cuda::StandIn, &[], &[]);
    expect_exit(0, Cuda::StandIn.record(&project.path("usage.jsonl")).arg(whole).arg("plain1"));
    project.write(
        "k.cuh",
        "template <int N> __global__ void idle() {}\n\
         template <int N> int run() { idle<N><<<1, 1>>>(); return N; }",
    );
    expect_exit(0, command(&project, "generate").arg("--usage=usage.jsonl"))
        .assert_stderr_has(&["warning: the recording shows no launch by any instance of `r`"]);
}

#[test]
fn what_a_flag_leaves_out_stops_too() {
    let project = project("project");
    let trimmed = program(&project, Cuda::StandIn, &["--skip=run/n=0", "--skip=run/n=2"], &[]);
    assert_eq!(run(&trimmed, &["1"]), "1 ");
    let stopped = expect_abort(Command::new(&trimmed).arg("0"));
    stopped.assert_stderr_has(&["`run/n=0`", "DECL_RUN(0);", "no --skip that leaves it out"]);
}

const SMALL: &str = "name: r\nkernels:\n  run: {include: k.cuh, text: 'template int run<{n}>();', matrix: {n: [1, 2, 3]}}";

#[test]
fn a_skipped_instance_need_not_compile() {
    let project = Project::new(SMALL);
    project.write(
        "k.cuh",
        "template <int N> int run() { static_assert(N != 2, \"not two\"); return N; }",
    );
    let outcome =
        expect_exit(0, command(&project, "generate").args(["--sources-only", "--only=run/n=1"]));
    outcome.assert_stderr_has(&["run/n=2 has no stub", "not two"]);
    let stubs = fs::read_to_string(project.out.join("src/zz_ks_stubs.cu")).unwrap();
    assert!(stubs.contains("_Z3runILi3EEiv") && !stubs.contains("run/n=2"), "{stubs}");

    // Headers that the kept instance needs too show that a flag was forgotten.
    project.write("k.cuh", "#include <of_the_project.h>");
    expect_exit(1, command(&project, "generate").args(["--sources-only", "--only=run/n=1"]))
        .assert_stderr_has(&["cannot trim, since run/n=1", "of_the_project.h", "-I"]);
}

#[test]
fn a_usage_file_without_modules_keeps_all_text_and_an_incomplete_one_is_refused() {
    let project = Project::new(SMALL);
    let plan = || {
        let mut plan = kernsmith();
        plan.arg("plan")
            .arg(&project.spec)
            .arg("--json")
            .arg("--usage")
            .arg(project.path("usage.jsonl"));
        plan
    };
    project.write("usage.jsonl", r#"{"version":1,"library":"other","request":"k","count":1}"#);
    let outcome = expect_exit(0, &mut plan());
    outcome.assert_stderr_has(&["lists no module"]);
    assert_eq!(outcome.json()["instances"].as_array().unwrap().len(), 3);

    project.write("usage.jsonl", r#"{"version":2,"incomplete":"CUPTI was taken"}"#);
    expect_exit(2, &mut plan()).assert_stderr_has(&["incomplete: CUPTI was taken"]);
}

#[test]
fn sources_that_lack_the_projects_headers_are_not_left_untrimmed_in_silence() {
    let project = Project::new(SMALL);
    project.write("usage.jsonl", r#"{"version":2,"module":"1","kernels":"1"}"#);
    let outcome = expect_exit(
        1,
        command(&project, "generate").args(["--sources-only", "--usage=usage.jsonl"]),
    );
    outcome.assert_stderr_has(&["k.cuh", "with -I and -D"]);
    assert!(!project.out.exists());
}
