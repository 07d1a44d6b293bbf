//! `kernsmith toolchain`, and what a build asks of the real nvcc and the host's tools.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use kernsmith::toolchain::Version;
use test_support::{Project, expect_exit, kernsmith, toolchain};

#[test]
fn shows_the_toolchain_that_a_build_would_use() {
    let nvcc = toolchain().nvcc.display().to_string();
    let shown = expect_exit(0, kernsmith().args(["toolchain", "--json"])).json();
    assert_eq!(shown["nvcc"], nvcc);
    assert!(shown["archs"].as_array().unwrap().contains(&"sm_90".into()));
    assert!(expect_exit(0, kernsmith().arg("toolchain")).stdout.contains(&nvcc));
}

#[test]
fn a_wheel_with_the_wrong_hash_is_not_installed() {
    let (wheels, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(wheels.path().join("nvidia_cuda_nvcc-13.0.88-py3-none-any.whl"), "not it").unwrap();
    let mut install = kernsmith();
    install.args(["toolchain", "install", "--json"]).env("KERNSMITH_TOOLCHAIN_DIR", cache.path());
    let outcome =
        expect_exit(1, install.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", wheels.path()));
    outcome.assert_stderr_has(&["DO NOT MATCH THE HASHES", "nothing was installed"]);
    assert_eq!((outcome.stdout.as_str(), fs::read_dir(cache.path()).unwrap().count()), ("", 0));
}

const TWO_UNITS: &str = "
name: two
archs: [sm_80]
kernels:
  put: {include: put.cuh, global: 'put<{n}>', matrix: {n: [1, 2]}, unit: 'u{n}'}
";

fn project(spec: &str) -> Project {
    let project = Project::new(spec);
    project.write(
        "put.cuh",
        "template <int N> __global__ void put(float* x) { *x = rsqrtf(*x + N); }",
    );
    project
}

/// From 2.42 glibc declares `rsqrt`. These headers make an older one do the same.
#[test]
fn the_installed_toolchain_compiles_against_a_glibc_with_rsqrt() {
    let toolchain = toolchain();
    if toolchain.origin != "kernsmith toolchain install" {
        return eprintln!("skipped: the nvcc in use is not the one that Kernsmith installs");
    }
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let features =
        "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 43\n";
    let calls = "#include_next <bits/mathcalls.h>\n__MATHCALL(rsqrt,, (_Mdouble_ __x));\n";
    let source = "__host__ __device__ double f(double x) { return rsqrt(x) + rsqrtf(x); }\n";
    fs::create_dir(folder.path().join("bits")).unwrap();
    for (name, text) in [("features.h", features), ("bits/mathcalls.h", calls), ("a.cu", source)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut nvcc = Command::new(toolchain.nvcc);
    expect_exit(0, nvcc.current_dir(&folder).args(["-isystem=.", "-c", "a.cu"]));
}

#[test]
fn a_system_gcc_that_is_too_new_gives_way_to_an_older_one() {
    let (project, folder) = (project(TWO_UNITS), tempfile::tempdir_in("/tmp").unwrap());
    let newest = toolchain().newest_gcc().unwrap();
    for (name, version) in [("c++".to_owned(), newest + 1), (format!("g++-{newest}"), newest)] {
        let script = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 'g++ (GCC) {version}.1.0'\n\
             echo 'error: {name} ran' >&2; exit 1\n"
        );
        fs::write(folder.path().join(&name), script).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut build = project.command("build");
    build.env("PATH", format!("{}:{}", folder.path().display(), env::var("PATH").unwrap()));
    build.env_remove("CXX").env_remove("NVCC_CCBIN").env_remove("CUDAHOSTCXX");
    expect_exit(1, &mut build).assert_stderr_has(&[&format!("g++-{newest} ran")]);
}

#[test]
fn host_link_time_optimisation_changes_no_size() {
    let sizes = |spec: &str| {
        let summary = expect_exit(0, project(spec).command("build").arg("--json")).json();
        [summary["stored_bytes"].clone(), summary["libraries"][1]["bytes"].clone()]
    };
    let plain = sizes(TWO_UNITS);
    for flags in ["-Xcompiler=-flto", "-forward-unknown-to-host-compiler, -flto"] {
        assert_eq!(sizes(&TWO_UNITS.replace("unit:", &format!("flags: [{flags}], unit:"))), plain);
    }
}

#[test]
fn kernels_for_an_architecture_and_for_its_family_share_an_instance() {
    if toolchain().version < Version(12, 9, 0) {
        return eprintln!("skipped: this nvcc has no family targets");
    }
    let project = project(
        "name: kin\nkernels:\n  a: {include: put.cuh, global: put<1>, archs: 10.0}\n  \
         b: {include: put.cuh, global: put<1>, archs: 10.0f}",
    );
    let summary = expect_exit(0, project.command("build").arg("--json")).json();
    assert_eq!(summary["archs"].as_array().unwrap().len(), 1);
    assert_eq!(summary["archs"][0]["arch"], "sm_100f");
}
