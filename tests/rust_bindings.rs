//! Compiles generated Rust as a user's crate would, and runs it against a host build.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kernsmith::emit;
use kernsmith::pipeline::plan_file;
use kernsmith_plan::{ArgKind, Plan};
use kernsmith_spec::Options;
use test_support::rust::with_runtime;
use test_support::{expect_exit, host, root, toolchain};

const AWKWARD: &str = "python/awkward.yaml";
const EVERY_KIND: &str = "specs/every-kind.yaml";

fn plan(spec: &str) -> Plan {
    let options = Options { archs: vec!["sm_90".into()], ..Options::default() };
    plan_file(&root().join("tests").join(spec), &options, false).unwrap().plan
}

/// Writes `NAME.rs` for each spec, and returns a file that has a module for each.
fn write_all_bindings(folder: &Path) -> PathBuf {
    let mut modules = String::new();
    for spec in [AWKWARD, EVERY_KIND, "specs/norms.yaml", "specs/dispatch.yaml"] {
        let plan = plan(spec);
        fs::write(folder.join(format!("{}.rs", plan.name)), emit::rust::render(&plan)).unwrap();
        modules += &format!("mod {0} {{ include!(\"{0}.rs\"); }}\n", plan.name);
    }
    fs::write(folder.join("all.rs"), modules).unwrap();
    folder.join("all.rs")
}

fn run_against_a_host_build(spec: &str, program: &str) {
    let (plan, folder) = (plan(spec), tempfile::tempdir().unwrap());
    let folder = folder.path();
    host::build(&plan, folder, &toolchain().include);
    let mut rustc = with_runtime("rustc", folder);
    rustc.args(["--edition=2024", "-l", &plan.name, "-L"]).arg(folder.join("lib"));
    rustc.env("BINDINGS", folder.join(format!("rust/{}.rs", plan.name)));
    expect_exit(0, rustc.arg(root().join(format!("tests/rust/{program}.rs"))));
    expect_exit(0, Command::new(folder.join(program)).env("LD_LIBRARY_PATH", folder.join("lib")));
}

#[test]
fn a_program_calls_kernels_on_its_own_stream_and_buffers() {
    run_against_a_host_build(AWKWARD, "caller");
}

#[test]
fn a_program_calls_templates_with_every_kind_of_argument() {
    run_against_a_host_build(EVERY_KIND, "template_caller");
}

#[test]
fn a_program_calls_templates_on_views() {
    run_against_a_host_build("specs/shapes.yaml", "shapes_caller");
}

#[test]
fn wrong_calls_do_not_compile_and_the_errors_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let program = root().join("tests/rust/refused.rs");
    let mut rustc = with_runtime("rustc", folder.path());
    rustc.args(["--edition=2024", "--emit=metadata", "--error-format=json"]).arg(&program);
    let stderr = expect_exit(1, rustc.env("BINDINGS", write_all_bindings(folder.path()))).stderr;

    let mut errors: BTreeMap<u64, String> = BTreeMap::new();
    for line in stderr.lines() {
        let error: serde_json::Value = serde_json::from_str(line).unwrap();
        if let Some(span) = error["spans"].as_array().unwrap().first() {
            // The rendered text quotes the line, and with it the expectation.
            let rendered = error["rendered"].as_str().unwrap().lines();
            let said = rendered.filter(|line| !line.contains("//~") && !line.contains("..."));
            errors.entry(span["line_start"].as_u64().unwrap()).or_default().extend(said);
        }
    }
    for (line, number) in fs::read_to_string(program).unwrap().lines().zip(1..) {
        if line.contains("; //~ ") {
            let error = errors.remove(&number).unwrap_or_else(|| panic!("it compiles: {line}"));
            for text in line.split(" //~ ").skip(1) {
                assert!(error.contains(text), "no `{text}` in: {error}");
            }
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

/// It links without the libraries, so a kernel that is not called is not kept.
#[test]
fn unused_bindings_need_no_symbol_and_raise_no_lint() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_all_bindings(folder);
    let mut typed = plan(EVERY_KIND);
    for entry in &mut typed.entries {
        let plain = &mut entry.signature;
        for arg in &mut plain.args {
            if let ArgKind::Struct { rust, .. } = &mut arg.kind {
                *rust = Some("Letter".into());
            }
        }
    }
    fs::write(folder.join("typed.rs"), emit::rust::render(&typed)).unwrap();
    fs::copy(root().join("tests/rust/neighbours.rs"), folder.join("neighbours.rs")).unwrap();
    for edition in ["--edition=2021", "--edition=2024"] {
        let mut clippy = with_runtime("clippy-driver", folder);
        clippy.args([edition, "-Wclippy::pedantic", "-Wclippy::nursery", "-Clink-dead-code"]);
        expect_exit(0, clippy.arg(folder.join("neighbours.rs")));
    }
}
