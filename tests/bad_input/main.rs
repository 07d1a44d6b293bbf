//! Specs as people type them, through the binary.

mod as_saved;
mod limits;

use std::fs;
use std::path::Path;
use std::process::Command;

use test_support::{Outcome, Project, expect_exit, kernsmith, snapshot};

const VALID: &str = "\
name: demo
archs: [sm_80, sm_90]
kernels:
  k:
    family: elementwise
    matrix: {op: [add], dtype: [f16]}
";

fn plan_command(spec: &Path) -> Command {
    let mut command = kernsmith();
    command.arg("plan").arg(spec).arg("--json");
    command
}

#[track_caller]
fn plan(status: i32, spec: &str) -> Outcome {
    expect_exit(status, &mut plan_command(&Project::new(spec).spec))
}

/// Requires exactly these errors, in order: each a `line:column` and a part of its text.
#[track_caller]
fn assert_errors(outcome: &Outcome, expected: &[(&str, &str)]) {
    let stderr = format!("\n{}", outcome.stderr);
    let errors: Vec<&str> = stderr.split("\nerror: ").skip(1).collect();
    assert_eq!(errors.len(), expected.len(), "{stderr}");
    for (error, (place, part)) in errors.iter().zip(expected) {
        let parts = [&format!("spec.yaml:{place}\n"), "= help: ", *part];
        assert!(parts.iter().all(|part| error.contains(part)), "no {parts:?} in {stderr}");
    }
    assert_eq!(outcome.stdout, "");
}

#[test]
fn every_way_to_write_a_spec_gives_the_same_plan() {
    let expected = plan(0, VALID).json();
    assert_eq!(expected["instances"][0]["archs"], serde_json::json!(["sm_80", "sm_90"]));
    let forms = [
        format!("\u{feff}---\n# größe\n{VALID}").replace('\n', "\r\n"),
        VALID.replace("[add]", "add").replace("[f16]", "torch.float16"),
        VALID.replace("[f16]", "[Float16, half]"),
        VALID.replace("{op: [add],", "{<<: &ops {op: [add]},"),
        VALID.replace("[sm_80, sm_90]", "8.0;9.0"),
        VALID.replace("[sm_80, sm_90]", "[80, 90]"),
        VALID.replace("[sm_80, sm_90]", "[9.0, 8.0, SM_90]"),
    ];
    for form in forms {
        assert_eq!(plan(0, &form).json(), expected, "{form}");
    }
}

#[test]
fn all_errors_come_at_once() {
    let spec = "\
name: my-lib
archs: [80, sm_91]
kernels:
  a:
    family: elementwize
    matrix: {op: [add], dtype: [f32]}
  b:
    family: elementwise
    matrix: {op: [ad], dtype: [Float16, flaot32]}
    where: !causal || wide
  c:
    family: elementwise
    matrix: {op: [add], dtpye: [f32]}
  d:
    family: elementwise
    matrix: {op: add, dtype: f32}
    where: dtype == f16
  e:
    family: elementwise
    matirx: {op: add, dtype: f32}
  f: {family: elementwise, matrix: {op: add, dtype: f32}, unit: {dtype}}
  g:
    family: elementwise
    family: elementwise
    matrix: {op: add, dtype: f32}
    select: {op: mul}
  h:
    family: elementwise
    matrix: {op: add, dtype: f32}
    where: >
      op == add &&
      dtyp == f32
  i:
    family: elementwise
";
    let expected = [
        ("1:7", "not a valid library name"),
        ("2:13", "did you mean `sm_90`?"),
        ("5:13", "did you mean `elementwise`?"),
        ("9:19", "did you mean `add`?"),
        ("9:41", "did you mean `float32`?"),
        ("10:12", "\"!causal || wide\""),
        ("13:25", "did you mean `dtype`?"),
        ("17:12", "leaves nothing"),
        ("20:5", "did you mean `matrix`?"),
        ("21:65", "\"{dtype}\""),
        ("24:5", "appears twice"),
        ("26:5", "can never fire"),
        ("32:7", "did you mean `dtype`?"),
        ("33:3", "has no `matrix`"),
    ];
    assert_errors(&plan(2, spec), &expected);
}

#[test]
fn easy_mistakes_get_the_remedy_that_fits() {
    let with = |line: &str| format!("{VALID}    {line}\n");
    let fused =
        |expr: &str| with(&format!("inputs: [x]\n    expr: {expr}")).replace("op: [add], ", "");
    for (spec, place, remedy) in [
        (with("where: arch >= 9.0"), "7:20", "write 90"),
        (with("where: 9 <= arch"), "7:12", "write 90"),
        (with("where: arch >= sm_90"), "7:20", "write 90"),
        (with("flags: [-Iinc]"), "7:13", "absolute path"),
        (with("flags: [-include, mine.h]"), "7:23", "absolute path"),
        (with("flags: [-Xptxas]"), "7:13", "`-Xptxas=VALUE`"),
        (VALID.replace("add", "gelu"), "6:19", "`inputs` and `expr`"),
        (VALID.replace("add", "maximum"), "6:19", "did you mean `max`?"),
        (VALID.replace("demo", "int8").replace("k:", "t:"), "4:3", "`int8_t`"),
        (VALID.replace("demo", "thread").replace("k:", "local:"), "4:3", "`thread_local`"),
        (fused("x − 1"), "8:13", "retype it"),
        (fused("where(x > 0, x, 0)"), "8:11", "`select("),
        (fused("relu(x)"), "8:11", "`max(x, 0)`"),
    ] {
        assert_errors(&plan(2, &spec), &[(place, remedy)]);
    }
    plan(0, &VALID.replace("demo", "math")).assert_stderr_has(&["warning", "Python module"]);
}

