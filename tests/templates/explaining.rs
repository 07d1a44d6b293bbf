//! `kernsmith plan` on users' templates.

use serde_json::{Value, json};
use test_support::{Project, expect_exit, kernsmith, root};

fn instances(spec: &str, flags: &[&str]) -> Vec<Value> {
    let outcome =
        expect_exit(0, kernsmith().arg("plan").arg(root().join(spec)).arg("--json").args(flags));
    assert_eq!(outcome.stderr, "");
    outcome.json()["instances"].as_array().unwrap().clone()
}

#[test]
fn the_sample_specs_have_their_counts() {
    assert_eq!(instances("tests/specs/norms.yaml", &[]).len(), 8);
    let all = instances("tests/specs/dispatch.yaml", &[]);
    let on = |arch| all.iter().filter(|instance| instance["archs"] == json!([arch])).count();
    assert_eq!((all.len(), on("sm_80"), on("sm_90")), (42, 18, 24));
    assert_eq!(instances("tests/specs/dispatch.yaml", &["--set", "alibi_support=false"]).len(), 28);
}

const EVERY_OUTCOME: &str = "\
name: lib
archs: [80, 90]
kernels:
  k:
    global: f<{min(n, 2)}>
    matrix:
      - n: [1, 2, 3, 4, 5]
      - n: [1]
    where:
      - n != 4
      - n != 2 || arch >= 90
";

#[test]
fn every_row_is_explained() {
    let project = Project::new(EVERY_OUTCOME);
    let plan = |flags: &[&str]| {
        let mut plan = kernsmith();
        plan.current_dir(project.spec.parent().unwrap());
        plan.args(["plan", "spec.yaml", "--skip=k/n=5"]).args(flags);
        plan
    };
    let report = expect_exit(0, &mut plan(&["--json", "--explain"])).json();
    let rows = report["rows"].as_array().unwrap().iter();
    let rows: Vec<Value> = rows
        .map(|row| json!([row["label"], row["outcome"], row["instance"], row["reasons"]]))
        .collect();
    let expected = [
        json!([
            "k/n=1",
            "kept",
            0,
            ["spec.yaml:7 asks for it on sm_80, sm_90", "spec.yaml:8 repeats it"]
        ]),
        json!([
            "k/n=2",
            "kept",
            1,
            [
                "spec.yaml:7 asks for it on sm_90",
                "`n != 2 || arch >= 90` (spec.yaml:11) is false on sm_80"
            ]
        ]),
        json!(["k/n=3", "merged", 1, ["it needs the same code as k/n=2"]]),
        json!(["k/n=5", "dropped", null, ["--skip leaves it out"]]),
        json!(["k/n=4", "dropped", null, ["`n != 4` (spec.yaml:10) is false on sm_80, sm_90"]]),
    ];
    assert_eq!(rows, expected);

    let one = expect_exit(0, &mut plan(&["--explain", "*n=3"])).stdout;
    assert!(one.starts_with("merged   k/n=3\n") && one.lines().count() == 3, "{one}");
    expect_exit(2, &mut plan(&["--explain", "*n=6"])).assert_stderr_has(&["`*n=6`", "`k/n=1`"]);
    assert!(expect_exit(0, &mut plan(&[])).stdout.contains("2 rows dropped; --explain"));
}
