//! What `--emit` and `--sources-only` write.

use std::fs;
use std::path::Path;
use std::process::Command;

use test_support::{Project, expect_exit, snapshot};

use crate::{Cuda, command, project};

fn files(folder: &Path) -> Vec<String> {
    snapshot(folder).into_keys().map(|path| path.display().to_string()).collect()
}

#[test]
fn objects_may_call_the_project_and_a_shared_library_may_not() {
    let project = project("project");
    expect_exit(1, &mut command(&project, "build"))
        .assert_stderr_has(&["project_settings", "--emit static"]);
    expect_exit(0, command(&project, "build").arg("--emit=objects"));
    assert!(!project.out.join("lib").exists());
    let (program, objects) = (project.path("program"), project.out.join("objects"));
    let mut compiler = Cuda::StandIn.compiler(&program);
    compiler
        .arg(project.path("main.cpp"))
        .args(files(&objects).iter().map(|name| objects.join(name)));
    Cuda::StandIn.link(&mut compiler);
    assert_eq!(expect_exit(0, Command::new(program).arg("2")).stdout, "2 ");

    // The next build removes its own objects, and no file of the user's.
    fs::write(objects.join("ks_common.o"), "mine").unwrap();
    expect_exit(0, command(&project, "build").arg("--emit=Static"));
    assert_eq!(files(&objects), ["ks_common.o"]);
    assert_eq!(files(&project.out.join("lib")), ["libkinds.a"]);
    expect_exit(2, command(&project, "build").arg("--emit=object"))
        .assert_stderr_has(&["`objects`"]);
}

#[test]
fn a_link_flag_compiles_nothing_again() {
    let spec = |flags: &str| {
        format!(
            "name: r\narchs: 90\nkernels:\n  k: {{include: k.cuh, global: k, flags: [{flags}]}}"
        )
    };
    let project = Project::new(&spec("-lineinfo"));
    project.write("k.cuh", "__global__ void k() {}");
    expect_exit(0, &mut command(&project, "build"));
    project.write("spec.yaml", &spec("-lm, -lineinfo, -L/usr/lib, '-Xlinker=-z,nodelete'"));
    let outcome = expect_exit(0, &mut command(&project, "build"));
    assert!(!outcome.stderr.contains("compiled"), "{}", outcome.stderr);
    let dynamic =
        expect_exit(0, Command::new("readelf").arg("-d").arg(project.out.join("lib/libr.so")));
    assert!(dynamic.stdout.contains("NODELETE"), "{}", dynamic.stdout);
}

#[test]
fn sources_alone_have_only_the_instantiations() {
    let spec = "name: r\nkernels:\n  k:\n    include: k.cuh\n    host: k<{n}>\n    matrix: {n: [1, 2]}\n    \
                args: {x: i32}\n    unit: n{n}\n  add: {family: elementwise, matrix: {op: add, dtype: f32}}";
    let project = Project::new(spec);
    let generate = |more: &[&str]| {
        let mut generate = project.command("generate");
        generate.arg("--sources-only").args(more);
        generate
    };
    expect_exit(2, &mut generate(&[])).assert_stderr_has(&["entry points", "--skip add"]);
    expect_exit(0, &mut generate(&["--skip=add"]));
    assert_eq!(files(&project.out), ["include/r.cuh", "manifest.json", "src/n1.cu", "src/n2.cu"]);
    let unit = fs::read_to_string(project.out.join("src/n1.cu")).unwrap();
    let code: Vec<&str> =
        unit.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).collect();
    assert_eq!(code, ["#include \"k.cuh\"", "template decltype(k<1>) k<1>;"]);
    expect_exit(0, &mut generate(&["--skip=add", "--check"]));
}
