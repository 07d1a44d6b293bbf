//! Which launcher a build takes. These stand-ins fail at once, so nothing is compiled.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use test_support::{Outcome, Project, expect_exit};

use crate::checkout::{LAUNCHER_VARIABLES, SPEC, build, checkout};

const OWN: &str = LAUNCHER_VARIABLES[0];
const CMAKES: &str = LAUNCHER_VARIABLES[1];
const CARGOS: &str = LAUNCHER_VARIABLES[2];

/// It stops nvcc at once, too.
const BAD_FLAG: &str = "--pre-include=absent.h";
const NO_LAUNCHER: &str = "absent.h: No such file";

/// The path of a program that prints its name and its arguments, each in brackets.
fn stand_in(project: &Project, name: &str, version: &str) -> String {
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo sccache {version}\n\
         printf '[%s]' {name} \"$@\"; exit 1\n"
    );
    // A program cannot run while a child that another test forked holds it open for writing.
    let path = project.folder.path().join(name);
    expect_exit(0, Command::new("sh").args(["-c", r#"printf %s "$0" > "$1""#, &script]).arg(&path));
    fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

#[track_caller]
fn fail(project: &Project, variables: &[(&str, &str)], arguments: &[&str]) -> Outcome {
    let mut command = build(project);
    command.env("NVCC_APPEND_FLAGS", BAD_FLAG).envs(variables.iter().copied());
    expect_exit(1, command.args(arguments))
}

#[test]
fn the_flag_comes_first_and_then_each_variable() {
    let project = checkout(SPEC);
    let [flag, own, cmakes, cargos] =
        ["flag", "own", "cmakes", "sccache"].map(|name| stand_in(&project, name, "0.10.0"));
    let own = format!("'{own}' 'a b' c;d");
    let cmakes = format!(r"{cmakes};a b;;c\;d");
    let all = [(OWN, &*own), (CMAKES, &*cmakes), (CARGOS, &*cargos)];
    fail(&project, &all, &["--launcher", &flag]).assert_stderr_has(&["[flag][/"]);
    fail(&project, &all, &[]).assert_stderr_has(&["[own][a b][c;d][/"]);
    fail(&project, &all[1..], &[]).assert_stderr_has(&["[cmakes][a b][c;d][/"]);
    fail(&project, &[(CMAKES, ""), all[2]], &[]).assert_stderr_has(&["[sccache][/"]);
    fail(&project, &[(OWN, ""), all[1], all[2]], &[]).assert_stderr_has(&[NO_LAUNCHER]);
    fail(&project, &[(CARGOS, &flag)], &[]).assert_stderr_has(&[NO_LAUNCHER]);

    expect_exit(2, build(&project).env(OWN, "'open")).assert_stderr_has(&[OWN, "not closed"]);
}

#[test]
fn an_old_sccache_is_refused_unless_it_was_set_for_rustc() {
    let project = checkout(SPEC);
    let old = stand_in(&project, "sccache", "0.9.1");
    fail(&project, &[(CMAKES, &old)], &[]).assert_stderr_has(&[CMAKES, "sccache 0.9,", "0.10 or"]);
    fail(&project, &[], &["--launcher", &format!("env A=b '{old}'")])
        .assert_stderr_has(&["sccache 0.9,"]);
    fail(&project, &[(CARGOS, &old)], &[]).assert_stderr_has(&[NO_LAUNCHER]);
}

#[test]
fn a_launcher_sees_the_flags_in_nvccs_variables() {
    let project = checkout(SPEC);
    let launcher = stand_in(&project, "own", "");
    let variables = [(OWN, &*launcher), ("NVCC_PREPEND_FLAGS", r#" -DA="b c"  -DD"#)];
    let last = format!("[{BAD_FLAG}][-Xcompiler=-fno-lto]");
    fail(&project, &variables, &[]).assert_stderr_has(&[r#"[-DA="b c"][-DD]["#, &last]);
}

#[test]
fn a_build_script_takes_the_launcher_and_watches_the_variables() {
    const SPEC_VARIABLE: &str = "KERNSMITH_TEST_SPEC";
    if let Some(spec) = env::var_os(SPEC_VARIABLE) {
        let result = kernsmith::Build::new().spec(spec).compile();
        std::process::exit(i32::from(result.inspect_err(|error| eprintln!("{error}")).is_err()));
    }
    let project = checkout(SPEC);
    let mut script = Command::new(env::current_exe().unwrap());
    script.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    script.env(SPEC_VARIABLE, &project.spec).env("OUT_DIR", &project.out).env_remove("DOCS_RS");
    script.env("KERNSMITH_CACHE_DIR", project.folder.path().join("objects"));
    script.env_remove(OWN).env_remove(CMAKES).env(CARGOS, stand_in(&project, "sccache", "1.0.0"));
    let outcome = expect_exit(1, &mut script);
    outcome.assert_stderr_has(&["[sccache][/"]);
    for variable in LAUNCHER_VARIABLES {
        assert!(outcome.stdout.contains(&format!("cargo::rerun-if-env-changed={variable}\n")));
    }
}
