//! `--what-if`, against real rebuilds.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use test_support::{cached, expect_exit, kernsmith};

use crate::fixtures::{self, Mode, SOURCE, USUAL_ARCHS, compile, compile_text};

pub fn audit(files: &[&Path], changes: &[&str]) -> Value {
    let mut command = kernsmith();
    command.args(["audit", "--json"]).args(files);
    for change in changes {
        command.args(["--what-if", change]);
    }
    expect_exit(0, &mut command).json()
}

#[track_caller]
pub fn assert_within(percent: f64, predicted: &Value, real: &Value, what: &str) {
    let (predicted, real) = (predicted.as_f64().unwrap(), real.as_f64().unwrap());
    let error = (predicted / real - 1.0) * 100.0;
    println!("{what}: {predicted} for {real}, {error:+.2}%");
    assert!(error.abs() <= percent, "{what}: {predicted} is not within {percent}% of {real}");
}

#[track_caller]
fn assert_predicts(file: &Path, changes: &[&str], rebuilt: &Path) {
    let (after, real) = (&audit(&[file], changes)["what_if"]["after"], audit(&[rebuilt], &[]));
    let what = format!("{changes:?} on {}", file.file_name().unwrap().display());
    assert_within(1.0, &after["stored_bytes"], &real["device"]["stored_bytes"], &what);
    assert_within(1.0, &after["raw_bytes"], &real["device"]["raw_bytes"], &what);
    assert_within(1.0, &after["file_bytes"], &real["file_bytes"], &what);
}

fn shared_library(object: &Path) -> PathBuf {
    cached("lib.so", object, |folder| {
        let mut link = Command::new("c++");
        expect_exit(0, link.args(["-shared", "-o", "lib.so"]).arg(object).current_dir(folder));
    })
}

#[test]
fn predicts_each_compression_mode_from_each() {
    let object = |flags: &[&str]| compile("mode.o", &[&["-c", USUAL_ARCHS], flags].concat());
    let builds = [
        ("compress=none", fixtures::path(Mode::Uncompressed)),
        ("compress=size", fixtures::path(Mode::Zstd)),
        ("compress=speed-all", fixtures::path(Mode::Lz4)),
        ("compress=speed", object(&["--compress-mode=speed"])),
        ("compress=balance", object(&["--compress-mode=balance"])),
        ("compress=balance-all", object(&["-Xfatbin=-compress-all"])),
    ];
    for (_, file) in &builds[..3] {
        for (change, rebuilt) in &builds {
            assert_predicts(file, &[change], rebuilt);
        }
    }
}

#[test]
fn compresses_debug_and_relocatable_cubins_unasked_as_nvcc_does() {
    for file in [Mode::Debug, Mode::Rdc, Mode::LineInfo].map(fixtures::path) {
        assert_predicts(&file, &["compress=balance"], &file);
    }
}

#[test]
fn predicts_dropping_an_architecture_or_ptx() {
    let size = |archs| compile("fewer.o", &["-c", "--compress-mode=size", archs]);
    let (raw, zstd) = (fixtures::path(Mode::Uncompressed), fixtures::path(Mode::Zstd));
    let without_sm_80 = size("-gencode=arch=compute_80,code=[sm_90,compute_80]");
    let only_sm_90 = size("-gencode=arch=compute_80,code=sm_90");
    assert_predicts(&zstd, &["drop=sm_80"], &without_sm_80);
    assert_predicts(&without_sm_80, &["drop=ptx"], &only_sm_90);
    assert_predicts(&zstd, &["drop=8.0,compute_80"], &only_sm_90);
    assert_predicts(&raw, &["keep=sm_90", "compress=size"], &only_sm_90);
    assert_predicts(&shared_library(&zstd), &["keep=sm_90"], &shared_library(&only_sm_90));
    assert_predicts(&shared_library(&zstd), &["compress=none"], &shared_library(&raw));
}

