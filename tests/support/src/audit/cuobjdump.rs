//! What NVIDIA's cuobjdump says of a file.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith_binary::model::Resources;

use crate::{expect_exit, pip, toolchain};

const REQUIREMENT: &str = "nvidia-cuda-cuobjdump==13.2.51 \
    --hash=sha256:95c69d3ddf0c2c1f535ec44c3433a66aeee19f588d9d22f73356e20b25f12b50 \
    --hash=sha256:f2f3bc433a91f4ff910841f2de8bc9e7ce92556602d6e363054fe2bb62a587c4";

/// A cubin's functions by name, with the resources of those that are kernels.
pub type Cubin = BTreeMap<String, Option<Resources>>;

fn program() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let beside_nvcc = toolchain().nvcc.with_file_name("cuobjdump");
    let on_path = env::split_paths(&path).map(|folder| folder.join("cuobjdump"));
    [beside_nvcc].into_iter().chain(on_path).find(|path| path.is_file()).unwrap_or_else(|| {
        assert!(
            env::var_os("KERNSMITH_FETCH_TOOLCHAIN").is_some_and(|value| value == "1"),
            "this test needs cuobjdump: put it on PATH, or set KERNSMITH_FETCH_TOOLCHAIN=1"
        );
        pip::install("nvidia/cu13/bin/cuobjdump", REQUIREMENT)
    })
}

pub fn dump(option: &str, file: &Path) -> String {
    expect_exit(0, Command::new(program()).arg(option).arg(file)).stdout
}

pub fn cubins(file: &Path) -> Vec<Cubin> {
    let (usage, symbols) = (dump("-res-usage", file), dump("-symbols", file));
    let tables = symbols.split("symbols:\n").skip(1);
    let cubin = |(usage, symbols): (&str, &str)| {
        let kernels = symbols.lines().filter(|line| line.contains("STO_ENTRY"));
        let kernels: Vec<_> = kernels.filter_map(|line| line.split(' ').next_back()).collect();
        let function = |text: &str| {
            let (name, figures) = text.split_once(":\n").unwrap();
            (name.to_owned(), kernels.contains(&name).then(|| resources(figures)))
        };
        usage.split(" Function ").skip(1).map(function).collect()
    };
    usage.split("Resource usage:\n").skip(1).zip(tables).map(cubin).collect()
}

fn resources(figures: &str) -> Resources {
    let figure = |label| {
        let mut values = figures.split_whitespace().filter_map(|word| word.strip_prefix(label));
        values.next().unwrap().parse().unwrap()
    };
    Resources {
        registers: figure("REG:"),
        shared_bytes: figure("SHARED:"),
        stack_bytes: figure("STACK:"),
    }
}

/// The names of each PTX module's kernels.
pub fn ptx_kernels(file: &Path) -> Vec<Vec<String>> {
    dump("-ptx", file).split("Fatbin ptx code:\n").skip(1).map(entries).collect()
}

pub fn entries(ptx: &str) -> Vec<String> {
    let name = |text: &str| text.split_once('(').unwrap().0.to_owned();
    ptx.split(".entry ").skip(1).map(name).collect()
}
