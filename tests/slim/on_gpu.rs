//! Checks the choice of modules against the real driver, and recording against the real CUPTI.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{cached, expect_exit, root, toolchain};

use crate::fixtures::gencode;
use crate::{record, slim};

/// Each unit has its targets, and what its kernel reports on Hopper: 901 is `sm_90a`.
const UNITS: [(&str, &[&str], &str); 11] = [
    ("plain", &["sm_80", "sm_90", "compute_90"], "900"),
    ("specific_first", &["sm_90a", "sm_90"], "901"),
    ("specific_last", &["sm_90", "sm_90a"], "901"),
    ("specific_ptx", &["compute_90", "compute_90a"], "901"),
    ("cubin_before_ptx", &["sm_90", "compute_90a"], "900"),
    ("newest_ptx", &["compute_75", "compute_86", "compute_80", "sm_89", "compute_100"], "860"),
    ("other_ptx", &["compute_80"], "800"),
    ("captured", &["sm_80", "sm_90"], "900"),
    ("node", &["sm_80", "sm_90"], "900"),
    ("data", &["sm_80", "sm_90"], "900"),
    ("unserved", &["sm_80", "sm_100"], NO_IMAGE),
];
const NO_IMAGE: &str = "error 209";
const INVALID_HANDLE: &str = "error 400";

fn program() -> PathBuf {
    let sources = root().join("tests/slim/gpu");
    let texts = ["unit.cu", "main.cu"].map(|name| fs::read(sources.join(name)).unwrap());
    cached("program", (texts, UNITS), |folder| {
        let nvcc = || {
            let mut nvcc = Command::new(toolchain().nvcc);
            nvcc.current_dir(folder);
            nvcc
        };
        let compile = |name: &str, targets: &[&str], kind: [&str; 2]| {
            let mut nvcc = nvcc();
            nvcc.args(targets.iter().map(|code| gencode(code)))
                .arg(format!("-DUNIT={name}"))
                .arg(sources.join("unit.cu"));
            expect_exit(0, nvcc.arg(kind[0]).arg(format!("-o={name}.{}", kind[1])));
        };
        std::thread::scope(|scope| {
            for (name, targets, _) in UNITS {
                scope.spawn(move || compile(name, targets, ["-c", "o"]));
            }
            ["first", "second"]
                .iter()
                .for_each(|it| compile(it, &["sm_80", "sm_90"], ["-fatbin", "fatbin"]));
        });
        let mut link = nvcc();
        link.arg(sources.join("main.cu")).args(UNITS.map(|unit| format!("{}.o", unit.0)));
        expect_exit(0, link.args(["-arch=sm_90", "-lcuda", "-o", "program"]));
    })
}

fn run(program: &Path, words: &str) -> Vec<String> {
    let printed = expect_exit(0, Command::new(program).args(words.split(' '))).stdout;
    printed.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_slim_keeps_the_module_that_the_driver_chooses() {
    let folder = tempfile::tempdir().unwrap();
    let words = UNITS.map(|unit| format!("launch {}", unit.0)).join(" ") + " image first";
    let mut expected = UNITS.map(|unit| unit.2).to_vec();
    expected.push("900");
    assert_eq!(run(&program(), &words), expected);
    for mode in ["size", "balance", "speed"] {
        let copy = folder.path().join(mode);
        let report = slim(&program(), &copy, &["--arch=sm_90", "--strip", "--compress", mode]);
        assert_eq!(report["files"][0]["unserved_containers"].as_array().unwrap().len(), 1);
        assert_eq!(run(&copy, &words), expected, "{mode}");
    }
}

#[test]
#[ignore = "needs a Hopper GPU and CUPTI"]
fn gpu_what_was_recorded_runs_and_the_rest_fails() {
    let folder = tempfile::tempdir().unwrap();
    let (usage, copy) = (folder.path().join("usage.jsonl"), folder.path().join("program"));
    let script = r#""$0" launch plain capture captured node node variable data image first &&
                    "$0" launch newest_ptx signal 9"#;
    let recorded = expect_exit(
        137,
        record(&usage).args(["sh", "-c", &format!("{script}; exit $?")]).arg(program()),
    );
    recorded.assert_stderr_has(&["and 5 kernels"]);

    slim(&program(), &copy, &["--usage", usage.to_str().unwrap()]);
    let used =
        "launch plain launch captured launch node variable data image first launch newest_ptx";
    assert_eq!(run(&copy, used), ["900", "900", "900", "7", "900", "860"]);
    let unused =
        "launch specific_last capture other_ptx node cubin_before_ptx image second launch plain";
    assert_eq!(run(&copy, unused), [NO_IMAGE, NO_IMAGE, INVALID_HANDLE, NO_IMAGE, "900"]);
}

#[test]
#[ignore = "needs a Hopper GPU and CUPTI"]
fn gpu_a_program_that_loads_eagerly_leaves_no_usable_recording() {
    let folder = tempfile::tempdir().unwrap();
    let usage = folder.path().join("usage.jsonl");
    let mut record = record(&usage);
    record.args(["env", "CUDA_MODULE_LOADING=EAGER"]).arg(program()).args(["launch", "plain"]);
    expect_exit(0, &mut record).assert_stderr_has(&["incomplete", "eagerly"]);
    assert!(!fs::read_to_string(&usage).unwrap().contains("\"module\""));
}
