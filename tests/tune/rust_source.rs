//! The commands, given a Rust source in place of a YAML spec.

use std::fs;
use std::process::Command;

use kernsmith_gpu::tune::journal::{Finding, Journal};
use serde_json::Value;
use test_support::{Project, expect_exit, kernsmith};

const MANIFEST: &str = r#"
[package]
name = "my-crate"
version.workspace = true

[features]
default = ["singles"]
singles = []
wide = ["half/std", "other?/std", "dep:hidden"]

[dependencies]
half = { version = "2", optional = true }
other = { version = "1", optional = true }
hidden = { version = "1", optional = true }
"#;

const MODULE: &str = r#"
#[kernsmith_macros::library(archs(sm_90))]
mod gpu {
    #[kernel(include = "faulty.cuh", global = "twice<{kind}>", matrix(kind = [quick, slow]),
             launch(grid = ceil_div(n, 256), block = 256), prefer((kind = quick)),
             problems((n = 1_000, x = [-4, 4.5])))]
    fn twice(#[len(n)] out: &mut [f32], #[len(n)] x: &[f32], n: isize);

    #[cfg(feature = "wide")]
    #[elementwise(op = [add], T = [f64])]
    fn wide<T>();
}"#;

fn package(source: &str) -> Project {
    let project = Project::new("");
    project.write("crate/Cargo.toml", MANIFEST);
    project.write("crate/faulty.cuh", include_str!("faulty.cuh"));
    project.write("crate/src/kernels.rs", source);
    project
}

/// Runs the command from the package's folder, with no cargo to be found.
fn run(command: &str, project: &Project, flags: &[&str]) -> Command {
    let mut run = kernsmith();
    run.args([command, "src/kernels.rs"]).args(flags).current_dir(project.path("crate"));
    run.env("CUDA_VISIBLE_DEVICES", "").env_remove("CARGO").env_remove("CARGO_MANIFEST_DIR");
    run
}

fn planned(project: &Project, flags: &[&str]) -> (String, Vec<String>) {
    let plan = expect_exit(0, run("plan", project, flags).arg("--json")).json();
    let requests = plan["instances"].as_array().unwrap().iter().map(|it| &it["requests"][0]);
    let mut requests: Vec<String> = requests.map(|it| it.as_str().unwrap().into()).collect();
    requests.sort();
    (plan["name"].as_str().unwrap().into(), requests)
}

#[test]
fn features_and_cfgs_are_those_that_cargo_would_give() {
    let project = package(
        r#"#[kernsmith_macros::library(archs(sm_90))] mod gpu {
            #[elementwise(op = [add], T = [
                #[cfg(feature = "singles")] f32, #[cfg(feature = "wide")] f64,
                #[cfg(feature = "half")] f16, #[cfg(feature = "other")] bf16,
                #[cfg(all(unix, target_os = "linux"))] i32, #[cfg(gpu = "new")] i64,
            ])]
            fn binary<T>();
        }"#,
    );
    let dtypes = |flags: &[&str]| {
        let (name, requests) = planned(&project, flags);
        assert_eq!(name, "my_crate_kernels_gpu");
        Vec::from_iter(requests.iter().map(|it| it.rsplit('=').next().unwrap())).join(" ")
    };
    assert_eq!(dtypes(&[]), "f32 i32");
    assert_eq!(dtypes(&["--no-default-features", "--cfg", "gpu=\"new\""]), "i32 i64");
    assert_eq!(dtypes(&["--features", "wide"]), "f16 f32 f64 i32");
    assert_eq!(dtypes(&["--all-features"]), "bf16 f16 f32 f64 i32");
    expect_exit(2, &mut run("plan", &project, &["-F", "singles,wid"]))
        .assert_stderr_has(&["Cargo.toml has no feature `wid`", "`wide`"]);
    expect_exit(2, &mut run("plan", &project, &["-Fhidden"])).assert_stderr_has(&["no feature"]);

    expect_exit(2, kernsmith().arg("plan").arg(&project.spec).arg("--all-features"))
        .assert_stderr_has(&["is not a Rust source"]);
    project.write("crate/Cargo.toml", "[package\n");
    expect_exit(2, &mut run("plan", &project, &[])).assert_stderr_has(&["Cargo.toml", "line 1"]);
}

