//! Builds that cannot start.

use crate::ONE_KERNEL;
use crate::common::{Project, expect_exit, kernsmith};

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
