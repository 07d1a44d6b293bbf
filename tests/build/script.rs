//! `kernsmith::Build`, which reads cargo's variables and so runs in a process of its own.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use kernsmith::Build;
use kernsmith_binary::fatbin::Kind;
use serde_json::{Value, json};
use test_support::{Outcome, Project, expect_exit, kernsmith, toolchain, use_cache};

use crate::ONE_KERNEL;
use crate::tools::{device_code, link, without_gpu};

const SPEC_VARIABLE: &str = "KERNSMITH_TEST_SPEC";
/// Calls for the child to make, such as `set wide false;skip *`.
const CALLS_VARIABLE: &str = "KERNSMITH_TEST_CALLS";

/// In the child, acts as a build script and exits. In the parent, returns the child's command.
fn as_build_script(project: impl FnOnce() -> Project) -> (Project, Command) {
    if let Some(spec) = env::var_os(SPEC_VARIABLE) {
        let mut build = Build::new();
        build.spec(&spec);
        for call in env::var(CALLS_VARIABLE).unwrap_or_default().split_terminator(';') {
            match call.split(' ').collect::<Vec<_>>()[..] {
                ["spec", name] => build.spec(Path::new(&spec).with_file_name(name)),
                ["set", name, value] => build.set(name, value),
                ["only", glob] => build.only(glob),
                ["skip", glob] => build.skip(glob),
                ["arch", text] => build.arch(text),
                ["include", name] => build.include(Path::new(&spec).with_file_name(name)),
                ["define", name, value] => build.define(name, value),
                _ => panic!("{call} is not a call"),
            };
        }
        let result = build.compile().inspect_err(|error| eprintln!("{error:?}"));
        std::process::exit(i32::from(result.is_err()));
    }
    let project = project();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(SPEC_VARIABLE, &project.spec).env("OUT_DIR", &project.out).env("NUM_JOBS", "1");
    command.env(CALLS_VARIABLE, "only *;skip *dtype=f64*").env_remove("DOCS_RS");
    use_cache(&mut command, &project.cache());
    (project, command)
}

fn project() -> Project {
    Project::new(&ONE_KERNEL.replace("[f32]", "[f32, f64]"))
}

#[test]
fn builds_the_static_library_and_tells_cargo() {
    let (project, mut script) = as_build_script(project);
    let outcome = expect_exit(0, &mut script);
    let lib = project.out.join("other/lib");
    for line in [
        format!("cargo::rerun-if-changed={}", project.spec.display()),
        "cargo::rerun-if-env-changed=KERNSMITH_ARCHS".to_owned(),
        "cargo::rerun-if-env-changed=CUDA_HOME".to_owned(),
        format!("cargo::rustc-link-search=native={}", lib.display()),
        "cargo::rustc-link-lib=static=other".to_owned(),
        "cargo::rustc-link-lib=dylib=cudart_static".to_owned(),
    ] {
        assert!(outcome.stdout.contains(&format!("{line}\n")), "no {line} in:\n{}", outcome.stdout);
    }
    assert!(lib.join("libother.a").is_file() && lib.join("libcudart_static.a").is_file());
    assert!(!lib.join("libother.so").exists() && !outcome.stdout.contains("stdc++"));
}

#[test]
fn needs_nvcc_except_for_docs() {
    let (project, mut script) = as_build_script(project);
    script.env("KERNSMITH_NVCC", "/no/nvcc");
    expect_exit(1, &mut script).assert_stderr_has(&["KERNSMITH_NVCC is `/no/nvcc`", "\n  help: "]);

    let outcome = expect_exit(0, script.env("DOCS_RS", "1"));
    assert!(!outcome.stdout.contains("rustc-link"));
    assert!(project.out.join("other/rust/other.rs").is_file());
    let manifest = std::fs::read_to_string(project.out.join("other/manifest.json")).unwrap();
    assert!(manifest.contains("dtype=f32") && !manifest.contains("dtype=f64"));
}

const FILL: &str = "
name: own
archs: [sm_80]
include_dirs: [out/made]
let: {wide: true}
kernels:
  fill:
    include: [made.h, fill.cuh]
    global: fill<{size}>
    rows: rows.csv
    where: wide || size < 8
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
    flags: [-lm]
