//! Compiles generated sources for the host, against the fake CUDA runtime in `host/runtime.cpp`.
//!
//! The result has the real library's entry points, and takes host memory as device memory. It
//! also exports the `emulated_*` controls. Undefined arithmetic or a misaligned access in it
//! raises SIGILL; a debugger shows where. The headers under `host/common/` replace those that use cp.async,
//! TMA and the tensor cores.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use kernsmith::emit::{self, Kind};
use kernsmith_plan::Plan;

const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O1",
    "-g1",
    "-fPIC",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fsanitize=alignment,bounds,integer-divide-by-zero,shift,signed-integer-overflow",
    "-fsanitize-undefined-trap-on-error",
    // Its `longjmp` refuses to change stacks.
    "-U_FORTIFY_SOURCE",
    // Even a small convolution then takes its images in several rounds.
    "-DKS_ROUND_BYTES=40000",
    // Two libraries in one process must not share state.
    "-fno-gnu-unique",
];

/// Writes the plan's files under `dir`, and returns `dir/lib/libNAME.so`.
pub fn build(plan: &Plan, dir: &Path, cuda_include: &Path) -> PathBuf {
    let host = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
    let mut sources = vec![host.join("runtime.cpp"), host.join("driver.cpp")];
    for file in emit::emit(plan) {
        let path = dir.join(&file.path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let stand_in =
            Path::new(&file.path).strip_prefix("src/kernsmith").ok().map(|it| host.join(it));
        let stand_in = stand_in.and_then(|path| fs::read_to_string(path).ok());
        fs::write(&path, stand_in.unwrap_or(file.text)).unwrap();
        if matches!(file.kind, Kind::Device(_) | Kind::Entry(_) | Kind::Host | Kind::PythonBinding)
        {
            sources.push(path);
        }
    }

    let objects: Vec<_> = (0..sources.len()).map(|index| dir.join(format!("{index}.o"))).collect();
    let queue = Mutex::new(sources.iter().zip(&objects));
    let next = || queue.lock().unwrap().next();
    let compile = || {
        while let Some((source, object)) = next() {
            let mut compiler = Command::new("g++");
            compiler.args(FLAGS).arg("-include").arg(host.join("device.h"));
            compiler.arg("-I").arg(&host).arg("-isystem").arg(cuda_include);
            compiler.arg("-isystem").arg(cuda_include.join("cccl"));
            compiler.args(plan.search.include_dirs.iter().flat_map(|dir| [Path::new("-I"), dir]));
            run(compiler.args(["-c", "-x", "c++"]).arg(source).arg("-o").arg(object));
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(compile))));

    fs::create_dir_all(dir.join("lib")).unwrap();
    let library = dir.join(format!("lib/lib{}.so", plan.name));
    let link = ["-shared", "-Wl,-Bsymbolic", "-Wl,--no-undefined", "-o"];
    run(Command::new("g++").args(link).arg(&library).args(&objects).arg("-ldl"));
    library
}

fn run(command: &mut Command) {
    let output = command.output().expect("g++ is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
