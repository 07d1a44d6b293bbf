//! Launchers that take their stream anywhere or nowhere, and launches of every kind.

use std::process::Command;

use test_support::{Project, expect_exit, root};

use crate::{Cuda, command, project};

#[test]
fn each_launcher_gets_what_it_takes() {
    let project = project("launchers");
    let outcome = expect_exit(0, command(&project, "build").arg("--emit=static"));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let program = project.path("program");
    let mut compiler = Cuda::StandIn.compiler(&program);
    compiler.arg(project.path("recorded.cpp")).arg("-I").arg(root().join("tests/templates"));
    compiler.arg("-I").arg(project.out.join("include")).arg(project.out.join("lib/libas_is.a"));
    Cuda::StandIn.link(&mut compiler);
    expect_exit(0, &mut Command::new(program));

    project.write(
        "caller.rs",
        "include!(\"out/rust/as_is.rs\");\n\
         pub fn call(stream: &impl kernsmith_runtime::Stream, x: &mut impl kernsmith_runtime::BufferMut<Element = i32>) {\n\
         let _ = unsafe { (with_context(stream, &mut [0_u64; 2], x), fill(stream, x, 8)) };\n}",
    );
    let mut rustc = test_support::rust::with_runtime("rustc", &project.path(""));
    expect_exit(
        0,
        rustc.args(["--edition=2024", "--crate-type=lib"]).arg(project.path("caller.rs")),
    );
}

#[test]
fn what_cannot_work_is_refused() {
    let cases = [
        ("global: k, args: {s: stream}, launch: {grid: 1, block: 1}", "takes no stream"),
        ("host: k, args: {a: stream, b: stream}", "second stream"),
        ("global: k, args: {p: 'mut cpp(\"P\")'}, launch: {grid: 1, block: 1}", "cannot be `mut`"),
        ("host: k, launch_args: {x: 'f32[4]'}", "only a scalar"),
        ("host: k, launch_args: {x: f16}", "cannot read a scalar of this type"),
        ("host: k, args: {n: i32}, launch_args: {n: i32}", "appears twice"),
        ("global: k, launch: {grid: 2, block: 1, cluster: 2}", "sm_80 has no clusters"),
        ("global: k, launch: {grid: 2, block: 1, cluster: [8, 4]}", "cannot have 32 blocks"),
    ];
    for (keys, message) in cases {
        let project = Project::new(&format!("name: r\narchs: 80\nkernels:\n  k: {{{keys}}}"));
        expect_exit(2, &mut project.command("generate")).assert_stderr_has(&[message]);
    }
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch"]
fn gpu_launchers_run_in_their_streams_order() {
    let project = project("launchers");
    expect_exit(0, &mut command(&project, "build"));
    let mut python = Command::new("python3");
    python
        .arg(project.path("on_gpu.py"))
        .current_dir(project.out.join("python"))
        .env("PYTHONPATH", ".");
    assert_eq!(expect_exit(0, &mut python).stdout, "right\n");
}
