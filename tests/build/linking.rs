//! What the libraries export and need, and C programs that use them.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use test_support::{AWKWARD_NAME, Project, expect_exit, root, toolchain};

use crate::ONE_KERNEL;
use crate::tools::{device_code, exports, toolkit_in};

const TWO_KERNELS: &str = "
name: tiny
archs: [sm_80]
kernels:
  times:
    family: elementwise
    matrix: {op: [mul], dtype: [f32]}
    unit: product
  plus:
    family: elementwise
    matrix: {op: [add], dtype: [f32]}
    unit: sum
";
const CUDA_ERROR: &str = "6";
const NOT_BUILT: &str = "1";
const INVALID_SHAPE: &str = "4";
const INVALID_ARGUMENT: &str = "2";

/// One test, since every check needs the same two builds.
#[test]
fn libraries_built_on_awkward_paths_serve_c_programs() {
    let tiny = Project::new(TWO_KERNELS);
    let home = tiny.spec.parent().unwrap();
    let mut build = tiny.command("build");
    build.arg("--json").arg("--nvcc").arg(toolkit_in(&home.join(AWKWARD_NAME)));
    let report = expect_exit(0, build.env("TMPDIR", home).current_dir(home)).json();
    let other = Project::new(&format!("cudart: shared{ONE_KERNEL}"));
    let summary = expect_exit(0, other.command("build").args(["--arch", "9.0+PTX"])).stdout;
    for row in ["unit product", "sm_90 cubin", "sm_90 ptx", "libother.a", "libother.so"] {
        assert!(summary.contains(row), "no {row} in:\n{summary}");
    }

    expect_exit(0, tiny.command("generate").arg("--check"));
    sizes_are_those_of_the_library(&tiny, &report);
    only_entry_points_are_exported(&tiny);
    shared_libraries_need_little(&tiny, &other);
    a_static_program_holds_only_the_kernel_it_calls(&tiny);
    two_libraries_keep_apart(&tiny, &other);
}

fn sizes_are_those_of_the_library(tiny: &Project, report: &Value) {
    let cubins = device_code(&tiny.out.join("lib/libtiny.so"));
    assert_eq!(cubins.len(), 2, "one per unit, and none from host files");
    let stored: u64 = cubins.iter().map(|cubin| cubin.stored_bytes()).sum();
    let raw: u64 = cubins.iter().map(|cubin| cubin.raw_bytes).sum();
    assert!(stored * 2 < raw, "{stored} of {raw} bytes is not compressed");
    let arch = json!({
        "arch": "sm_80", "kind": "cubin", "count": 2, "stored_bytes": stored, "raw_bytes": raw
    });
    assert_eq!(report["archs"], json!([arch]));
    let totals =
        ["compiled", "cached", "stored_bytes", "raw_bytes"].map(|key| report[key].as_u64());
    assert_eq!(totals, [2, 0, stored, raw].map(Some));
}

fn only_entry_points_are_exported(tiny: &Project) {
    let of_kernel = |name| ["", "_workspace", "_outputs"].map(|end| format!("tiny_{name}{end}"));
    let mut public: BTreeSet<_> = ["times", "plus"].into_iter().flat_map(of_kernel).collect();
    public.extend(["tiny_last_error", "tiny_prepare"].map(String::from));
    let for_tools = ["packed_times", "packed_plus", "bind_python"];
    let for_tools = BTreeSet::from(for_tools.map(|it| format!("tiny_ks_{it}")));
    assert_eq!(exports(&tiny.out.join("lib/libtiny.so"), "--dynamic"), &public | &for_tools);

    let mut archived = exports(&tiny.out.join("lib/libtiny.a"), "--extern-only");
    archived.retain(|symbol| !symbol.starts_with("tiny_ks_"));
    assert_eq!(archived, public);
}

fn shared_libraries_need_little(tiny: &Project, other: &Project) {
    let headers = |library: PathBuf| {
        expect_exit(0, Command::new("readelf").args(["-W", "-d", "-S"]).arg(library)).stdout
    };
    let with_static_cudart = headers(tiny.out.join("lib/libtiny.so"));
    assert!(with_static_cudart.contains("[libtiny.so]"), "no soname");
    for unwanted in ["libstdc++", "libcudart", "libcuda.", "RUNPATH", ".symtab"] {
        assert!(!with_static_cudart.contains(unwanted), "{unwanted} in {with_static_cudart}");
    }
    assert!(headers(other.out.join("lib/libother.so")).contains("[libcudart.so."));
}

/// Compiles caller.c with the C compiler, so without libstdc++. Returns it and the lines it prints.
fn run_caller(projects: &[(&Project, &str)], extension: &str) -> (PathBuf, Vec<String>) {
    let program = projects[0].0.folder.path().join("caller");
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o"]).arg(&program);
    cc.arg(root().join("tests/build/caller.c")).args((projects.len() > 1).then_some("-DBOTH"));
    for (project, name) in projects {
        let lib = project.out.join("lib");
        cc.arg("-I").arg(project.out.join("include"));
        cc.arg(lib.join(format!("lib{name}.{extension}")));
        // The loader gives `;` and `$` in a search path a meaning.
        let link = program.with_file_name(format!("lib{name}.so"));
        if extension == "so" {
            symlink(lib.join(link.file_name().unwrap()), link).unwrap();
        }
    }
    if extension == "a" {
        cc.arg(toolchain().static_cudart().unwrap()).args(["-ldl", "-lrt", "-lpthread"]);
    }
    expect_exit(0, cc.arg("-Wl,-rpath,$ORIGIN"));
    let printed = expect_exit(0, Command::new(&program).env("CUDA_VISIBLE_DEVICES", "")).stdout;
    (program, printed.lines().map(str::to_owned).collect())
}

fn statuses(lines: &[String]) -> Vec<&str> {
    lines.iter().map(|line| line.split_once(' ').unwrap().0).collect()
}

fn a_static_program_holds_only_the_kernel_it_calls(tiny: &Project) {
    let (program, lines) = run_caller(&[(tiny, "tiny")], "a");
    assert_eq!(statuses(&lines), [CUDA_ERROR, NOT_BUILT, INVALID_SHAPE], "{lines:?}");
    assert_eq!(device_code(&program).len(), 1);
}

fn two_libraries_keep_apart(tiny: &Project, other: &Project) {
    for extension in ["a", "so"] {
        let (program, lines) = run_caller(&[(tiny, "tiny"), (other, "other")], extension);
        let expected = [CUDA_ERROR, NOT_BUILT, INVALID_SHAPE, INVALID_ARGUMENT];
        assert_eq!(statuses(&lines[..4]), expected, "{lines:?}");
        assert_eq!(lines[2], format!("{INVALID_SHAPE} {}", lines[4]), "each has its own message");
        if extension == "a" {
            // The same template, and each library's own copy of it.
            let sms: Vec<u32> = device_code(&program).iter().map(|entry| entry.arch.sm).collect();
            assert_eq!(sms, [80, 90, 90]);
        }
    }
}