";
const FILL_HEADER: &str = "template <int N> __global__ void fill(int* out) { *out = N + MADE; }\n";

fn project_with_headers() -> Project {
    let project = Project::new(FILL);
    project.write("rows.csv", "size\n4\n8\n");
    project.write("fill.cuh", FILL_HEADER);
    project.write("out/made/made.h", "#define MADE 1\n");
    project.write("other.yaml", &ONE_KERNEL.replace("[f32]", "[f32, f64]"));
    project
}

fn watched(outcome: &Outcome) -> BTreeSet<&Path> {
    let lines = outcome.stdout.lines();
    lines
        .filter_map(|line| line.split_once("cargo::rerun-if-changed="))
        .map(|(_, path)| Path::new(path))
        .collect()
}

/// Cargo runs a script again if a file that it named is missing, or was changed since it started.
#[test]
fn a_header_edit_rebuilds_and_nothing_else_does() {
    let (project, mut script) = as_build_script(project_with_headers);
    script.env_remove(CALLS_VARIABLE).env("DEBUG", "true").env("PROFILE", "debug");
    let library = || fs::read(project.out.join("own/lib/libown.a")).unwrap();
    let started = SystemTime::now();
    let first = expect_exit(0, &mut script);
    let (files, first_library) = (watched(&first), library());
    let header = fs::canonicalize(project.path("fill.cuh")).unwrap();
    let runtime = fs::canonicalize(toolchain().include.join("cuda_runtime.h")).unwrap();
    for file in [&project.spec, &project.path("rows.csv"), &header, &runtime] {
        assert!(files.contains(&**file), "{file:?} is not among {files:?}");
    }
    for file in &files {
        assert!(!file.starts_with(&project.out), "{file:?}");
        assert!(file.metadata().unwrap().modified().unwrap() <= started, "{file:?}");
    }
    for name in ["stdc++", "m"] {
        assert!(first.stdout.contains(&format!("cargo::rustc-link-lib=dylib={name}\n")));
    }
    let code = device_code(&project.out.join("own/lib/libown.a"));
    assert!(code.len() == 1 && code[0].kind == Kind::Cubin, "-G would add PTX: {code:?}");

    assert_eq!(watched(&expect_exit(0, &mut script)), files, "reused objects name them too");
    assert!(library() == first_library);

    for broken in ["int wrong = ;", "#error wrong"] {
        project.write("fill.cuh", &format!("{broken}\n{FILL_HEADER}"));
        assert!(watched(&expect_exit(1, &mut script)).contains(&*header), "{broken}");
    }
    project.write("fill.cuh", &FILL_HEADER.replace('+', "-"));
    expect_exit(0, &mut script);
    assert!(library() != first_library);
}

#[test]
fn a_choice_is_an_error_only_if_no_spec_uses_it() {
    let (project, mut script) = as_build_script(project_with_headers);
    let mut run = |status, calls: &str| {
        let calls = format!("spec other.yaml;{calls}");
        expect_exit(status, script.env("DOCS_RS", "1").env(CALLS_VARIABLE, calls))
    };
    let built = |library: &str, key: &str| {
        let manifest = fs::read(project.out.join(library).join("manifest.json")).unwrap();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap();
        manifest["instances"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it[key].clone())
            .collect::<Value>()
    };
    run(0, "set wide false;skip *dtype=f64*;arch 8.6");
    assert_eq!(built("own", "requests"), json!([["fill/size=4"]]));
    assert_eq!(built("other", "requests"), json!([["times/op=mul/dtype=f32"]]));
    assert_eq!(built("own", "archs"), json!([["sm_86"]]));

    run(0, "only *f64");
    assert_eq!(built("own", "requests"), json!([]));
    assert_eq!(built("other", "requests"), json!([["times/op=mul/dtype=f64"]]));
    run(0, "set wide false;skip fill/size=8");

    run(1, "set wid false").assert_stderr_has(&["has no `wid`"]);
    run(1, "set wide 3").assert_stderr_has(&["`wide` is `true` or `false`"]);
    run(1, "only fill;only nothing").assert_stderr_has(&["nothing` matches nothing"]);
    run(1, "skip nothing").assert_stderr_has(&["nothing` matches nothing"]);
}

