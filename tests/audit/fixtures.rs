//! sample.cu, compiled on demand. What has been compiled stays in the target folder.
#![allow(dead_code, reason = "a filtered run uses a part")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use test_support::{cached, expect_exit, toolchain};

pub const SOURCE: &str = include_str!("sample.cu");
/// In each cubin and PTX module: four of `reverse<T, Block>`, `apply`, `look_up` and `shuffle`.
pub const KERNELS: usize = 7;
/// Of `noise_table`.
pub const TABLE_BYTES: u64 = 8192;

/// Cubins for sm_80 and sm_90, and PTX for sm_80.
pub const USUAL_ARCHS: &str = "-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]";

/// An object with `USUAL_ARCHS`, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Uncompressed,
    Lz4,
    /// `--compress-mode=size`
    Zstd,
    /// Relocatable, and so with `blend` as a function of its own.
    Rdc,
    /// A .fatbin with the sm_90 cubin that a device link makes of `Rdc`.
    DeviceLinked,
    /// A .fatbin with LTO code for sm_90.
    Lto,
    /// A .fatbin with `-lineinfo`.
    LineInfo,
    /// A .fatbin with `-G`.
    Debug,
    /// A .fatbin with cubins for sm_90a and sm_100f.
    Suffixes,
    /// A .fatbin with PTX for sm_80.
    PtxOnly,
    /// For sm_90a.
    Cubin,
    /// With nvcc's default compression: of the PTX alone.
    Fatbin,
    /// For sm_80.
    Ptx,
    /// Of `Uncompressed` and `Zstd`, as uncompressed.o and zstd.o.
    Archive,
    /// Of the same.
    ThinArchive,
    /// Of `Zstd`.
    SharedLibrary,
    /// Of `Uncompressed`. It cannot run.
    Executable,
}

/// The file. Copy it before you change it.
pub fn path(mode: Mode) -> PathBuf {
    let object = |name, flags: &[&str]| compile(name, &[&["-c", USUAL_ARCHS], flags].concat());
    let fatbin = |name, flags: &[&str]| compile(name, &[&["-fatbin"], flags].concat());
    let members = || [path(Mode::Uncompressed), path(Mode::Zstd)];
    match mode {
        Mode::Uncompressed => object("uncompressed.o", &["--no-compress"]),
        Mode::Lz4 => object("lz4.o", &["--compress-mode=speed", "-Xfatbin=-compress-all"]),
        Mode::Zstd => object("zstd.o", &["--compress-mode=size"]),
        Mode::Rdc => object("rdc.o", &["-rdc=true"]),
        Mode::DeviceLinked => {
            let nvcc = toolchain().nvcc;
            let flags =
                ["-dlink", "-fatbin", "-cudadevrt=none", "-gencode=arch=compute_90,code=sm_90"];
            let link = [&[nvcc.to_str().unwrap()], &flags[..], &["-o"]].concat();
            combine("linked.fatbin", &link, &[path(Mode::Rdc)])
        }
        Mode::Lto => fatbin("lto.fatbin", &["-rdc=true", "-gencode=arch=compute_90,code=lto_90"]),
        Mode::LineInfo => fatbin("lineinfo.fatbin", &[USUAL_ARCHS, "-lineinfo"]),
        Mode::Debug => fatbin("debug.fatbin", &[USUAL_ARCHS, "-G"]),
        Mode::Suffixes => fatbin(
            "suffixes.fatbin",
            &["-gencode=arch=compute_90a,code=sm_90a", "-gencode=arch=compute_100f,code=sm_100f"],
        ),
        Mode::PtxOnly => fatbin("ptx.fatbin", &["-gencode=arch=compute_80,code=compute_80"]),
        Mode::Cubin => compile("sample.cubin", &["-cubin", "-arch=sm_90a"]),
        Mode::Fatbin => fatbin("sample.fatbin", &[USUAL_ARCHS]),
        Mode::Ptx => compile("sample.ptx", &["-ptx", "-arch=compute_80"]),
        Mode::Archive => combine("libsample.a", &["ar", "qcD"], &members()),
        Mode::ThinArchive => combine("libthin.a", &["ar", "qcDT"], &members()),
        Mode::SharedLibrary => {
            combine("libsample.so", &["c++", "-shared", "-o"], &[path(Mode::Zstd)])
        }
        Mode::Executable => {
            let link = ["c++", "-no-pie", "-Wl,--unresolved-symbols=ignore-all", "-o"];
            combine("sample", &link, &[path(Mode::Uncompressed)])
        }
    }
}

/// `nvcc FLAGS sample.cu -o NAME`. Each run costs a second or two, so prefer a `Mode`.
pub fn compile(name: &str, flags: &[&str]) -> PathBuf {
    compile_text(name, SOURCE, flags)
}

/// The same, of another text than the sample's.
pub fn compile_text(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let nvcc = toolchain();
    cached(name, (source, flags, &nvcc.nvcc, nvcc.version.to_string()), |folder| {
        fs::write(folder.join("sample.cu"), source).unwrap();
        let mut command = Command::new(&nvcc.nvcc);
        command.args(["--extended-lambda", "-Xcompiler=-fPIC", "sample.cu", "-o", name]);
        expect_exit(0, command.args(flags).current_dir(folder));
    })
}

/// `COMMAND NAME INPUTS`, with copies of the inputs beside the result.
fn combine(name: &str, command: &[&str], inputs: &[PathBuf]) -> PathBuf {
    cached(name, (command, inputs), |folder| {
        let mut tool = Command::new(command[0]);
        tool.args(&command[1..]).arg(name).current_dir(folder);
        for input in inputs {
            let input_name = input.file_name().unwrap();
            fs::copy(input, folder.join(input_name)).unwrap();
            tool.arg(input_name);
        }
        expect_exit(0, &mut tool);
    })
}