#[test]
fn predicts_removing_kernels_or_a_table() {
    let without = |words: &[&str]| {
        let kept = SOURCE.lines().filter(|line| !words.iter().any(|word| line.contains(word)));
        kept.collect::<Vec<_>>().join("\n")
    };
    // From sm_100, a kernel has a second set of sections.
    let archs = "-gencode=arch=compute_80,code=[sm_80,sm_100,compute_80]";
    for mode in ["--compress-mode=size", "--compress-mode=none"] {
        let build = |source: &str| compile_text("cut.fatbin", source, &["-fatbin", archs, mode]);
        for (change, source) in [
            ("remove=reverse<double,*", without(&["reverse<double"])),
            ("remove=noise_table,remove=look_up", {
                let kernel = &SOURCE
                    [SOURCE.find("extern \"C\"").unwrap()..SOURCE.find("namespace {").unwrap()];
                without(&["unsigned noise_table", "look_up<<<"]).replace(kernel, "")
            }),
        ] {
            let predicted = &audit(&[&build(SOURCE)], &[change])["what_if"]["after"];
            let real = &audit(&[&build(&source)], &[])["device"];
            let what = format!("{change} with {mode}");
            assert_within(2.0, &predicted["stored_bytes"], &real["stored_bytes"], &what);
        }
    }
}

#[test]
fn predicts_removing_a_kernel_from_relocatable_code_with_shared_memory() {
    const KEPT: &str = "template <int N> __global__ void kept(float* x) {
        __shared__ float s[N]; s[threadIdx.x] = x[0]; __syncthreads(); x[1] = s[7]; }
        template __global__ void kept<4096>(float*);\n";
    let flags = ["-fatbin", "-rdc=true", "-gencode=arch=compute_80,code=[sm_80,sm_100]"];
    let build = |source: &str| compile_text("rdc.fatbin", source, &flags);
    let both = build(&format!("{KEPT}__global__ void spare(float* x) {{ x[0] = 1; }}"));
    let predicted = &audit(&[&both], &["remove=spare"])["what_if"]["after"];
    let real = &audit(&[&build(KEPT)], &[])["device"];
    assert_within(5.0, &predicted["raw_bytes"], &real["raw_bytes"], "raw");
    assert_within(5.0, &predicted["stored_bytes"], &real["stored_bytes"], "stored");
}

#[test]
fn finds_a_kernel_by_any_of_its_names() {
    let file = fixtures::path(Mode::Uncompressed);
    for (glob, kernels) in [
        ("reverse", 4),
        ("reverse<float, 128>", 1),
        ("_Z7reverseId*", 2),
        ("void reverse<*>(float*)", 2),
        ("shuffle", 1),
    ] {
        let what_if = &audit(&[&file], &[&format!("remove={glob}")])["what_if"];
        let left = &what_if["archs"][0]["after"]["kernels"];
        assert_eq!(*left, fixtures::KERNELS - kernels, "{glob}");
    }
}

#[test]
fn says_what_is_there_when_nothing_matches() {
    let mut command = kernsmith();
    command.arg("audit").arg(fixtures::path(Mode::Zstd));
    for change in ["drop=sm_70", "remove=revers", "remove=absent", "dedupe=kernels"] {
        command.args(["--what-if", change]);
    }
    let output = command.args(["--what-if", "compress=size,compress=none"]).output().unwrap();
    assert!(!output.status.success());
    let stderr = String::from_utf8_lossy(&output.stderr);
    for complaint in [
        "`drop=sm_70` matches nothing; there is sm_80, sm_90, compute_80",
        "close are reverse",
        "`remove=absent` matches nothing; the largest are",
        "there are no such copies",
        "contradicts `compress=size`",
    ] {
        assert!(stderr.contains(complaint), "no `{complaint}` in:\n{stderr}");
    }
}

#[test]
fn dropping_everything_empties_a_fat_binary() {
    let what_if = &audit(&[&fixtures::path(Mode::Fatbin)], &["drop=80,90,ptx"])["what_if"];
    assert_eq!(what_if["after"]["file_bytes"], 0);
    assert!(what_if["notes"].to_string().contains("1 unit with no device code"));
}
