//! `-rdc` and `-dlto` in Kernsmith's own build.

use std::fs;
use std::process::Command;

use test_support::{Project, expect_exit, kernsmith};

use crate::{Cuda, command, project};

const MODES: [&str; 2] = ["-rdc=true", "-dlto"];

fn built(mode: &str) -> Project {
    let project = project("relocatable");
    project.write("spec.yaml", &fs::read_to_string(&project.spec).unwrap().replace(MODES[0], mode));
    let outcome = expect_exit(0, &mut command(&project, "build"));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    project
}

#[test]
fn units_call_each_others_device_code() {
    for mode in MODES {
        let project = built(mode);
        let library = project.out.join("lib/liblinked.so");
        let inventory =
            kernsmith_binary::inventory::of_paths(std::slice::from_ref(&library), &()).unwrap();
        let linked = inventory.units.iter().find(|unit| unit.section == ".nv_fatbin").unwrap();
        let archs = inventory.modules[linked.modules.clone()].iter().map(|it| it.arch.sm);
        assert_eq!(Vec::from_iter(archs), [80, 90], "{mode}");
        // SAFETY: The library only registers its code.
        unsafe { libloading::Library::new(&library) }.unwrap();
        expect_exit(0, kernsmith().arg("audit").arg(library));
    }
}

#[test]
fn only_an_archive_may_leave_device_code_to_its_program() {
    let project = project("relocatable");
    let outcome = expect_exit(1, command(&project, "build").arg("--only=kernel"));
    outcome.assert_stderr_has(&["twice", "--emit static"]);
    let outcome =
        expect_exit(0, command(&project, "build").args(["--only=kernel", "--emit=static"]));
    outcome.assert_stderr_has(&["your program must link its device code"]);
}

#[test]
fn one_kernel_cannot_be_linked_in_two_forms() {
    let spec = "name: r\nkernels:\n  k: {global: k<1>, matrix: {n: [1, 2]}, defines: {N: '{n}'}, flags: -rdc}";
    let outcome = expect_exit(2, &mut Project::new(spec).command("generate"));
    outcome.assert_stderr_has(&["one kernel to the device linker"]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_linked_device_code_runs() {
    for (mode, library) in
        MODES.into_iter().flat_map(|mode| [(mode, "liblinked.a"), (mode, "liblinked.so")])
    {
        let project = built(mode);
        let program = project.path("program");
        let mut compiler = Cuda::Real.compiler(&program);
        compiler.arg(project.path("on_gpu.cpp")).arg("-I").arg(project.out.join("include"));
        Cuda::Real.link(compiler.arg(project.out.join("lib").join(library)));
        let mut run = Command::new(program);
        run.current_dir(project.out.join("lib")).env("LD_LIBRARY_PATH", ".");
        assert_eq!(expect_exit(0, &mut run).stdout, "106\n", "{mode} {library}");
    }
}
