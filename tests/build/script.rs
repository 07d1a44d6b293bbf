//! `kernsmith::Build`, which reads cargo's variables and so runs in a process of its own.

use std::env;
use std::process::Command;

use crate::ONE_KERNEL;
use crate::common::{Project, expect_exit};

const SPEC_VARIABLE: &str = "KERNSMITH_TEST_SPEC";

/// In the child, acts as a build script and exits. In the parent, returns the child's command.
fn as_build_script(project: impl FnOnce() -> Project) -> (Project, Command) {
    if let Some(spec) = env::var_os(SPEC_VARIABLE) {
        let result = kernsmith::Build::new().spec(spec).only("*").skip("*dtype=f64*").compile();
        result.as_ref().inspect_err(|error| eprintln!("{error:?}")).ok();
        std::process::exit(i32::from(result.is_err()));
    }
    let project = project();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(SPEC_VARIABLE, &project.spec).env("OUT_DIR", &project.out).env("NUM_JOBS", "1");
    (project, command)
}

fn project() -> Project {
    Project::new(&ONE_KERNEL.replace("[f32]", "[f32, f64]"))
}

#[test]
fn builds_the_static_library_and_tells_cargo() {
    let (project, mut script) = as_build_script(project);
    let outcome = expect_exit(0, &mut script);
    let lib = project.out.join("other/lib");
    for line in [
        format!("cargo::rerun-if-changed={}", project.spec.display()),
        "cargo::rerun-if-env-changed=KERNSMITH_ARCHS".to_owned(),
        "cargo::rerun-if-env-changed=CUDA_HOME".to_owned(),
        format!("cargo::rustc-link-search=native={}", lib.display()),
        "cargo::rustc-link-lib=static=other".to_owned(),
        "cargo::rustc-link-lib=static:-bundle=cudart_static".to_owned(),
    ] {
        assert!(outcome.stdout.contains(&format!("{line}\n")), "no {line} in:\n{}", outcome.stdout);
    }
    assert!(lib.join("libother.a").is_file() && lib.join("libcudart_static.a").is_file());
    assert!(!lib.join("libother.so").exists());
}

#[test]
fn needs_nvcc_except_for_docs() {
    let (project, mut script) = as_build_script(project);
    script.env("KERNSMITH_NVCC", "/no/nvcc");
    expect_exit(1, &mut script).assert_stderr_has(&["KERNSMITH_NVCC is `/no/nvcc`", "\n  help: "]);

    let outcome = expect_exit(0, script.env("DOCS_RS", "1"));
    assert!(!outcome.stdout.contains("rustc-link"));
    assert!(project.out.join("other/rust/other.rs").is_file());
    let manifest = std::fs::read_to_string(project.out.join("other/manifest.json")).unwrap();
    assert!(manifest.contains("dtype=f32") && !manifest.contains("dtype=f64"));
}