#[test]
fn all_errors_of_a_template_come_at_once() {
    let spec = "\
name: demo
include_dirs: [missing]
kernels:
  a:
    global: f<{dtype}, {block}>
    matrix: {dtype: [f16], block: [128]}
    args:
      x: const float*
      y: &mut dtype[n]
      n: i64
    launch: {grid: ceil_div(n, 256), block: block}
  b:
    host: g
    args: {x: f32[n], n: i64}
    launch: {grid: 1, block: 1}
  c:
    host: h<{size}>
    matirx: {size: [1]}
  d:
    text: #include <x>
  e:
    global: f<{blokc}>
    matrix: {block: [128]}
";
    let expected = [
        ("2:16", "is not a folder"),
        ("8:10", "`float[n]`"),
        ("9:10", "`mut T[n]`"),
        ("11:20", "\"ceil_div(n, 256)\""),
        ("14:15", "\"f32[n]\""),
        ("15:5", "does not go with `host`"),
        ("18:5", "did you mean `matrix`?"),
        ("20:5", "\"#include <x>\""),
        ("22:16", "did you mean `block`?"),
    ];
    assert_errors(&plan(2, spec), &expected);
}

/// `VALID`, with a row file of this content in place of its matrix.
fn with_rows(content: &str) -> Project {
    let project = Project::new(&VALID.replace("matrix: {op: [add], dtype: [f16]}", "rows: r.csv"));
    fs::write(project.spec.with_file_name("r.csv"), content).unwrap();
    project
}

#[test]
fn a_row_file_plans_as_its_matrix_does() {
    let expected = plan(0, &VALID.replace("[f16]", "[f16, f32]")).json();
    for content in [
        "\u{feff}op;dtype\r\nadd;Float16\r\nadd;f32\r\nadd;half\r\n",
        r#"[{"op": "add", "dtype": "f16"}, {"dtype": "f32", "op": "add"}]"#,
    ] {
        assert_eq!(expect_exit(0, &mut plan_command(&with_rows(content).spec)).json(), expected);
    }
}

#[test]
fn errors_in_a_row_file_show_its_line() {
    let project = with_rows("\u{feff}op,dtype\r\nadd,f16\r\n  mull , f32\r\n");
    let spec = fs::read_to_string(&project.spec).unwrap().replace("sm_90", "sm_91");
    fs::write(&project.spec, spec).unwrap();
    expect_exit(2, &mut plan_command(&project.spec)).assert_stderr_has(&[
        "spec.yaml:2:16\n",
        "r.csv:3:3\n",
        "3 |   mull , f32\n  |   ^^^^\n",
        "did you mean `mul`?",
    ]);
}

#[test]
fn a_tab_is_located() {
    assert_errors(&plan(2, &VALID.replace("    family", "\tfamily")), &[("5:1", "with spaces")]);
}

#[test]
fn a_bad_spec_leaves_earlier_output_untouched() {
    let project = Project::new(VALID);
    expect_exit(0, &mut project.command("generate"));
    let before = snapshot(&project.out);
    assert!(before.contains_key(Path::new("include/demo.h")));
    fs::write(&project.spec, VALID.replace("[f16]", "[f32, f17]")).unwrap();
    for command in ["generate", "build"] {
        assert_errors(&expect_exit(2, &mut project.command(command)), &[("6:38", "`f17`")]);
        assert_eq!(snapshot(&project.out), before);
    }
    fs::remove_dir_all(&project.out).unwrap();
    expect_exit(2, &mut project.command("generate"));
    assert!(!project.out.exists());
}

#[test]
fn bad_flags_variables_and_files_are_bad_input() {
    let project = Project::new(&format!("let: {{wide: true}}\n{VALID}"));
    let command = || plan_command(&project.spec);
    expect_exit(2, command().args(["--arch", "sm_91", "--set", "wdie=false", "--set", "wide=3"]))
        .assert_stderr_has(&["`sm_91` in --arch", "did you mean `wide`?", "`true` or `false`"]);
    expect_exit(2, command().env("KERNSMITH_ARCHS", "8.0;x"))
        .assert_stderr_has(&["`x` in KERNSMITH_ARCHS"]);

    fs::write(&project.spec, b"name: gr\xf6\xdfe").unwrap();
    expect_exit(2, &mut command())
        .assert_stderr_has(&["1:9: this is not UTF-8", "save the file as UTF-8"]);
    fs::remove_file(&project.spec).unwrap();
    expect_exit(2, &mut command()).assert_stderr_has(&["cannot read", "spec.yaml"]);
}

#[test]
fn a_define_reaches_the_source_as_text() {
    let project = Project::new(&format!("{VALID}    defines: {{NOTE: '\"a; $(b) `c`\"'}}\n"));
    expect_exit(0, &mut project.command("generate"));
    let mut sources = snapshot(&project.out).into_values().map(|(bytes, _)| bytes);
    assert!(sources.any(|bytes| {
        String::from_utf8_lossy(&bytes).lines().any(|line| line == "#define NOTE \"a; $(b) `c`\"")
    }));
}
