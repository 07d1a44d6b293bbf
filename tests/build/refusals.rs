//! Builds that cannot start.

use test_support::{Project, expect_exit, kernsmith};

use crate::ONE_KERNEL;

#[test]
fn what_cannot_work_is_refused_before_any_output() {
    let project = Project::new(ONE_KERNEL);
    for (status, arguments, cause) in [
        (2, ["--nvcc", "/no/nvcc"], "--nvcc is `/no/nvcc`"),
        (2, ["-j", "0"], "1 or more"),
        (2, ["--launcher", "'open"], "not closed"),
        (1, ["--launcher", "/no/launcher"], "`/no/launcher`, but there is no such program"),
    ] {
        expect_exit(status, project.command("build").args(arguments)).assert_stderr_has(&[cause]);
    }
    for variable in ["KERNSMITH_CACHE_SIZE", "KERNSMITH_MEMORY"] {
        let outcome = expect_exit(2, project.command("build").env(variable, "lots"));
        outcome.assert_stderr_has(&[variable, "`lots` is not a size"]);
    }
    let outcome = expect_exit(1, project.command("build").env("NVCC_CCBIN", "/no/g++"));
    outcome.assert_stderr_has(&["host C++ compiler", "/no/g++"]);
    assert!(!project.out.exists());

    // Not even root can write here.
    let mut unwritable = kernsmith();
    unwritable.arg("build").arg(&project.spec).args(["-o", "/proc/out", "--launcher", "false"]);
    expect_exit(2, &mut unwritable).assert_stderr_has(&["cannot write in /proc"]);
}

#[test]
fn a_conflicting_flag_is_refused_wherever_it_comes_from() {
    let project = Project::new(ONE_KERNEL);
    let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let in_file = format!("--options-file {}", file.path().display());
    std::fs::write(&file, format!("-O2\n\"-dc\"\n{in_file}")).unwrap();
    for (variable, value, flag, remedy) in [
        ("NVCC_APPEND_FLAGS", "-O2 -rdc=true", "`-rdc=true`", "`flags` of the kernels"),
        ("NVCC_PREPEND_FLAGS", "-Xptxas -c -dlto", "`-dlto`", "`flags` of the kernels"),
        ("NVCC_PREPEND_FLAGS", "-arch sm_90", "`-arch`", "`archs`"),
        ("NVCC_APPEND_FLAGS", &in_file, "`-dc`", "`flags` of the kernels"),
    ] {
        expect_exit(2, project.command("build").env(variable, value))
            .assert_stderr_has(&[variable, flag, remedy]);
    }
    let mut build = project.command("build");
    expect_exit(1, build.env("NVCC_APPEND_FLAGS", "-ccbin /no/g++"))
        .assert_stderr_has(&["host C++ compiler", "/no/g++"]);
    assert!(!project.out.exists());
}
