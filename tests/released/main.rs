//! What users stored and wrote with a release still works. Each folder is named after a release's
//! commit, and was checked with that release. Never edit one; add a folder for the next release.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith::pipeline::plan_file;
use kernsmith_spec::Options;
use test_support::{expect_exit, host, kernsmith, root, rust, toolchain};

fn stored(name: &str) -> PathBuf {
    root().join("tests/released/0962bda").join(name)
}

#[test]
fn c_rust_and_python_callers_get_the_same_results() {
    let planned = plan_file(&stored("kernels.yaml"), &Options::default(), false).unwrap();
    assert_eq!(planned.warnings, "");
    let folder = tempfile::tempdir().unwrap();
    let (folder, lib) = (folder.path(), folder.path().join("lib"));
    let library = host::build(&planned.plan, folder, &toolchain().include);
    let run = |program: &str| {
        expect_exit(0, Command::new(folder.join(program)).env("LD_LIBRARY_PATH", &lib));
    };

    let mut cc = Command::new("cc");
    cc.arg(stored("caller.c")).args([
        "-Wall",
        "-Werror",
        "-Iinclude",
        "-Llib",
        "-lold",
        "-o",
        "from_c",
    ]);
    expect_exit(0, cc.current_dir(folder));
    run("from_c");

    let mut rustc = rust::with_runtime("rustc", folder);
    rustc.args(["--edition=2024", "-lold", "-L"]).arg(&lib).arg(stored("caller.rs"));
    expect_exit(0, rustc.env("BINDINGS", folder.join("rust/old.rs")));
    run("caller");

    let modules = [folder.join("python"), root().join("tests/python/without_gpu")];
    let mut python = Command::new("python3");
    python.args(["-B", "-S"]).arg(stored("caller.py")).arg(library);
    expect_exit(0, python.env("PYTHONPATH", std::env::join_paths(modules).unwrap()));
}

#[test]
fn the_usage_file_keeps_what_it_recorded() {
    let options = Options { usage: vec![stored("usage.jsonl")], ..Options::default() };
    let planned = plan_file(&stored("kernels.yaml"), &options, false).unwrap();
    assert_eq!(planned.warnings, "");
    let routes = planned.plan.entries.iter().flat_map(|entry| {
        entry.routes.iter().map(|route| entry.dispatch.names(&entry.kernel, &route.keys))
    });
    let mut kept: Vec<(String, String)> = routes.collect();
    kept.sort();

    let lines = fs::read_to_string(stored("usage.jsonl")).unwrap();
    let call = |line| {
        let call: serde_json::Value = serde_json::from_str(line).unwrap();
        ["request", "choice"].map(|key| call[key].as_str().unwrap_or_default().to_owned()).into()
    };
    let mut recorded: Vec<(String, String)> = lines.lines().map(call).collect();
    recorded.sort();
    recorded.dedup();
    assert!(recorded.len() >= 10);
    assert_eq!(kept, recorded);
}

#[test]
fn the_manifest_still_says_which_files_a_build_may_replace_and_remove() {
    let text = fs::read_to_string(stored("manifest.json")).unwrap();
    let manifest: serde_json::Value = serde_json::from_str(&text).unwrap();
    let files: Vec<&str> =
        manifest["files"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    let out = tempfile::tempdir().unwrap();
    for file in files.iter().chain(&["src/mine.cu"]).map(|file| out.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "old")).unwrap();
    }
    fs::write(out.path().join("manifest.json"), &text).unwrap();

    expect_exit(
        0,
        kernsmith().arg("generate").arg(stored("kernels.yaml")).arg("-o").arg(out.path()),
    );
    let is_old = |file: &Path| fs::read(out.path().join(file)).is_ok_and(|text| text == b"old");
    assert!(files.len() > 100 && !files.iter().any(|file| is_old(file.as_ref())));
    assert!(is_old("src/mine.cu".as_ref()));
}
