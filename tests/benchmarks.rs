//! Size and speed against peers. Run with `--nocapture` to see the figures.

#[path = "benchmarks/timings.rs"]
mod timings;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::inventory;
use tempfile::TempDir;
use test_support::{expect_exit, kernsmith, root, toolchain};

const SIZE_SPEC: &str = "tests/specs/size-vs-pytorch.yaml";
const SPEED_SPEC: &str = "tests/benchmarks/speed.yaml";

fn benchmark_file(name: &str) -> PathBuf {
    root().join("tests/benchmarks").join(name)
}

fn build(spec: &str, arch: &str) -> (TempDir, serde_json::Value) {
    let out = tempfile::tempdir().unwrap();
    let mut command = kernsmith();
    command.arg("build").arg(root().join(spec)).args(["--json", "--arch", arch, "-o"]);
    let report = expect_exit(0, command.arg(out.path())).json();
    (out, report)
}

fn stored_and_raw(report: &serde_json::Value) -> [u64; 2] {
    ["stored_bytes", "raw_bytes"].map(|key| report[key].as_u64().unwrap())
}

/// nvcc, set up to use the library built in `library`.
fn nvcc(library: &Path, arch: &str) -> Command {
    let toolchain = toolchain();
    let mut command = Command::new(&toolchain.nvcc);
    command.current_dir(library);
    command.args(["-std=c++17", "-O3", "--extended-lambda", "-Iinclude", "-Isrc"]);
    command.arg(format!("-arch={arch}")).arg("-L").arg(&toolchain.lib);
    command
}

/// Runs a benchmark while no other has the GPU. It fails if it misses its targets.
fn run_alone(command: &mut Command) {
    static GPU: Mutex<()> = Mutex::new(());
    let _turn = GPU.lock().unwrap_or_else(PoisonError::into_inner);
    println!("{}", expect_exit(0, command).stdout);
}

#[test]
fn device_code_is_smaller_than_pytorchs_and_than_with_lambdas() {
    let (out, report) = build(SIZE_SPEC, "sm_90");
    let [stored, raw] = stored_and_raw(&report);

    let mut compile = nvcc(out.path(), "compute_90");
    compile.args(["-code=sm_90", "-c", "-o", "lambdas.o"]).arg(benchmark_file("lambdas.cu"));
    expect_exit(0, &mut compile);
    let entries = inventory::of_paths(&[out.path().join("lambdas.o")], &()).unwrap().modules;
    assert_eq!(entries.len(), 1, "one cubin, and no PTX");
    let with_lambdas = entries[0].raw_bytes;

    println!("{stored} bytes stored, {raw} raw; with lambdas, {with_lambdas} raw");
    // A quarter and a tenth of what PyTorch 2.11 has for these operations and types.
    assert!(stored <= 170_000 && raw <= 2_400_000, "{stored} bytes stored, {raw} raw");
    assert!(raw * 10 <= with_lambdas * 9, "{raw} bytes against {with_lambdas}");
}

