//! Device code alone, from a file in the style of candle's.

use std::fs;
use std::process::Command;

use test_support::{Project, expect_exit, kernsmith, snapshot};

use crate::{command, kernels, project};

fn built() -> Project {
    let project = project("modules");
    expect_exit(0, command(&project, "build").args(["--emit=cubin,ptx", "--emit=fatbin"]));
    project
}

#[test]
fn a_module_has_only_the_kernels_that_were_asked_for() {
    let project = built();
    let names =
        |file: &str| Vec::from_iter(kernels(&project.out.join("modules").join(file))).join(" ");
    for file in ["plain.sm_90.cubin", "plain.compute_90.ptx", "plain.fatbin"] {
        assert_eq!(names(file), "plus_nine plus_one times3_f32 times3_f64");
    }
    assert_eq!(names("plain.sm_80.cubin"), "plus_one times3_f32 times3_f64");
    assert_eq!(names("more.fatbin"), "plus_5 plus_6");
    let ptx = fs::read_to_string(project.out.join("modules/more.compute_80.ptx")).unwrap();
    assert!(!ptx.contains("kTable") && !ptx.contains("vprintf"), "{ptx}");
    assert!(!project.out.join("lib").exists());

    let mut rustc = Command::new("rustc");
    expect_exit(
        0,
        rustc.args(["--edition=2021", "-Dwarnings", "constants.rs"]).current_dir(project.path("")),
    );
    let archs = r#"["sm_80", "sm_90"] ["compute_80", "compute_90"]"#;
    assert_eq!(
        expect_exit(0, &mut Command::new(project.path("constants"))).stdout,
        format!(
            "more [\"plus_5\", \"plus_6\"] {archs}\n\
             plain [\"plus_nine\", \"plus_one\", \"times3_f32\", \"times3_f64\"] {archs}\n"
        )
    );

    project.write(
        "usage.jsonl",
        "{\"version\":2,\"module\":\"1\"}\n{\"version\":2,\"kernel\":\"times3_f32\"}",
    );
    expect_exit(
        0,
        command(&project, "build").args([
            "--emit=ptx",
            "--arch=90",
            "--skip=more",
            "--usage=usage.jsonl",
        ]),
    );
    assert_eq!(names("plain.compute_90.ptx"), "times3_f32");
    assert_eq!(snapshot(&project.out.join("modules")).len(), 2);
}

#[test]
fn mistakes_name_the_row() {
    let project = project("modules");
    let spec = fs::read_to_string(&project.spec).unwrap();
    let fails = |status, from: &str, to: &str, parts: &[&str]| {
        project.write("spec.yaml", &spec.replace(from, to));
        let mut build = command(&project, "build");
        expect_exit(status, build.args(["--emit=ptx", "--arch=80", "--skip=more"]))
            .assert_stderr_has(parts);
    };
    fails(2, "times{factor}_{dtype}", "times", &["would both be called `times`"]);
    fails(2, "times{factor}_{dtype}", "a b", &["cannot name a kernel"]);
    fails(1, "word == one || arch >= 90", "true", &["plus_nine", "request: plain/word=nine"]);
}

#[test]
fn the_audit_finds_what_a_header_brought_into_a_library() {
    let project =
        Project::new("name: r\narchs: 90\nkernels:\n  k: {include: k.cuh, global: wanted}");
    let heavy = "{ for (int i = 0; i < 9; ++i) x[i] = pow(x[i], x[i + 9]) + tan(x[i]); }";
    project.write(
        "k.cuh",
        &format!("__global__ void wanted() {{}}\n__global__ void stray(double* x) {heavy}"),
    );
    expect_exit(0, &mut command(&project, "build"));
    let report =
        expect_exit(0, kernsmith().args(["audit", "--json"]).arg(project.out.join("lib/libr.so")))
            .json();
    let finding =
        report["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "unasked_kernels");
    assert_eq!(finding.unwrap()["examples"], serde_json::json!(["stray"]));
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_the_driver_loads_every_form_by_name() {
    let project = built();
    let mut python = Command::new("python3");
    python.arg(project.path("load.py")).args([
        "plain.sm_90.cubin",
        "plain.compute_90.ptx",
        "plain.fatbin",
    ]);
    assert_eq!(
        expect_exit(0, python.current_dir(project.out.join("modules"))).stdout,
        "15.0\n".repeat(3)
    );
}
