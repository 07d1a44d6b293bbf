//! Builds that fail, and builds into a folder that already holds one.

use std::fs;
use std::path::Path;

use crate::ONE_KERNEL;
use crate::common::{Project, expect_exit, kernsmith, snapshot};

/// The counts of compiled and of cached units.
fn build(project: &Project, arguments: &[&str]) -> [u64; 2] {
    let report = expect_exit(0, project.command("build").arg("--json").args(arguments)).json();
    ["compiled", "cached"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn objects_are_reused_until_something_they_depend_on_changes() {
    let headers = tempfile::tempdir_in("/tmp").unwrap();
    let header = headers.path().join("extra.h");
    fs::write(&header, "// first").unwrap();
    let spec = format!("{ONE_KERNEL}    flags: [--pre-include={}]\n", header.display());
    let project = Project::new(&spec);
    assert_eq!(build(&project, &["-j", "2"]), [1, 0]);
    let first = snapshot(&project.out);

    // This launcher fails whatever it is given, so nothing at all was compiled.
    assert_eq!(build(&project, &["--launcher", "false"]), [0, 1]);
    assert!(snapshot(&project.out) == first);

    let assert_is_compiled_again = |command: &mut std::process::Command| {
        let outcome = expect_exit(1, command.args(["-j", "1", "--launcher", "false"]));
        outcome.assert_stderr_has(&["cannot compile unit `product`"]);
    };
    assert_is_compiled_again(project.command("build").args(["--arch", "sm_86"]));
    assert_is_compiled_again(project.command("build").env("NVCC_APPEND_FLAGS", "-lineinfo"));

    fs::write(&header, "#error spoilt on purpose").unwrap();
    let failed = expect_exit(1, project.command("build").arg("--json"));
    failed.assert_stderr_has(&[
        "unit `product`",
        "extra.h:1",
        "spoilt on purpose",
        "check the `flags`",
    ]);
    assert!(failed.stdout.is_empty() && snapshot(&project.out) == first);

    fs::write(&header, "// second").unwrap();
    let log = headers.path().join("the log");
    let launcher = format!(r#"sh -c 'echo "$@" >> "$0"; exec "$@"' '{}'"#, log.display());
    assert_eq!(build(&project, &["--launcher", &launcher]), [1, 0]);
    let log = fs::read_to_string(log).unwrap();
    assert!(log.lines().count() == 1 && log.contains("-c src/product.cu"), "{log}");
    let second = snapshot(&project.out);
    for library in ["lib/libother.a", "lib/libother.so"].map(Path::new) {
        assert!(first[library] == second[library], "{library:?} is not reproducible");
    }

    fs::write(project.out.join(".kernsmith-objects/product.o"), "damaged").unwrap();
    assert_is_compiled_again(&mut project.command("build"));
}

#[test]
fn what_cannot_work_is_refused_before_any_output() {
    let project = Project::new(ONE_KERNEL);
    for (status, arguments, cause) in [
        (2, ["--nvcc", "/no/nvcc"], "--nvcc is `/no/nvcc`"),
        (2, ["-j", "0"], "1 or more"),
        (2, ["--launcher", "'open"], "not closed"),
        (1, ["--launcher", "/no/launcher"], "cannot run /no/launcher"),
    ] {
        expect_exit(status, project.command("build").args(arguments)).assert_stderr_has(&[cause]);
    }
    let outcome = expect_exit(1, project.command("build").env("NVCC_CCBIN", "/no/g++"));
    outcome.assert_stderr_has(&["host C++ compiler", "/no/g++"]);
    assert!(!project.out.exists());

    // Not even root can write here.
    let mut unwritable = kernsmith();
    unwritable.arg("build").arg(&project.spec).args(["-o", "/proc/out", "--launcher", "false"]);
    expect_exit(2, &mut unwritable).assert_stderr_has(&["cannot write in /proc"]);
}