#[test]
fn a_library_that_features_emptied_links_and_answers_not_built() {
    let (project, mut script) = as_build_script(project_with_headers);
    expect_exit(0, script.env(CALLS_VARIABLE, "skip *"));
    let folder = project.folder.path();
    let (caller, library) = (folder.join("caller.c"), folder.join("libown.a"));
    fs::copy(project.out.join("own/lib/libown.a"), &library).unwrap();
    fs::copy(project.out.join("own/include/own.h"), folder.join("own.h")).unwrap();
    let call = "static int out; return own_fill(4, &out, 0, 0, 0) == KS_NOT_BUILT ? 42 : 0;";
    fs::write(&caller, format!("#include \"own.h\"\nint main(void) {{ {call} }}")).unwrap();
    expect_exit(42, &mut without_gpu(&link("cc", folder, &[caller, library], false)));
}

#[test]
fn a_library_over_its_budget_fails_the_script() {
    let (project, mut script) = as_build_script(project);
    let spec = fs::read_to_string(&project.spec).unwrap();
    project.write("spec.yaml", &format!("{spec}budget: {{file: 1KB, device: 100}}"));
    let outcome = expect_exit(1, &mut script);
    let mut audit = kernsmith();
    audit.args(["audit", "--json"]).arg(project.out.join("other/lib/libother.a"));
    let report = expect_exit(0, &mut audit).json();
    let (file, device) = (&report["file_bytes"], &report["device"]["stored_bytes"]);
    outcome.assert_stderr_has(&[
        &format!("its static library takes {file} bytes, and the limit is 1000"),
        &format!("its device code takes {device} bytes, and the limit is 100"),
        &format!("{device}  unit product"),
    ]);
    project.write("spec.yaml", &format!("{spec}budget: {{file: {file}, device: {device}}}"));
    expect_exit(0, &mut script);
}

/// Cargo links both versions' archives into one program, as here.
#[test]
fn two_versions_of_a_crate_each_run_their_own_code() {
    let (project, mut script) = as_build_script(project_with_headers);
    let folder = project.folder.path();
    let spec = fs::read_to_string(&project.spec).unwrap();
    project.write("spec.yaml", &spec.replace("include_dirs: [out/made]", ""));
    project.write("found/made.h", "#define MADE (FROM_A_FLAG + FROM_A_LINE)\n");
    let mut inputs = vec![folder.join("main.c")];
    let mut entries = BTreeSet::new();
    for (version, size) in [("1", 4), ("2", 8)] {
        let calls = "include found;define FROM_A_FLAG 1;define FROM_A_LINE sizeof(\"a,'$b\")";
        script.env(CALLS_VARIABLE, format!("{calls};only fill/size={size}"));
        expect_exit(0, script.env("CARGO_PKG_VERSION", version));
        let [caller, archive] = ["c", "a"].map(|it| folder.join(version).with_extension(it));
        fs::copy(project.out.join("own/lib/libown.a"), &archive).unwrap();
        let read = |file: &str| fs::read_to_string(project.out.join("own").join(file)).unwrap();
        let bindings = read("rust/own.rs");
        let entry = bindings.split('"').find(|it| it.ends_with("own_ks_checked_fill")).unwrap();
        entries.insert(entry.to_owned());
        let text = format!(
            "{}\nextern char as_rust_links[] __asm__(\"{entry}\");\n\
             int has_{version}(int size) {{\n  static int out;\n  \
             return as_rust_links[0] && own_fill(size, &out, 0, 0, 0) != KS_NOT_BUILT;\n}}\n",
            read("include/own.h")
        );
        fs::write(&caller, text).unwrap();
        inputs.insert(1, caller);
        inputs.push(archive);
    }
    assert_eq!(entries.len(), 2);
    let main = "int has_1(int), has_2(int), own_prepare(void);\nint main(void) { own_prepare(); \
                return has_1(4) && !has_1(8) && has_2(8) && !has_2(4) ? 42 : 0; }";
    fs::write(&inputs[0], main).unwrap();
    expect_exit(42, &mut without_gpu(&link("cc", folder, &inputs, false)));
}
