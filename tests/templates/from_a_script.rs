//! The two specs of docs/from-a-script.md hold what its script writes.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use test_support::{Project, expect_exit, kernsmith, root};

const HEADER: &str = "
#pragma once
struct Params { bool is_bf16; int head_dim, window; };
template <typename T, int Head, bool Causal> void attend(Params&, cudaStream_t) {}
";

#[test]
fn both_steps_replace_the_script() {
    let page = fs::read_to_string(root().join("docs/from-a-script.md")).unwrap();
    let blocks = |language: &str| -> Vec<&str> {
        page.split("```").filter_map(|block| block.strip_prefix(language)).collect()
    };
    let folder = tempfile::tempdir().unwrap();
    expect_exit(
        0,
        Command::new("python3").arg("-c").arg(blocks("python\n")[0]).current_dir(&folder),
    );
    let mut written = BTreeSet::new();
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        let unit = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().filter(|line| line.starts_with("template"));
        written.extend(lines.map(|line| (line.to_owned(), unit.clone())));
    }
    assert_eq!(written.len(), 10);

    let [same_files, dispatcher] =
        <[&str; 2]>::try_from(blocks("yaml\n")).unwrap().map(Project::new);
    let instances = |project: &Project| -> BTreeSet<(String, String)> {
        let plan = expect_exit(0, kernsmith().arg("plan").arg(&project.spec).arg("--json"));
        assert_eq!(plan.stderr, "");
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let instances = plan.json()["instances"].as_array().unwrap().clone();
        instances.iter().map(|each| (text(&each["cpp"]), text(&each["unit"]))).collect()
    };
    assert_eq!(instances(&same_files), written);
    let spelt_out = |(cpp, _)| format!("template void {cpp}(Params&, cudaStream_t);");
    let dispatched: BTreeSet<String> = instances(&dispatcher).into_iter().map(spelt_out).collect();
    assert_eq!(dispatched, written.into_iter().map(|(line, _)| line).collect());

    fs::write(dispatcher.spec.with_file_name("attend.cuh"), HEADER).unwrap();
    expect_exit(0, dispatcher.command("build").arg("--arch=sm_80"));
}
