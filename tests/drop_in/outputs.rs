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

#[test]
fn sources_alone_keep_the_users_of_a_written_variable_together() {
    let project = Project::new(
        "name: r\narchs: [sm_80]\nkernels:\n  set: {include: set.cuh, host: 'set_gain<0>'}\n  \
         scale: {include: scale.cuh, global: 'scale<{n}>', matrix: {n: 1..=7}}",
    );
    let scale =
        "#include <gain.cuh>\ntemplate <int N> __global__ void scale(float* x) { *x *= N * gain; }";
    project.write("scale.cuh", scale);
    let units = |gain: &str, set: &str, flags: &[&str]| {
        project.write("inner/gain.cuh", &format!("#pragma once\n{gain} float gain = 2;"));
        project.write(
            "set.cuh",
            &format!("#include <gain.cuh>\ntemplate <int> void set_gain(float to) {{ {set}; }}"),
        );
        let outcome =
            expect_exit(0, command(&project, "generate").arg("--sources-only").args(flags));
        (files(&project.out.join("src")).len(), outcome.stderr)
    };
    let write = "cudaMemcpyToSymbol(gain, &to, 4)";
    let (count, notes) = units("__constant__", write, &["-Iinner"]);
    assert!(count == 1 && notes.contains("the device variable `gain`"), "{count}: {notes}");
    for read_only in ["__constant__", "__device__", "const __device__"] {
        let (count, notes) = units(read_only, "", &["-Iinner"]);
        assert!(count >= 4 && !notes.contains("unit"), "{read_only}: {count}: {notes}");
    }
    let (count, notes) = units("__constant__", write, &[]);
    assert!(count == 1 && notes.contains("gain.cuh: No such file"), "{count}: {notes}");
}