#[test]
fn errors_point_into_the_source_from_any_folder() {
    let project = package(&MODULE.replace("n = 1_000", "m = 1_000"));
    let mut plan = kernsmith();
    plan.args(["plan", "crate/src/kernels.rs"]).current_dir(project.path(""));
    expect_exit(2, &mut plan).assert_stderr_has(&["--> crate/src/kernels.rs:6:24", "`m`"]);
}

#[test]
fn each_of_several_modules_has_its_own_tuning_file() {
    let tuning = "# Written by `kernsmith tune`.\nversion: 1\nsm_90:\n  twice: \
                  {device: G, tried: [kind=quick, kind=slow], chosen: {kind=slow: [{n: 1000}]}}";
    let project =
        package(&format!("{MODULE}\n#[cfg(feature = \"wide\")] mod outer {{ {MODULE} }}"));
    expect_exit(2, &mut run("plan", &project, &["-Fwide"]))
        .assert_stderr_has(&["several library modules: `gpu`, `outer::gpu`", "--module"]);
    expect_exit(2, &mut run("plan", &project, &["--module=outer::gpu"]))
        .assert_stderr_has(&["no library module `outer::gpu`", "--features"]);

    // The name does not depend on the features, which leave one module here.
    project.write("crate/src/kernels.tuning.yaml", tuning);
    expect_exit(0, &mut run("plan", &project, &[]))
        .assert_stderr_has(&["rename it to src/kernels.gpu.tuning.yaml"]);
    let sources = project.path("crate/src");
    fs::rename(sources.join("kernels.tuning.yaml"), sources.join("kernels.outer.gpu.tuning.yaml"))
        .unwrap();
    assert!(!expect_exit(0, &mut run("plan", &project, &[])).stderr.contains("tuning"));
    assert_eq!(planned(&project, &[]).1, ["twice/kind=quick", "twice/kind=slow"]);
    let (name, requests) = planned(&project, &["-Fwide", "--module=outer::gpu", "--skip=wide"]);
    assert_eq!((&*name, requests), ("my_crate_kernels_outer_gpu", vec!["twice/kind=slow".into()]));

    // A YAML spec of the same name keeps the tuning file that it had.
    project.write("crate/src/kernels.rs", MODULE);
    project.write("crate/src/kernels.tuning.yaml", tuning);
    assert_eq!(planned(&project, &[]).1.len(), 1);
    project.write("crate/src/kernels.yaml", "");
    assert_eq!(planned(&project, &[]).1.len(), 2);
}

#[test]
fn a_module_is_tuned_on_two_machines_and_audited() {
    let project = package(MODULE);
    expect_exit(0, &mut run("tune", &project, &["--compile-only"]));

    let other = Project::new("");
    fs::rename(project.path("crate"), other.path("crate")).unwrap();
    let folder = other.path("crate/src/kernels.tune");
    let index: Value =
        serde_json::from_slice(&fs::read(folder.join("candidates.json")).unwrap()).unwrap();
    let mut journal =
        Journal::open(&folder, index["library"].as_str().unwrap(), Some("A GPU"), 60).unwrap();
    let seconds = [("kind=quick".into(), 2.0), ("kind=slow".into(), 1.0)].into();
    let problem = "{n: 1000, x: [-4, 4.5]}".into();
    journal.add(Finding::Timed { request: "twice".into(), problem, seconds }).unwrap();
    let switched_off = "version: 1\nsm_90: {wide: {device: Earlier, tried: [a=1], chosen: {}}}";
    other.write("crate/src/kernels.tuning.yaml", switched_off);
    expect_exit(0, &mut run("tune", &other, &["--no-compile", "--nvcc=/no/nvcc"]));

    let tuning = fs::read_to_string(other.path("crate/src/kernels.tuning.yaml")).unwrap();
    assert!(tuning.contains("device: Earlier"), "{tuning}");
    assert_eq!(expect_exit(0, &mut run("plan", &other, &[])).stderr, "");
    assert_eq!(planned(&other, &[]).1, ["twice/kind=slow"]);
    assert_eq!(planned(&other, &["--no-tuning"]).1.len(), 2);

    let audit = expect_exit(0, &mut run("audit", &other, &["--by=spec,axis"])).stdout;
    assert!(audit.contains("twice") && audit.contains("kind=slow"), "{audit}");
    assert!(!audit.contains("kind=quick"), "{audit}");
}
