//! Units that nvcc compiled, and libraries and programs that print the containers they hold.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{cached, expect_exit, root, toolchain};

pub const GPUS: [u16; 6] = [75, 80, 89, 90, 100, 103];

pub struct Unit {
    pub name: &'static str,
    targets: &'static [&'static str],
    flags: &'static [&'static str],
    /// By CUDA's rules, the driver takes this on each of `GPUS`.
    pub chosen: [&'static str; 6],
}

pub const UNITS: [Unit; 5] = [
    Unit {
        name: "usual",
        targets: &["sm_80", "sm_86", "sm_90", "compute_90"],
        flags: &["-DWORDS=9000"],
        chosen: ["", "sm_80", "sm_86", "sm_90", "compute_90", "compute_90"],
    },
    Unit {
        name: "suffixes",
        targets: &["sm_90a", "sm_90", "sm_100f", "compute_100a"],
        flags: &["-DWORDS=20000", "--compress-mode=size"],
        chosen: ["", "", "", "sm_90a", "sm_100f", "sm_100f"],
    },
    Unit {
        name: "text",
        targets: &["compute_75", "compute_86", "sm_100a"],
        flags: &["-DWORDS=3000", "--no-compress"],
        chosen: ["compute_75", "compute_75", "compute_86", "compute_86", "sm_100a", "compute_86"],
    },
    Unit {
        name: "variables",
        targets: &["sm_80", "sm_90"],
        flags: &["-DWORDS=10", "-DWITHOUT_KERNEL"],
        chosen: ["", "sm_80", "sm_80", "sm_90", "", ""],
    },
    ARRAY,
];

/// The probe also holds this unit twice as a plain array.
pub const ARRAY: Unit = Unit {
    name: "array",
    targets: &["sm_75", "sm_90"],
    flags: &["-DWORDS=30000"],
    chosen: ["sm_75", "", "", "sm_90", "", ""],
};

pub fn source(name: &str) -> PathBuf {
    root().join("tests/slim/host").join(name)
}

impl Unit {
    fn compile(&self, extension: &str, targets: &[&str], flags: &[&str]) -> PathBuf {
        let name = format!("{}.{extension}", self.name);
        let recipe = (fs::read(source("unit.cu")).unwrap(), targets, self.flags, flags);
        cached(&name, recipe, |folder| {
            let mut nvcc = Command::new(toolchain().nvcc);
            nvcc.args(targets.iter().map(|code| gencode(code))).args(self.flags).args(flags);
            nvcc.arg(format!("-DUNIT={}", self.name)).arg(source("unit.cu"));
            expect_exit(0, nvcc.arg("-o").arg(folder.join(&name)));
        })
    }

    pub fn object(&self, compiler: &str) -> PathBuf {
        self.compile("o", self.targets, &["-c", "-Xcompiler=-fPIC", "-ccbin", compiler])
    }

    pub fn fatbin(&self) -> PathBuf {
        self.compile("fatbin", self.targets, &["-fatbin"])
    }

    /// This is what the driver would load on Hopper, if it had to compile the unit's PTX.
    pub fn compiled_from_ptx(&self) -> PathBuf {
        self.compile("cubin", &["sm_90"], &["-cubin", "-Xptxas=-O1"])
    }

    pub fn kernel(&self) -> String {
        format!("_ZN{}{}7look_upEPj", self.name.len(), self.name)
    }
}

pub fn gencode(code: &str) -> String {
    format!("-gencode=arch={},code={code}", code.replace("sm", "compute"))
}

fn host_object(compiler: &str, name: &str, text: &str) -> PathBuf {
    let arrays = ARRAY.fatbin().with_file_name("");
    cached(name, (compiler, text, &arrays), |folder| {
        fs::write(folder.join("source.cpp"), text).unwrap();
        let mut compile = Command::new(compiler);
        compile.args(["-c", "-O1", "-g", "-fPIC", "source.cpp", "-o", name, "-I"]).arg(&arrays);
        expect_exit(0, compile.current_dir(folder));
    })
}

pub fn probe_object(compiler: &str) -> PathBuf {
    host_object(compiler, "probe.o", &fs::read_to_string(source("probe.cpp")).unwrap())
}

pub fn main_object(compiler: &str) -> PathBuf {
    host_object(compiler, "main.o", "extern \"C\" int probe();\nint main() { return probe(); }\n")
}

/// A shared library of all the units.
pub fn library(flags: &[&str]) -> PathBuf {
    let objects: Vec<_> =
        UNITS.iter().map(|unit| unit.object("g++")).chain([probe_object("g++")]).collect();
    cached("libprobe.so", (flags, &objects), |folder| {
        let mut link = Command::new("g++");
        link.args(["-shared", "-o", "libprobe.so"]).args(flags).args(&objects);
        expect_exit(0, link.current_dir(folder));
    })
}

/// Loads a library, and returns what its probe prints.
pub fn probe(library: &Path) -> String {
    let script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).probe()";
    expect_exit(0, Command::new("python3").args(["-S", "-c", script]).arg(library)).stdout
}

/// Drops the checksums from a probe's lines, and the last line, which is about no container.
pub fn targets(printed: &str) -> Vec<String> {
    assert!(printed.ends_with("no container, 42\n"), "{printed}");
    let line = |line: &str| {
        let entries = line.split_whitespace().map(|entry| entry.split(':').next().unwrap());
        entries.collect::<Vec<_>>().join(" ")
    };
    printed.lines().take(printed.lines().count() - 1).map(line).collect()
}

/// These are the `targets` of `library` for sm_90 alone.
pub const ON_HOPPER: [&str; 7] =
    ["sm_90", "sm_90a", "compute_86", "sm_90", "sm_90", "sm_90", "sm_90"];
