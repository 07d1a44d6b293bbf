//! Files as editors, spreadsheets and formatters save them.

use std::fs;

use serde_json::{Value, json};
use test_support::{Outcome, Project, expect_exit};

use crate::plan_command;

const SPEC: &str = "\
name: demo
archs: [sm_80]
kernels:
  k:
    include: k.cuh
    global: f<{m}, {k}>
    args: {n: i64}
    launch: {grid: 1, block: 32}
    rows: rows
";

fn with_rows(spec: &str, rows: impl AsRef<[u8]>) -> Project {
    let project = Project::new(spec);
    fs::write(project.spec.with_file_name("rows"), rows).unwrap();
    project
}

fn plan(status: i32, project: &Project) -> Outcome {
    expect_exit(status, &mut plan_command(&project.spec))
}

/// The C header, on one line.
fn header(project: &Project) -> String {
    expect_exit(0, &mut project.command("generate"));
    let text = fs::read_to_string(project.out.join("include/demo.h")).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(")
}

/// What each error's remedy says to write.
fn remedies(outcome: &Outcome) -> Vec<&str> {
    let helps = outcome.stderr.split("= help: ").skip(1);
    helps.map(|help| help.split('`').nth(1).unwrap()).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_spreadsheets_export_gives_the_same_plan() {
    let expected = plan(0, &with_rows(SPEC, "m,k\n64,128\n128,64\n")).json();
    assert_eq!(expected["instances"].as_array().unwrap().len(), 2);
    let export = "Tuning results\t\r\n\t\r\nM\tK\r\n64\t128\r\nM\tK\r\n128\t64\r\n";
    let project = with_rows(SPEC, utf16(export));
    fs::write(&project.spec, utf16(SPEC)).unwrap();
    assert_eq!(plan(0, &project).json(), expected);
}

#[test]
fn the_params_line_that_json_rows_ask_for_keeps_the_signature() {
    const WRITTEN: &str = r#"[{"m": 64, "k": 128}, {"m": 128, "k": 64}]"#;
    const SORTED: &str = r#"[{"k": 128, "m": 64}, {"k": 64, "m": 128}]"#;
    plan(2, &with_rows(SPEC, SORTED)).assert_stderr_has(&["JSON keys have no order"]);
    let refusal = plan(2, &with_rows(SPEC, WRITTEN));
    let migrated = format!("{SPEC}    {}\n", remedies(&refusal)[0]);
    for rows in [WRITTEN, SORTED] {
        let header = header(&with_rows(&migrated, rows));
        assert!(header.contains("demo_k(int64_t m, int64_t k, int64_t n,"), "{header}");
    }
    // One parameter has no order, and neither has a kernel without an entry point.
    plan(0, &with_rows(&format!("{SPEC}    select: {{k: n}}\n"), SORTED));
    plan(0, &with_rows("name: d\nkernels:\n  k: {text: 'int x{m}_{k};', rows: rows}", SORTED));
}

#[test]
fn a_spec_in_json_keeps_its_signature_when_its_keys_are_sorted() {
    const ARGS: &str = r#""args": {"y": "f32", "x": "f32"}"#;
    let spec = format!(
        r#"{{"name": "demo", "kernels": {{"k": {{"host": "f<{{m}}, {{k}}>",
            "matrix": {{"m": [1, 2], "k": [3, 4]}}, {ARGS}}}}}}}"#
    );
    let refusal = plan(2, &Project::new(&spec));
    let migrated = spec.replace(ARGS, &remedies(&refusal).join(", "));
    let sorted = serde_json::from_str::<Value>(&migrated).unwrap().to_string();
    assert!(sorted.contains(r#"{"k":[3,4],"m":[1,2]}"#));
    for spec in [migrated, sorted] {
        let header = header(&Project::new(&spec));
        assert!(header.contains("demo_k(int64_t m, int64_t k, float y, float x,"), "{header}");
    }
}

#[test]
fn a_dtype_in_a_longer_name_prints_as_written() {
    for (text, expected) in [
        ("Load_{t.q}", "Load_U4"),
        ("{t.q}_Load", "U4_Load"),
        ("{t.q}{t.x}", "U4F16"),
        ("Format::{t.q}", "Format::U4"),
        ("Load_{t.x}{t.n}", "Load_F162"),
        ("Load_{t.y}", "Load_float32"),
        ("{t.x}", "__half"),
        ("{t.x}2", "__half2"),
        ("make_{t.y}{t.n}", "make_float2"),
    ] {
        let matrix = "{t: [{q: U4, x: F16, y: torch.float32, n: 2}]}";
        let spec = format!("name: d\nkernels:\n  k: {{global: 'f<{text}>', matrix: {matrix}}}");
        let outcome = plan(0, &Project::new(&spec));
        assert_eq!(outcome.json()["instances"][0]["cpp"], json!(format!("f<{expected}>")));
        assert_eq!(outcome.stderr, "");
    }
}
