//! The depfile and the compilation database, with no tool but nvcc.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;
use test_support::{AWKWARD_NAME, expect_exit, snapshot, toolchain};

use crate::probe::{FOLDER, Workspace};

const BUILD: [&str; 6] = ["build", "probe.yaml", "-o", "out", "--depfile", "out/my #1.d"];
const AGAIN: &str = "  out/my\\ \\#1.d.again\n";

/// Clang refuses any other key, too.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    directory: String,
    file: String,
    arguments: Vec<String>,
}

#[test]
fn a_build_lists_its_inputs_and_its_commands() {
    let mut workspace = Workspace::new(FOLDER);
    expect_exit(0, &mut workspace.kernsmith(&BUILD));
    let manifest: Value = serde_json::from_str(&workspace.read("out/manifest.json")).unwrap();
    for path in manifest["integration"].as_array().unwrap() {
        let text = workspace.read(&format!("out/{}", path.as_str().unwrap()));
        assert!(text.contains(kernsmith::emit::MARKER), "{path}");
    }

    let entries: Vec<Entry> =
        serde_json::from_str(&workspace.read("out/compile_commands.json")).unwrap();
    assert_eq!(entries.len(), manifest["sources"].as_array().unwrap().len());
    for Entry { directory, file, arguments } in entries {
        let mut nvcc = workspace.command(&arguments[0]);
        expect_exit(0, nvcc.args(&arguments[1..]).current_dir(directory));
        fs::remove_file(file + ".o").unwrap();
    }

    let rule = workspace.read("out/my #1.d");
    assert!(rule.starts_with("out/my\\ \\#1.d: \\\n") && !rule.contains(AGAIN), "{rule}");
    let inputs = ["probe.yaml", "rows.csv", "number.cuh", "cuda/outer.h", "cuda/nested/base.h"];
    for input in inputs.map(|it| workspace.path(it)).into_iter().chain([toolchain().nvcc]) {
        let name = input.to_str().unwrap().replace(' ', "\\ ");
        assert!(rule.contains(&format!("\n  {name}")), "no {name} in {rule}");
        assert!(rule.contains(&format!("\n{name}: \n")), "no rule for {name} in {rule}");
    }

    // As if it had been saved while the build ran.
    let rows = File::options().write(true).open(workspace.path("rows.csv")).unwrap();
    rows.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
    expect_exit(0, &mut workspace.kernsmith(&BUILD));
    assert!(workspace.read("out/my #1.d").contains(AGAIN));
    rows.set_modified(SystemTime::now() - Duration::from_secs(1)).unwrap();

    let spec = workspace.read("probe.yaml");
    workspace.write("probe.yaml", format!("{spec}budget: 1KB\n"));
    expect_exit(1, &mut workspace.kernsmith(&BUILD)).assert_stderr_has(&["budget"]);
    assert!(workspace.read("out/my #1.d").contains(AGAIN), "a failed build wrote its depfile");
    workspace.write("probe.yaml", spec);

    let awkward = workspace.folder.path().join(AWKWARD_NAME);
    fs::rename(&workspace.home, &awkward).unwrap();
    workspace.home = awkward;
    expect_exit(0, &mut workspace.kernsmith(&BUILD)).assert_stderr_has(&["every time"]);
    let rule = workspace.read("out/my #1.d");
    assert!(rule.contains(AGAIN) && !rule.contains("echo"), "{rule}");
}

#[test]
fn a_depfile_takes_no_other_files_place() {
    let workspace = Workspace::new(FOLDER);
    let before = snapshot(&workspace.home);
    for (path, cause) in [
        ("probe.yaml", "did not write it"),
        ("cuda", "did not write it"),
        ("a;b.d", "cannot name"),
        ("rows.csv/x.d", "Not a directory"),
    ] {
        let mut build = workspace.kernsmith(&BUILD[..5]);
        expect_exit(2, build.arg(path)).assert_stderr_has(&[path, cause]);
    }
    assert!(snapshot(&workspace.home) == before);
}

#[test]
fn the_cmake_package_replaces_only_its_own_files() {
    let workspace = Workspace::new(AWKWARD_NAME);
    let install = || workspace.kernsmith(&["cmake", "install", "--prefix", "p"]);
    expect_exit(0, &mut install());
    assert!(expect_exit(0, &mut install()).stdout.contains("CMAKE_PREFIX_PATH"));
    workspace.write("p/share/cmake/Kernsmith/KernsmithConfigVersion.cmake", "mine");
    let before = snapshot(&workspace.home);
    expect_exit(2, &mut install()).assert_stderr_has(&["refusing", "KernsmithConfigVersion"]);
    assert!(snapshot(&workspace.home) == before);
}

#[test]
fn a_depfile_lists_the_specs_folder_only_if_a_header_there_would_hide_another() {
    let workspace = Workspace::new("plain");
    let lists_folder = || {
        expect_exit(0, &mut workspace.kernsmith(&BUILD));
        workspace.read("out/my #1.d").contains(&format!("\n{}: \n", workspace.home.display()))
    };
    assert!(lists_folder(), "an outer.h beside number.cuh would hide cuda/outer.h");
    let header = workspace.read("number.cuh").replace("\"outer.h\"", "<outer.h>");
    workspace.write("number.cuh", &header);
    assert!(!lists_folder());
    workspace.write("number.cuh", format!("#include \"cuda_pipeline.h\"\n{header}"));
    assert!(lists_folder());
}
