//! Each kind of finding, and none where nothing is wasted.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use test_support::{expect_exit, kernsmith};

use crate::fixtures::{self, Mode, SOURCE, TABLE_BYTES, compile, compile_text};
use crate::what_if::{assert_within, audit};

fn kinds(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let index = kinds(report).iter().position(|found| *found == kind);
    &report["findings"][index.unwrap_or_else(|| panic!("no {kind} in {:?}", kinds(report)))]
}

/// Runs the finding's own `--what-if`.
#[track_caller]
fn assert_measured(percent: f64, files: &[&Path], kind: &str) {
    let report = audit(files, &[]);
    let finding = finding(&report, kind);
    let what_if = &audit(files, &[finding["what_if"].as_str().unwrap()])["what_if"];
    let stored = |when: &str| what_if[when]["stored_bytes"].as_u64().unwrap();
    let saving = stored("before") - stored("after");
    assert_within(percent, &finding["stored_bytes"], &saving.into(), kind);
}

fn twice(object: &Path) -> (tempfile::TempDir, [PathBuf; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let copies = ["a.o", "b.o"].map(|name| folder.path().join(name));
    copies.iter().for_each(|copy| _ = fs::copy(object, copy).unwrap());
    (folder, copies)
}

#[test]
fn a_lean_object_has_no_findings() {
    let flags = ["-c", "--compress-mode=size", "-gencode=arch=compute_80,code=sm_90"];
    let report = audit(&[&compile("fewer.o", &flags)], &[]);
    assert_eq!(kinds(&report), [""; 0]);
    assert_eq!(report["duplicates"], Value::Array(Vec::new()));
}

#[test]
fn finds_weak_compression_and_ptx() {
    assert_measured(10.0, &[&fixtures::path(Mode::Uncompressed)], "uncompressed");
    assert_measured(10.0, &[&fixtures::path(Mode::Lz4)], "weak_compression");
    assert_measured(0.0, &[&fixtures::path(Mode::Zstd)], "ptx");
    assert!(!kinds(&audit(&[&fixtures::path(Mode::PtxOnly)], &[])).contains(&"ptx"));
    let archs = [fixtures::USUAL_ARCHS, "-gencode=arch=compute_90,code=compute_90"];
    assert_measured(
        0.0,
        &[&compile("two.fatbin", &[&["-fatbin"], &archs[..]].concat())],
        "old_ptx",
    );
}

#[test]
fn finds_kernels_and_tables_that_two_units_share() {
    for mode in [Mode::Uncompressed, Mode::Zstd] {
        let (_folder, [a, b]) = twice(&fixtures::path(mode));
        assert_measured(15.0, &[&a, &b], "repeated_data");
        assert_measured(15.0, &[&a, &b], "repeated_kernels");
        let report = audit(&[&a, &b], &[]);
        assert!(report["duplicates"].as_array().unwrap().iter().all(|d| d["copies"] == 2));
        assert_eq!(report["duplicates"][0]["name"], "noise_table");
        assert_eq!(report["duplicates"][0]["raw_bytes"], TABLE_BYTES);
        let savings = report["findings"].as_array().unwrap().iter();
        assert!(savings.rev().map(|finding| finding["stored_bytes"].as_u64()).is_sorted());
    }
}

#[test]
fn copies_in_separate_libraries_are_not_a_finding() {
    let (archive, library) = (fixtures::path(Mode::Archive), fixtures::path(Mode::SharedLibrary));
    let spare = |files: &[&Path]| finding(&audit(files, &[]), "repeated_data")["raw_bytes"].clone();
    assert_eq!(spare(&[&archive, &library]), spare(&[&archive]));
    let report = audit(&[&library, &fixtures::path(Mode::Executable)], &[]);
    assert!(!kinds(&report).iter().any(|kind| kind.starts_with("repeated")));
    assert_eq!(report["duplicates"][0]["copies"], 2);
}

#[test]
fn finds_tables_by_content_and_knows_those_of_curand() {
    let table = SOURCE.lines().find(|line| line.contains("unsigned noise_table")).unwrap();
    let source = [SOURCE, &table.replace("noise_table", "precalc_xorwow_matrix")].concat();
    let source = source.replace("noise_table", "precalc_xorwow_offset_matrix");
    let report = audit(&[&compile_text("tables.cubin", &source, &["-cubin"])], &[]);
    let finding = finding(&report, "repeated_data");
    assert_eq!(finding["raw_bytes"], TABLE_BYTES);
    assert_eq!(finding["what_if"], "dedupe=precalc_xorwow*");
    assert!(finding["remedy"].as_str().unwrap().contains("curand_kernel.h"));
}

#[test]
fn finds_lambdas_with_their_identical_code_and_long_names() {
    let source = "
        template <class F> __global__ void each(float* x, F f) { x[threadIdx.x] = f(*x); }
        template <int N> void LONG(float* x) {
          each<<<1, 1>>>(x, [] __device__(float y) { return y * y; });
          if constexpr (N > 0) LONG<N - 1>(x);
        }
        void launch(float* x) { LONG<7>(x); }";
    let source = source.replace("LONG", &"long_name_".repeat(20));
    let file = compile_text("lambdas.o", &source, &["-c", "-g", "-arch=sm_80"]);
    assert_measured(10.0, &[&file], "identical_code");
    let report = audit(&[&file], &[]);
    assert_eq!(report["duplicates"][0]["copies"], 8);
    for kind in ["lambdas", "long_names"] {
        assert_eq!(finding(&report, kind)["examples"][0], "each");
    }
    assert!(finding(&report, "host_debug")["stored_bytes"].as_u64() > Some(10_000));
}

#[test]
fn finds_device_debug_information() {
    let stored =
        |mode| audit(&[&fixtures::path(mode)], &[])["device"]["stored_bytes"].as_u64().unwrap();
    let saving = stored(Mode::LineInfo) - stored(Mode::Fatbin);
    let report = audit(&[&fixtures::path(Mode::LineInfo)], &[]);
    assert_within(
        15.0,
        &finding(&report, "device_debug")["stored_bytes"],
        &saving.into(),
        "-lineinfo",
    );
    finding(&audit(&[&fixtures::path(Mode::Debug)], &[]), "device_debug");
}

#[test]
fn finds_what_strip_removes_and_files_that_are_there_twice() {
    let (_folder, [a, b]) = twice(&fixtures::path(Mode::SharedLibrary));
    let bytes = |path: &Path| fs::metadata(path).unwrap().len();
    let whole = bytes(&a);
    assert_eq!(finding(&audit(&[&a, &b], &[]), "identical_files")["stored_bytes"], whole);

    expect_exit(0, Command::new("strip").arg("--strip-unneeded").arg(&b));
    let report = audit(&[&a], &[]);
    let saving = (whole - bytes(&b)).into();
    assert_within(10.0, &finding(&report, "host_symbols")["stored_bytes"], &saving, "strip");
    assert!(!kinds(&audit(&[&b], &[])).contains(&"host_symbols"));
    assert!(!kinds(&audit(&[&fixtures::path(Mode::Zstd)], &[])).contains(&"host_symbols"));

    let diff =
        expect_exit(0, kernsmith().args(["audit", "--json", "--diff"]).args([&a, &b])).json();
    assert_eq!(diff["diff"]["parts"][0]["name"], "symbols that strip removes");
    assert_eq!(diff["diff"]["parts"][0]["after"], Value::Null);
}

#[test]
fn what_the_tables_print_can_be_typed_back() {
    let object = fixtures::path(Mode::Uncompressed);
    let run = |status, flags: &[&str]| {
        expect_exit(status, kernsmith().arg("audit").arg(&object).args(flags))
    };
    let report = run(0, &["--json", "--by=kernels,arch"]).json();
    let groups = report["by"][0]["groups"].as_array().unwrap();
    let names: Vec<&str> = groups.iter().map(|group| group["name"].as_str().unwrap()).collect();
    assert!(names.contains(&"(data) noise_table"), "{names:?}");

    let kernel = names.iter().find(|name| name.contains(", ")).unwrap();
    let removed =
        |name: &str| audit(&[&object], &[&format!("remove={name}")])["what_if"]["after"].clone();
    assert_eq!(removed(&kernel.replace(", ", ",")), removed(kernel));

    let limit = format!("--budget={}", report["file_bytes"].as_u64().unwrap() - 1);
    assert!(
        run(1, &["--what-if=drop=sm_80", &limit])
            .stdout
            .contains("would be within the file budget")
    );
}

#[test]
fn an_empty_folder_passes_no_budget() {
    let folder = tempfile::tempdir().unwrap();
    let mut audit = kernsmith();
    expect_exit(2, audit.args(["audit", "--budget=1MB"]).arg(folder.path()))
        .assert_stderr_has(&["no files"]);
}
