//! Builds stand-ins for NVIDIA's libraries, on which `kernsmith record` works without a GPU.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{cached, expect_exit, root, toolchain};

/// This one library plays both the driver and CUPTI.
pub fn driver() -> PathBuf {
    let source = root().join("tests/support/host/cuda_driver.cpp");
    cached("libcuda.so.1", fs::read(&source).unwrap(), |folder| {
        let mut compile = Command::new("g++");
        compile
            .args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"])
            .arg(&source);
        expect_exit(0, compile.current_dir(folder));
    })
}

pub fn use_driver(record: &mut Command) {
    record.env("KERNSMITH_CUPTI", driver()).env("LD_LIBRARY_PATH", driver().with_file_name(""));
}

/// Returns a `libcudart.so` that runs no kernel, but tells `driver` of each launch.
pub fn runtime() -> PathBuf {
    let sources = ["tests/templates/recording.cpp", "tests/support/host/launch_reports.cpp"]
        .map(|it| root().join(it));
    let texts = sources.each_ref().map(|source| fs::read(source).unwrap());
    cached("libcudart.so", (texts, driver()), |folder| {
        let mut compile = Command::new("g++");
        compile.args(["-std=c++17", "-shared", "-fPIC", "-o", "libcudart.so"]).args(&sources);
        compile.arg("-I").arg(toolchain().include).arg(driver());
        compile.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(driver().with_file_name(""));
        expect_exit(0, compile.current_dir(folder));
    })
}
