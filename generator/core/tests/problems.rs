//! How a template's `problems` are checked against its arguments.

use kernsmith::pipeline::plan_text;
use kernsmith_plan::Planned;
use kernsmith_spec::{Options, TemplateRuns};

const NORMS: &str = include_str!("norms.yaml");

fn plan(spec: &str) -> Result<Planned, String> {
    plan_text("spec.yaml", spec, &Options::default())
}

#[test]
fn a_templates_problems_are_checked_against_its_arguments() {
    for (to, words) in [
        ("{rows: 9}", "this problem has no `cols`"),
        ("{rows: 9, col: 1}", "did you mean `cols`?"),
        ("{rows: 9, cols: 3000000000}", "an integer that i32 holds"),
        ("{rows: 9, cols: 1, eps: big}", "give a number"),
        ("{rows: 9, cols: 1, x: [5, 1]}", "the least and the greatest"),
        ("{rows: 9, cols: 4 * 1024}", "only literals, so `4 * 1024` is not evaluated"),
        ("{rows: 9, cols: 1 << 10}", "write `1024`"),
        ("{rows: 9, cols: width}", "a problem takes only literals"),
        ("{rows: 9, cols: 1, x: [0, vocab - 1]}", "`vocab - 1` is not evaluated"),
    ] {
        let error = plan(&NORMS.replace("{rows: 9, cols: 64}", to)).unwrap_err();
        assert!(error.contains(words) && error.contains("spec.yaml:15:"), "{error}");
    }
}

fn with_problem(buffer: &str, problem: &str) -> String {
    NORMS.replace("dtype[rows * cols]", buffer).replace("rows: 9, cols: 64", problem)
}

#[test]
fn a_problem_cannot_make_an_extent_negative() {
    for (buffer, problem, words) in [
        ("dtype[rows, cols]", "rows: -9, cols: -100", "`x` a negative extent: `rows` is -9"),
        ("dtype[rows, cols - 2]", "rows: 9, cols: 1", "`cols - 2` is -1"),
    ] {
        let error = plan(&with_problem(buffer, problem)).unwrap_err();
        assert!(error.contains(words) && error.contains("spec.yaml:15:"), "{error}");
    }
}

#[test]
fn an_impossible_problem_that_a_release_built_stops_only_a_run() {
    let run = || Options { template_runs: TemplateRuns::Timed, ..Options::default() };
    for (buffer, problem, words) in [
        ("dtype[rows * cols]", "rows: -9, cols: 2", "a negative length: `rows * cols` is -18"),
        ("i32[rows]", "rows: 9, cols: 2, x: [0, 9.5]", "i32, which cannot hold 9.5"),
        ("u8[rows]", "rows: 9, cols: 2, x: [-1, 9]", "give integers from 0 to 255"),
        ("f16[rows]", "rows: 9, cols: 2, x: [0, 1e5]", "from -65504.0 to 65504.0"),
        ("dtype[rows]", "rows: 9, cols: 2, x: [0, 1e39]", "f32, which cannot hold 1e39"),
    ] {
        let spec = with_problem(buffer, problem);
        let warnings = plan(&spec).unwrap().warnings;
        let error = plan_text("spec.yaml", &spec, &run()).unwrap_err();
        assert!(warnings.contains(words) && error.contains(words), "{warnings}{error}");
    }
    // Only one of the dtypes need hold a range, and an integer that is no size may be negative.
    let spec = with_problem("dtype[rows]", "rows: 0, cols: -2, x: [0, 1e5]");
    assert_eq!(plan_text("spec.yaml", &spec, &run()).unwrap().warnings, "");
}
