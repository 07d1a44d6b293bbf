//! candle's kernels, through `kernsmith::Build`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{expect_exit, target_tmp, toolchain};

use super::example;
use crate::kernels;

const THREE: [&str; 3] = ["affine_f32", "bmul_f32", "urelu_f32"];

fn cargo(command: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--quiet"]).current_dir(example("candle"));
    cargo.env("CARGO_TARGET_DIR", target_tmp().join("candle")).env("CARGO_PROFILE_DEV_DEBUG", "0");
    cargo
}

fn program(features: &str) -> PathBuf {
    expect_exit(0, cargo("build").args(["--features", features]));
    target_tmp().join("candle/debug/example-candle")
}

/// Compiles a source with the flags of candle's own build script, and returns its sm_90 cubin.
fn as_candle_builds(source: &Path, folder: &Path) -> PathBuf {
    let mut nvcc = Command::new(toolchain().nvcc);
    nvcc.args([
        "--expt-relaxed-constexpr",
        "-std=c++17",
        "-O3",
        "-arch=sm_90",
        "-cubin",
        "-o",
        "own.cubin",
    ]);
    expect_exit(0, nvcc.arg(source).current_dir(folder));
    folder.join("own.cubin")
}

/// Lists each sm_90 kernel's name with the digest of its machine code.
fn machine_code(file: &Path) -> BTreeSet<(String, u128)> {
    let inventory = kernsmith_binary::inventory::of_paths(&[file.to_owned()], &()).unwrap();
    let audit = kernsmith_binary::scan::scan(inventory, &()).unwrap();
    let modules = audit
        .inventory
        .modules
        .iter()
        .zip(&audit.contents)
        .filter(|(module, _)| module.arch.sm == 90);
    let functions = modules.flat_map(|(_, contents)| &contents.functions).filter(|it| it.is_kernel);
    functions.map(|it| (audit.names[it.name as usize].to_string(), it.digest)).collect()
}

#[test]
#[ignore = "downloads candle-kernels, and takes ten minutes of CPU time"]
fn peers_every_kernel_has_candles_name_and_machine_code() {
    let three = program("three-kernels");
    assert_eq!(Vec::from_iter(kernels(&three)), THREE);
    let of_three = machine_code(&three);
    let ours = machine_code(&program(""));

    let metadata = expect_exit(0, cargo("metadata").arg("--format-version=1")).json();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "candle-kernels");
    let sources =
        Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src");
    let sources = fs::read_dir(sources).unwrap().map(|entry| entry.unwrap().path());
    // candle links the last of these into a static library, and loads the others as PTX.
    let sources = sources
        .filter(|it| it.extension().is_some_and(|it| it == "cu") && !it.ends_with("mmvq_gguf.cu"));
    let folder = tempfile::tempdir().unwrap();
    let own: BTreeSet<_> =
        sources.flat_map(|it| machine_code(&as_candle_builds(&it, folder.path()))).collect();
    println!("{} kernels", own.len());
    assert!(own == ours, "{:?}", own.symmetric_difference(&ours));
    assert!(of_three.is_subset(&own));
}

#[test]
#[ignore = "needs a GPU, and downloads candle-kernels"]
fn gpu_cudarc_loads_the_modules_by_candles_names() {
    for features in ["three-kernels", ""] {
        let program = program(features);
        let printed = expect_exit(0, &mut Command::new(&program)).stdout;
        assert!(printed.ends_with("[5.0, 0.0, 0.0, 2.0, 9.0]\n"), "{printed}");
        assert_eq!(printed.starts_with("3 kernels in 3 modules"), !features.is_empty());
    }
}
