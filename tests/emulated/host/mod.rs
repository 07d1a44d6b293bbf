//! Compiles generated sources for the host, against the fake CUDA runtime in `runtime.cpp`.
//!
//! The result has the real library's entry points, and takes host memory as device memory. It
//! also exports the `emulated_*` controls. Undefined arithmetic or a misaligned access in it
//! raises SIGILL; a debugger shows where.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith::emit::{self, Kind};
use kernsmith::plan::Plan;

const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O1",
    "-g1",
    "-shared",
    "-fPIC",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fsanitize=alignment,bounds,integer-divide-by-zero,shift,signed-integer-overflow",
    "-fsanitize-undefined-trap-on-error",
    // Two libraries in one process must not share state.
    "-fno-gnu-unique",
    "-Wl,-Bsymbolic",
    "-Wl,--no-undefined",
];

/// Writes the plan's files under `dir`, and returns `dir/lib/libNAME.so`.
pub fn build(plan: &Plan, dir: &Path, cuda_include: &Path) -> PathBuf {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emulated/host");
    // One translation unit, because parsing CUDA's headers is most of a small unit's time.
    let mut everything = String::new();
    for file in emit::emit(plan) {
        let path = dir.join(&file.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file.text).unwrap();
        if matches!(file.kind, Kind::Device(_) | Kind::Host) {
            everything += &format!("#include \"{}\"\n", file.path);
        }
    }
    let source = dir.join("everything.cpp");
    fs::write(&source, everything).unwrap();

    fs::create_dir_all(dir.join("lib")).unwrap();
    let library = dir.join(format!("lib/lib{}.so", plan.name));
    let mut compiler = Command::new("g++");
    compiler.args(FLAGS).arg("-include").arg(host.join("device.h"));
    compiler.arg("-isystem").arg(cuda_include).arg("-isystem").arg(cuda_include.join("cccl"));
    compiler.arg(source).arg(host.join("runtime.cpp")).arg("-o").arg(&library);
    let output = compiler.output().expect("g++ is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    library
}