#[test]
#[ignore = "needs PyTorch 2.11 for CUDA, and cuobjdump"]
fn gpu_device_code_is_a_quarter_of_the_installed_pytorchs() {
    // A kernel name from each of the four units that hold the operations of SIZE_SPEC.
    const UNITS: [&str; 4] = [
        "BitwiseAndFunctor",
        "lshift_kernel_cuda",
        "div_floor_kernel_cuda",
        "div_trunc_kernel_cuda",
    ];
    let locate = "import importlib.util as util; print(util.find_spec('torch').origin)";
    let package = expect_exit(0, Command::new("python3").args(["-c", locate])).stdout;
    let library = Path::new(package.trim_end()).with_file_name("lib/libtorch_cuda.so");

    // cuobjdump names each cubin's kernels, in the order of the file, but gives no sizes.
    let mut list = Command::new(toolchain().nvcc.with_file_name("cuobjdump"));
    let listing = expect_exit(0, list.args(["-res-usage", "-arch", "sm_90"]).arg(&library)).stdout;
    let listings: Vec<&str> = listing.split("Fatbin elf code:").skip(1).collect();
    let mut cubins = inventory::of_paths(&[library], &()).unwrap().modules;
    cubins.retain(|entry| entry.arch.sm == 90 && entry.kind == Kind::Cubin);
    assert_eq!(cubins.len(), listings.len());

    let (mut kernels, mut their_stored, mut their_raw) = (0, 0, 0);
    for unit in UNITS {
        let index = listings.iter().position(|names| names.contains(unit)).expect(unit);
        kernels += listings[index].matches(" Function ").count();
        their_stored += cubins[index].stored_bytes();
        their_raw += cubins[index].raw_bytes;
    }
    let (_, report) = build(SIZE_SPEC, "sm_90");
    let [stored, raw] = stored_and_raw(&report);
    println!("PyTorch: {kernels} kernels, {their_stored} bytes stored, {their_raw} raw");
    println!("ours: {} kernels, {stored} bytes stored, {raw} raw", report["instances"]);
    assert!(stored * 4 <= their_stored && raw * 10 <= their_raw);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_functors_are_as_fast_as_lambdas() {
    let (out, _) = build(SIZE_SPEC, "native");
    let sources = ["lambda_speed.cu", "lambdas.cu"].map(benchmark_file);
    expect_exit(0, nvcc(out.path(), "native").args(sources).args(["lib/libbinary.a", "-o", "run"]));
    run_alone(&mut Command::new(out.path().join("run")));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_call_costs_about_one_launch() {
    let (out, _) = build(SPEED_SPEC, "native");
    let source = benchmark_file("call_cost.cu");
    expect_exit(0, nvcc(out.path(), "native").arg(source).args(["lib/libspeed.a", "-o", "run"]));
    run_alone(&mut Command::new(out.path().join("run")));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_bandwidth_meets_its_targets() {
    let (out, _) = build(SPEED_SPEC, "native");
    run_alone(Command::new("python3").arg(benchmark_file("speed.py")).arg(out.path()));
}

#[test]
#[ignore = "needs a GPU, PyTorch, Triton and apache-tvm-ffi"]
fn gpu_python_calls_cost_less_than_their_peers() {
    let (out, _) = build("tests/benchmarks/calls.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("call_peers.py")).arg(out.path()));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_small_tensors_keep_up_with_pytorch() {
    let (out, _) = build("tests/benchmarks/small.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("small_peers.py")).arg(out.path()));
}

#[test]
fn scans_fit_in_200_000_stored_bytes() {
    let [stored, raw] = stored_and_raw(&build("tests/specs/scan.yaml", "sm_90").1);
    println!("scan.yaml: {stored} stored bytes, {raw} raw");
    assert!((1..=200_000).contains(&stored), "{stored}");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_scans_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/scans.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("scan_peers.py")).arg(out.path()));
    sweep_extents("scan", out.path());
}

#[test]
fn reductions_fit_in_60_000_stored_bytes() {
    let [stored, raw] = stored_and_raw(&build("tests/specs/reduce.yaml", "sm_90").1);
    println!("reduce.yaml: {stored} stored bytes, {raw} raw");
    assert!((1..=60_000).contains(&stored), "{stored}");
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_reductions_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/reductions.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("reduce_peers.py")).arg(out.path()));
    sweep_extents("reduce", out.path());
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_casts_meet_their_target() {
    let (out, _) = build("tests/benchmarks/casts.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("cast_peers.py")).arg(out.path()));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_layers_meet_their_targets() {
    let (out, _) = build("tests/benchmarks/layers.yaml", "native");
    run_alone(Command::new("python3").arg(benchmark_file("layer_peers.py")).arg(out.path()));
}

fn sweep_extents(family: &str, library: &Path) {
    let plot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{family}-sweep.svg"));
    run_alone(
        Command::new("python3").arg(benchmark_file("sweep.py")).arg(family).arg(library).arg(plot),
    );
}
