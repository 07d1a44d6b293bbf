//! Slims the installed PyTorch and NVIDIA's libraries, and compares what they compute.

mod extensions;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;
use test_support::{expect_exit, root, target_tmp};

use crate::{record, slim};

const PACKAGES: [&str; 2] = ["torch", "nvidia"];
/// These hold a few hundred kilobytes of device code between them, and are not among the 20
/// libraries that the target is for.
const ALMOST_WITHOUT_DEVICE_CODE: [&str; 4] = ["nvperf", "checkpoint", "cufftw", "cudnn_graph"];

fn site_packages() -> PathBuf {
    let locate = "import importlib.util as util; print(util.find_spec('torch').origin)";
    let origin = expect_exit(0, Command::new("python3").args(["-c", locate])).stdout;
    Path::new(origin.trim_end()).ancestors().nth(2).unwrap().into()
}

/// Returns a folder of slimmed packages, and the reports on their files.
fn slimmed(flags: &[&str]) -> (TempDir, Vec<Value>) {
    let folder = tempfile::tempdir_in(target_tmp()).unwrap();
    let files = PACKAGES.into_iter().flat_map(|package| {
        let report = slim(&site_packages().join(package), &folder.path().join(package), flags);
        report["files"].as_array().unwrap().clone()
    });
    let files = files.collect();
    (folder, files)
}

fn bytes_of(files: &[Value], name: &str) -> u64 {
    let file = files.iter().find(|file| file["name"].as_str().unwrap().ends_with(name));
    file.unwrap()["after_bytes"].as_u64().unwrap()
}

/// `python` is a command line that ends in the interpreter. It takes `packages` before its own.
fn run(python: &mut Command, packages: Option<&TempDir>, workload: &str) -> Value {
    python.arg(root().join("tests/slim/pytorch/workloads.py")).arg(workload);
    python.env("CUBLAS_WORKSPACE_CONFIG", ":4096:8");
    python.envs(packages.map(|folder| ("PYTHONPATH", folder.path())));
    let started = Instant::now();
    let mut printed = expect_exit(0, python).json();
    let seconds = started.elapsed().as_secs_f64();
    if let Some(folder) = packages {
        let files = printed["files"].as_array().unwrap();
        let under = |site: &Path, package| {
            files.iter().find(|it| Path::new(it.as_str().unwrap()).starts_with(site.join(package)))
        };
        let (original, copy) = (site_packages(), folder.path().canonicalize().unwrap());
        for package in PACKAGES {
            assert!(under(&copy, package).is_some(), "{files:?}");
            assert_eq!(under(&original, package), None);
        }
    }
    if workload == "model" {
        printed["result"]["seconds"] = seconds.into();
        println!("{seconds:.1} s, {} s for a step", printed["result"]["step_seconds"]);
    }
    printed["result"].take()
}

fn python() -> Command {
    Command::new("python3")
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch 2.11"]
fn gpu_pytorch_gives_the_same_bits_with_one_architecture() {
    let (packages, files) = slimmed(&["--arch=sm_90", "--strip", "--nvidia"]);
    assert!(bytes_of(&files, "libtorch_cuda.so") <= 145_000_000);
    let before = run(&mut python(), None, "operations");
    let results = before.as_object().unwrap();
    assert!(results.len() >= 300 && !results.values().any(Value::is_null), "{before}");
    assert_eq!(run(&mut python(), Some(&packages), "operations"), before);
    println!("{} operations give the same bits", results.len());
}

#[test]
#[ignore = "needs a Hopper GPU and PyTorch 2.11"]
fn gpu_every_recorded_pytorch_operation_gives_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let usage = folder.path().join("usage.jsonl");
    let before = run(record(&usage).arg("python3"), None, "operations");
    let (packages, _) = slimmed(&["--usage", usage.to_str().unwrap(), "--nvidia"]);
    assert_eq!(run(&mut python(), Some(&packages), "operations"), before);
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn gpu_pytorchs_own_profiler_does_not_end_the_recording_unnoticed() {
    let folder = tempfile::tempdir().unwrap();
    let usage = folder.path().join("usage.jsonl");
    run(record(&usage).arg("python3"), None, "profiled");
    let lines = fs::read_to_string(usage).unwrap();
    println!("{:?}", lines.lines().find(|line| line.contains("incomplete")));
    assert!(lines.contains("DeviceScan") != lines.contains("\"incomplete\""), "{lines}");
}

#[test]
#[ignore = "needs a Hopper GPU, PyTorch 2.11 and torchvision"]
fn gpu_a_recorded_model_runs_as_before_from_small_libraries() {
    let usage = target_tmp().join("model-usage.jsonl");
    fs::write(&usage, "").unwrap();
    let first = run(record(&usage).arg("python3"), None, "model");
    let flags = ["--usage", usage.to_str().unwrap(), "--arch=sm_90", "--strip", "--nvidia"];
    let (packages, files) = slimmed(&flags);
    // Writing the copies to the disk must not count as the time of a run.
    expect_exit(0, Command::new("sync").arg("--file-system").arg(packages.path()));
    // The step is bound by the host, whose speed drifts by more than the margin. So the runs take
    // turns, and each figure is the best of its three.
    let rounds = [(); 3].map(|()| {
        let again = tempfile::NamedTempFile::new().unwrap();
        [
            run(&mut python(), None, "model"),
            run(&mut python(), Some(&packages), "model"),
            run(record(again.path()).arg("python3"), None, "model"),
        ]
    });
    let figures = |key: &str| {
        let each = |kind: usize| rounds.each_ref().map(|it| it[kind][key].as_f64().unwrap());
        [0, 1, 2].map(each)
    };

    let is_library = |file: &&Value| {
        let name = file["name"].as_str().unwrap();
        let is_minor = ALMOST_WITHOUT_DEVICE_CODE.iter().any(|part| name.contains(part));
        file["before_modules"] != 0 && name.contains(".so") && !is_minor
    };
    let libraries: Vec<_> = files.iter().filter(is_library).collect();
    let total = |key: &str| libraries.iter().map(|it| it[key].as_u64().unwrap()).sum::<u64>();
    let own = bytes_of(&files, "libtorch_cuda.so");
    println!(
        "{} libraries: {} bytes, from {}",
        libraries.len(),
        total("after_bytes"),
        total("before_bytes")
    );
    println!("libtorch_cuda.so: {own} bytes");
    for key in ["seconds", "first_result_seconds", "step_seconds", "peak_bytes"] {
        println!("{key} before, after and while recorded: {:.4?}", figures(key));
    }

    let expected = run(&mut python(), None, "operations");
    let found = run(&mut python(), Some(&packages), "operations");
    let ran = found.as_object().unwrap().iter().filter(|(_, digest)| !digest.is_null());
    let (right, wrong): (Vec<_>, Vec<_>) =
        ran.partition(|(name, digest)| expected[name] == **digest);
    println!(
        "of {} unrecorded operations, {} are right",
        found.as_object().unwrap().len(),
        right.len()
    );
    assert_eq!(wrong, []);

    assert!(rounds.iter().flatten().all(|run| run["digests"] == first["digests"]));
    assert_eq!(libraries.len(), 20);
    assert!(own <= 100_000_000 && total("after_bytes") <= 800_000_000);
    let best = |key| figures(key).map(|runs| runs.into_iter().fold(f64::INFINITY, f64::min));
    let ([whole, _, whole_recorded], [step, after, recorded]) =
        (best("seconds"), best("step_seconds"));
    assert!(whole_recorded <= 1.2 * whole && recorded <= 1.2 * step);
    assert!(after <= 1.03 * step);
}
