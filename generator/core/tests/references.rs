//! Planning a template's `reference`.

use kernsmith::emit;
use kernsmith::pipeline::plan_text;
use kernsmith_plan::{Plan, Planned};
use kernsmith_spec::{Options, TemplateRuns, Trial};

const SPEC: &str = "
name: own
archs: [sm_80, sm_90]
kernels:
  scale:
    include: scale.cuh
    global: scale<{dtype}, {wide}, {block}, {mode}>
    matrix: {dtype: [f16, f32], wide: [false, true], block: [128, 256], mode: [plain, fancy]}
    args: {x: 'mut dtype[n]', n: i32}
    launch: {grid: 'ceil_div(n, block)', block: block}
    select: {wide: n > 99}
    prefer: [{block: 256, mode: fancy}]
    problems: [{n: 9}]
";

fn planned(reference: &str, options: &Options) -> Result<Planned, String> {
    plan_text("spec.yaml", &format!("{SPEC}    reference: {reference}"), options)
}

fn checked() -> Options {
    Options { template_runs: TemplateRuns::Checked, ..Options::default() }
}

fn reference_instances(plan: &Plan) -> Vec<&str> {
    let routes = &plan.entries[plan.entries[0].reference.as_ref().unwrap().entry].routes;
    routes.iter().map(|route| &*plan.instances[route.instance].cpp).collect()
}

#[test]
fn a_shipped_library_is_the_same_with_a_reference() {
    let files =
        |planned: Planned| Vec::from_iter(emit::emit(&planned.plan).into_iter().map(|it| it.text));
    let with = planned("{global: 'plain<{dtype}>', include: plain.cuh}", &Options::default());
    let without = plan_text("spec.yaml", SPEC, &Options::default());
    assert_eq!(files(with.unwrap()), files(without.unwrap()));
}

#[test]
fn each_request_that_is_built_gets_one_reference() {
    let plan = planned("{global: 'plain<{dtype}, {wide}>'}", &checked()).unwrap().plan;
    assert_eq!(reference_instances(&plan).len(), 4);
    assert_eq!(plan.instances.len(), 16 + 4);

    let named = "{block: 'if wide { 256 } else { 128 }', mode: plain}";
    assert_eq!(planned(named, &checked()).unwrap().plan.instances.len(), 16);
    // The two blocks share an instance, but only one of them is the reference.
    let shared = format!("{}    reference: {named}", SPEC.replace("{block}, ", ""));
    let plan = plan_text("spec.yaml", &shared, &checked()).unwrap().plan;
    assert_eq!(
        (plan.instances.len(), plan.entries[0].reference.as_ref().unwrap().own_keys.len()),
        (8, 4)
    );
    let only = Options { only: vec!["*f32*fancy".into()], ..checked() };
    assert_eq!(
        reference_instances(&planned(named, &only).unwrap().plan),
        ["scale<float, false, 128, plain>", "scale<float, true, 256, plain>"]
    );

    let tuning = Options { trial: Some(Trial { device: 90, ..Trial::default() }), ..checked() };
    let plan = planned("{host: 'plain<{dtype}>'}", &tuning).unwrap().plan;
    assert_eq!((plan.kernel_entries().count(), plan.units.len()), (1, 16 + 2));
}

#[test]
fn every_build_reports_a_mistake_in_a_reference() {
    for (reference, message) in [
        ("plain", "a map that has `global`, `host`, or axes"),
        ("plain", "like `reference: {global: plain}`"),
        ("plain<{dtype}>", "like `reference: {global: \"plain<{dtype}>\"}`"),
        ("256", "like `reference: {block: 256}`"),
        ("{}", "names nothing"),
        ("{block: 128}", "does not set `mode`"),
        ("{block: 128, mode: plain, wide: true}", "cannot set `wide`, because `prefer` does not"),
        ("{globl: plain}", "did you mean `global`?"),
        ("{block: n, mode: plain}", "unknown name `n`"),
        ("{block: 128, mode: plain, launch: {grid: 1, block: 1}}", "keeps its own `launch`"),
        ("{global: 'plain<{dtpye}>'}", "unknown name `dtpye`"),
        ("{global: plain, launch: {grid: m, block: 1}}", "unknown name `m`"),
        ("{global: plain, launch: {grid: n, block: 2048}}", "2048"),
        ("{host: plain, launch: {grid: 1, block: 1}}", "does not go with `host`"),
        ("{global: plain, tolerance_factor: big}", "a number that is not negative"),
    ] {
        let report = planned(reference, &Options::default()).map(drop).unwrap_err();
        assert!(report.contains(message) && report.contains("spec.yaml:14:"), "{report}");
    }
    let warnings = planned("{block: 64, mode: plain}", &Options::default()).unwrap().warnings;
    assert!(warnings.contains("names no instance to compare scale/dtype=f16/"), "{warnings}");
}
