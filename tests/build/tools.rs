//! Looks into libraries, and builds programs around them.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith_binary::fatbin::Module;
use kernsmith_binary::inventory;
use test_support::{expect_exit, toolchain};

/// A second home for the toolkit: nvcc is copied, and the rest is linked.
pub fn toolkit_in(folder: &Path) -> PathBuf {
    let nvcc = toolchain().nvcc;
    let bin = nvcc.parent().unwrap();
    fs::create_dir_all(folder.join("bin")).unwrap();
    expect_exit(0, Command::new("cp").arg(&nvcc).arg(folder.join("bin")));
    for (from, to) in [(bin, folder.join("bin")), (bin.parent().unwrap(), folder.to_owned())] {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            if !to.join(entry.file_name()).exists() {
                symlink(entry.path(), to.join(entry.file_name())).unwrap();
            }
        }
    }
    folder.join("bin/nvcc")
}

pub fn device_code(file: &Path) -> Vec<Module> {
    inventory::of_paths(&[file.to_owned()], &()).unwrap().modules
}

/// Demangled. `flag` is `--dynamic` or `--extern-only`.
pub fn exports(file: &Path, flag: &str) -> BTreeSet<String> {
    symbols(file, &[flag, "--defined-only"])
}

pub fn symbols(file: &Path, flags: &[&str]) -> BTreeSet<String> {
    let listing = expect_exit(0, Command::new("nm").arg("--demangle").args(flags).arg(file)).stdout;
    let name_column = "0000000000000000 T ".len();
    let symbols = listing.lines().filter(|line| !line.ends_with(':'));
    symbols.filter_map(|line| line.get(name_column..)).map(str::to_owned).collect()
}

/// Links `inputs` into `folder`/program, with the static CUDA runtime or the shared one.
pub fn link(linker: &str, folder: &Path, inputs: &[PathBuf], shared_cudart: bool) -> PathBuf {
    let (toolchain, program) = (toolchain(), folder.join("program"));
    let cudart = if shared_cudart { toolchain.shared_cudart() } else { toolchain.static_cudart() };
    let mut link = Command::new(linker);
    link.args(inputs).arg(cudart.unwrap()).args(["-ldl", "-lrt", "-lpthread", "-o"]).arg(&program);
    let folders = inputs.iter().filter_map(|input| input.parent()).chain([&*toolchain.lib]);
    expect_exit(0, link.args(folders.map(|folder| format!("-Wl,-rpath,{}", folder.display()))));
    program
}

pub fn without_gpu(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("CUDA_VISIBLE_DEVICES", "-1");
    command
}
