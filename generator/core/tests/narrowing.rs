//! What usage files and tuning files do to a plan.

use std::fs;

use kernsmith::pipeline;
use kernsmith_plan::Planned;
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{Options, TemplateRuns, Trial};

const NORMS: &str = include_str!("norms.yaml");

const GEMMS: &str = "name: gemms
archs: [sm_80, sm_90]
kernels:
  mm:
    family: gemm
    matrix: {dtype: [f16, i8], a: [row], b: [col]}
";
const F16: &str = "mm/op=mul/activation=none/dtype=f16/dtype_b=f16/out=f16/a=row/b=col";

/// Both formats at version 1. Every later Kernsmith must read these.
const USAGE: &str = r#"{"version":1,"library":"norms","request":"rms_norm/dtype=f16","choice":"block=128","sm":90,"problem":{"rows":5,"cols":96},"count":1}
{"version":1,"library":"other","request":"add","sm":90,"count":1}
{"version":1,"library":"norms","request":"rms_norm/dtype=f16","choice":"block=128","sm":90,"problem":{"rows":5,"cols":96},"count":41}
"#;
const TUNING: &str = r#"# Written by `kernsmith tune`. Builds of the spec beside it follow it.
version: 1
sm_90:
  rms_norm/dtype=f16:
    device: "NVIDIA H200"
    tried: [block=128, block=256, block=1024]
    chosen:
      block=1024:
        - {rows: 9, cols: 8192, x: [0, 1]}
      block=256:
        - {rows: 9, cols: 64}
  rms_norm/dtype=f32:
    device: "NVIDIA H200"
    tried: [block=128, block=256, block=1024]
    chosen:
      block=256:
        - {rows: 9, cols: 64}
        - {rows: 9, cols: 8192, x: [0, 1]}
"#;

fn plan_with(
    spec: &str,
    usage: Option<&str>,
    tuning: Option<&str>,
    mut options: Options,
) -> Result<Planned, String> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    options.usage.extend(usage.map(|text| write("usage.jsonl", text)));
    tuning.map(|text| write("spec.tuning.yaml", text));
    pipeline::plan_file(&write("spec.yaml", spec), &options, false)
}

fn plan(spec: &str, usage: Option<&str>, tuning: Option<&str>) -> Result<Planned, String> {
    plan_with(spec, usage, tuning, Options::default())
}

/// The routes of one architecture, by their last two keys.
fn built(planned: &Planned, sm: u16) -> Vec<String> {
    let routes =
        planned.plan.entries[0].routes.iter().filter(|it| it.archs.iter().any(|it| it.sm == sm));
    let mut names: Vec<String> = routes
        .map(|it| {
            it.keys[it.keys.len() - 2..].iter().map(|key| &*key.name).collect::<Vec<_>>().join(" ")
        })
        .collect();
    names.sort();
    names
}

fn line(library: &str, request: &str, rest: &str) -> String {
    format!(
        "{{\"version\":1,\"library\":\"{library}\",\"request\":\"{request}\",{rest}\"count\":1}}\n"
    )
}

fn file(planned: &Planned, path: &str) -> String {
    kernsmith::emit::emit(&planned.plan).into_iter().find(|it| it.path == path).unwrap().text
}

#[test]
fn usage_keeps_what_ran_and_gives_its_problems() {
    let (whole, trimmed) =
        (plan(NORMS, None, None).unwrap(), plan(NORMS, Some(USAGE), None).unwrap());
    assert_eq!((&*trimmed.warnings, trimmed.plan.instances.len()), ("", 1));
    assert_eq!([built(&trimmed, 80), built(&trimmed, 90)], [["f16 128"]; 2]);
    let [problem] = &trimmed.plan.entries[0].problems[..] else { panic!() };
    assert_eq!(
        (&*problem.written.to_string(), problem.written.calls["rms_norm/dtype=f16"]),
        ("{rows: 5, cols: 96}", 42)
    );

    let code = |planned| {
        let header = file(planned, "include/norms.h");
        let parts = header.split("/*").map(|part| part.rsplit("*/").next().unwrap().to_owned());
        parts.collect::<String>()
    };
    assert_eq!(code(&trimmed), code(&whole));
    // As an editor on Windows would save it.
    let saved = format!("\u{feff}{}\r\n", USAGE.replace('\n', "\r\n"));
    assert_eq!(built(&plan(NORMS, Some(&saved), None).unwrap(), 90), ["f16 128"]);
}

#[test]
fn an_architecture_that_would_choose_otherwise_keeps_its_choices() {
    let by_arch = NORMS.replace("cols <= 128", "cols <= 128 && arch >= 90");
    let planned = plan(&by_arch, Some(USAGE), None).unwrap();
    assert_eq!((built(&planned, 80).len(), built(&planned, 90).len()), (3, 1));

    // The recorded tile stays, though the spec alone would not build it; sm_80 goes by the problem.
    let usage = line(
        "gemms",
        F16,
        r#""choice":"tile=m64_n256_s4_c2","sm":90,"problem":{"m":1,"n":4096,"k":4096},"#,
    );
    let planned = plan(GEMMS, Some(&usage), None).unwrap();
    assert_eq!(
        [built(&planned, 80), built(&planned, 90)],
        [["col m32_n32_s4"], ["col m64_n256_s4_c2"]]
    );
    assert!(planned.plan.labels.values().any(|label| label == "m64_n256_s4_c2"));
}

#[test]
fn a_choice_that_no_rule_made_trims_no_rules_instance() {
    let tuned =
        line("norms", "rms_norm/dtype=f16", r#""choice":"block=1024","sm":90,"tuned":true,"#);
    let planned = plan(NORMS, Some(&tuned), Some(TUNING)).unwrap();
    assert_eq!((built(&planned, 80).len(), built(&planned, 90).len()), (3, 2));
    for usage in [tuned, USAGE.to_owned() + &line("norms", "rms_norm/dtype=f16", "")] {
        assert_eq!(built(&plan(NORMS, Some(&usage), None).unwrap(), 90).len(), 3);
    }
}

#[test]
fn a_helper_kernel_stays_only_if_something_needs_it() {
    let spec =
        format!("{GEMMS}  add: {{family: elementwise, matrix: {{op: [add], dtype: [f32]}}}}");
    let add = line("gemms", "add/op=add/dtype=f32", "");
    let count = |usage: &str| plan(&spec, Some(usage), None).unwrap().plan.instances.len();
    assert_eq!((count(&add), count(&(add.clone() + &line("gemms", "mm/pack", "")))), (1, 2));
}

#[test]
fn trimming_does_not_change_the_default_output_dtype() {
    let family = |name: &str| {
        format!(
            "name: sums\narchs: [sm_90]\nkernels:\n  f: {{family: {name}, matrix: {{op: [sum], dtype: [u8]}}}}"
        )
    };
    let narrow_sum = line("sums", "f/op=sum/dtype=u8/out=u8", "");
    let wide_product = line("gemms", &F16.replace("out=f16", "out=f32"), "");
    for (spec, usage, default) in [
        (GEMMS.replace("[f16, i8]", "[f16], out: [f16, f32]"), &wide_product, Dtype::F16),
        (family("scan"), &narrow_sum, Dtype::I64),
        (family("reduce"), &narrow_sum, Dtype::I64),
    ] {
        let trimmed = plan(&spec, Some(usage), None).unwrap();
        let entry = &trimmed.plan.entries[0];
        assert_eq!((&*trimmed.warnings, entry.output_dtypes[0].output), ("", default), "{spec}");
        let mut built = entry.routes.iter().filter_map(|it| it.computation.as_ref()).peekable();
        assert!(built.peek().is_some() && built.all(|it| it.dtypes().1 != default), "{spec}");
    }
}

#[test]
fn many_sizes_merge_and_keep_their_counts() {
    let lines = (1..=3000).map(|rows| {
        line("norms", "rms_norm/dtype=f16", &format!(r#""problem":{{"rows":{rows},"cols":96}},"#))
    });
    let planned = plan(NORMS, Some(&lines.collect::<String>()), None).unwrap();
    let problems = &planned.plan.entries[0].problems;
    assert_eq!(problems.len(), 13);
    assert_eq!(problems.iter().flat_map(|it| it.written.calls.values()).sum::<u64>(), 3000);
}

#[test]
fn a_damaged_usage_file_is_a_located_error() {
    for (from, to, words) in [
        (r#""count":41}"#, r#""cou"#, "it ends too soon"),
        ("41", "-1", "expected u64"),
        (r#""count":41"#, r#""cuont":41"#, "unknown field `cuont`"),
        (r#"96},"count":41"#, r#""96"},"count":41"#, "a size must be a number"),
        (
            r#"128","sm":90,"problem":{"rows":5,"cols":96},"count":41"#,
            r#"1\"; é","count":41"#,
            "no library records",
        ),
        (r#"41}"#, "41}\0\0", "trailing characters"),
    ] {
        let error = plan(NORMS, Some(&USAGE.replace(from, to)), None).unwrap_err();
        assert!(error.contains(words) && error.contains("usage.jsonl:3:"), "{error}");
    }
    let error = |spec, usage: &str| plan(spec, Some(usage), None).unwrap_err();
    assert!(error(NORMS, r#"{"version":3,"new":[]}"#).contains("upgrade Kernsmith"));
    assert_eq!(error(NORMS, NORMS).matches("error: ").count(), 1);
    assert!(error(NORMS, "").contains("no call of `norms` is recorded"));
    assert!(error(GEMMS, USAGE).contains("the calls there are of `norms`, `other`"));
    let negative = error(GEMMS, &line("gemms", F16, r#""problem":{"m":-1,"n":1,"k":1},"#));
    assert!(
        negative.contains("not an extent") && negative.contains("usage.jsonl:1:"),
        "{negative}"
    );
}

#[test]
fn a_recording_that_the_spec_has_left_behind_is_a_warning() {
    let usage = USAGE.to_owned() + &line("norms", "rms_norm/dtype=f64", "");
    let warnings = plan(&NORMS.replace("rows", "lines"), Some(&usage), None).unwrap().warnings;
    assert!(
        warnings.contains("`rms_norm/dtype=f64` was recorded")
            && warnings.contains("usage.jsonl:4:"),
        "{warnings}"
    );
    assert!(warnings.contains("have changed since it was recorded"), "{warnings}");
    let by_label = line("gemms", F16, "") + &line("gemms", "mm/dtype=f16/a=row/b=col", "");
    assert!(
        plan(GEMMS, Some(&by_label), None).unwrap().warnings.contains(&format!("has is `{F16}`"))
    );
}

#[test]
fn a_misspelt_request_is_given_the_nearest() {
    for (written, meant) in [
        ("rms_nrom/dtype=f32", Some("rms_norm/dtype=f32")),
        ("rms_norm/dtype=f23", Some("rms_norm/dtype=f32")),
        ("rms_norm/dtype=float", Some("rms_norm/dtype=f32")),
        ("softmax/dtype=f32", None),
    ] {
        let usage = USAGE.to_owned() + &line("norms", written, "");
        let warnings = plan(NORMS, Some(&usage), None).unwrap().warnings;
        let given = warnings.split_once("has is `").and_then(|(_, rest)| rest.split('`').next());
        assert_eq!(given, meant, "{warnings}");
    }
}

#[test]
fn a_recorded_choice_that_the_spec_lacks_is_a_warning() {
    let usage =
        USAGE.to_owned() + &line("norms", "rms_norm/dtype=f16", r#""choice":"block=512","sm":90,"#);
    let planned = plan(NORMS, Some(&usage), None).unwrap();
    assert!(
        planned.warnings.contains("`block=512` was recorded for `rms_norm/dtype=f16`")
            && planned.warnings.contains("usage.jsonl:4:"),
        "{}",
        planned.warnings
    );
    assert_eq!(built(&planned, 90).len(), 3);

    // Neither a tuned build nor one for another generation of GPUs would have kept it.
    assert_eq!(
        plan(
            &NORMS.replace("sm_80, ", ""),
            Some(&usage.replace(r#""problem":{"rows":5,"cols":96},"#, "")),
            Some(TUNING)
        )
        .unwrap()
        .warnings,
        ""
    );
    let hopper = line("gemms", F16, r#""choice":"tile=m64_n256_s4_c2","sm":90,"#);
    assert_eq!(plan(&GEMMS.replace(", sm_90", ""), Some(&hopper), None).unwrap().warnings, "");
}

#[test]
fn a_tuning_file_that_no_spec_follows_is_a_warning() {
    let warnings = |files: &[(&str, &str)]| {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files.iter().chain(&[("spec.yaml", NORMS)]) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        pipeline::plan_file(&folder.path().join("spec.yaml"), &Options::default(), false)
            .unwrap()
            .warnings
    };
    for stray in
        [("old.tuning.yaml", TUNING), ("tuning.yaml", TUNING), ("spec.tuning.yml", "version: 1")]
    {
        let said = warnings(&[stray, ("old.cuh", "")]);
        assert!(said.contains(stray.0) && said.contains("/spec.tuning.yaml"), "{said}");
    }
    assert_eq!(warnings(&[("old.tuning.yaml", TUNING), ("old.yml", NORMS)]), "");
    assert_eq!(warnings(&[("tuning.yaml", "learning_rate: 0.1")]), "");
}

#[test]
fn a_mild_gap_does_not_hide_that_tuning_was_dropped() {
    let spec = NORMS.replace("[f16, f32]", "[bf16, f16, f32]").replace("1024", "512");
    let warnings = plan(&spec, None, Some(TUNING)).unwrap().warnings;
    for words in ["lacks `block=1024`", "dtype=bf16` was not tuned", "`block=512` was not tried"] {
        assert!(warnings.contains(words), "{warnings}");
    }
}

#[test]
fn tuning_holds_for_its_own_architecture() {
    let planned = plan(NORMS, None, Some(TUNING)).unwrap();
    assert_eq!(planned.warnings, "");
    assert_eq!(built(&planned, 90), ["f16 1024", "f16 256", "f32 256"]);
    assert_eq!(built(&planned, 80).len(), 6);
    let has_rules = |planned: &Planned| file(planned, "src/ks_entry_rms_norm.cu").contains("2048");
    let with = |options| plan_with(NORMS, None, Some(TUNING), options).unwrap();
    assert!(
        has_rules(&planned)
            && !has_rules(&with(Options { archs: vec!["9.0+PTX".into()], ..Options::default() }))
    );
    assert_eq!(built(&with(Options { ignores_tuning: true, ..Options::default() }), 90).len(), 6);
    assert_eq!(
        built(&plan(NORMS, Some(USAGE), Some(TUNING)).unwrap(), 90),
        ["f16 1024", "f16 256"]
    );
    // Its instances must go on sharing their architectures.
    assert_eq!(
        plan(&format!("{NORMS}    unit: all"), None, Some(TUNING)).map(|it| it.plan.units.len()),
        Ok(1)
    );
}

#[test]
fn a_spec_that_has_outgrown_its_tuning_still_builds_and_warns() {
    for (from, to, words, routes) in [
        ("cols: 64}", "cols: 65}", "{rows: 9, cols: 65} was not timed", 3),
        ("[128, 256,", "[128, 256, 512,", "`block=512` was not tried", 3),
        ("[f16, f32]", "[f16, bf16, f32]", "`rms_norm/dtype=bf16` was not tuned", 6),
        ("1024", "512", "lacks `block=1024`", 4),
        ("rows", "lines", "there is no argument `rows`", 6),
        ("cols <= 128", "eps < 0.5", "set that axis in `select`", 6),
        ("  rms_norm:", "  norm:", "it has no kernel `rms_norm`", 6),
    ] {
        let planned = plan(&NORMS.replace(from, to), None, Some(TUNING)).unwrap();
        assert!(
            planned.warnings.contains(words) && planned.warnings.contains("outgrown"),
            "{to}: {}",
            planned.warnings
        );
        assert_eq!(built(&planned, 90).len(), routes, "{to}");
    }
}

#[test]
fn a_damaged_tuning_file_is_a_located_error() {
    for (from, to, words, line) in [
        ("version: 1", "version: 2", "upgrade Kernsmith", 2),
        ("version: 1", "", "has no `version`", 3),
        ("sm_90", "hopper", "is not an architecture", 3),
        ("chosen:\n      block=1024", "choosen:\n      block=1024", "did you mean `chosen`", 7),
        ("      block=1024:", "      block=512:", "not among those tried", 8),
        ("cols: 64}\n  rms", "cols: x}\n  rms", "`x` is not a size", 11),
        ("dtype=f32:", "dtype=f16:", "rms_norm/dtype=f16", 12),
        ("  rms_norm/dtype=f32:", "<<<<<<< HEAD\n  rms_norm/dtype=f32:", "invalid YAML", 13),
    ] {
        let error = plan(NORMS, None, Some(&TUNING.replace(from, to))).unwrap_err();
        assert!(
            error.contains(words) && error.contains(&format!("spec.tuning.yaml:{line}:")),
            "{to}: {error}"
        );
    }
    for end in 0..TUNING.len() {
        let said =
            plan(NORMS, None, Some(&TUNING[..end])).map_or_else(|error| error, |it| it.warnings);
        assert!(
            said.is_empty() || said.contains("spec.tuning.yaml:") || said.contains("outgrown"),
            "{said}"
        );
    }
}

#[test]
fn a_trial_has_every_tile_of_one_architecture_in_its_own_unit() {
    let spec = GEMMS.replace("[f16, i8]", "[f16]") + "    problems: {m: 1, n: 2, k: 3}";
    let trial = |device| Options {
        trial: Some(Trial { device, ..Trial::default() }),
        template_runs: TemplateRuns::Checked,
        ..Options::default()
    };
    for (device, sm, tiles) in [(90, 90, 27), (86, 80, 13)] {
        let planned = plan_with(&spec, None, None, trial(device)).unwrap();
        assert_eq!(
            (built(&planned, sm).len(), planned.plan.entries[0].routes.len()),
            (tiles, tiles)
        );
        assert_eq!(planned.plan.units.len(), planned.plan.instances.len());
    }
}

fn guarded() -> String {
    NORMS.replace("    interchangeable: true\n", "")
}

#[test]
fn only_interchangeable_instances_are_tuned_past_a_condition_that_is_no_bound() {
    let warnings = |spec: &str| {
        plan(&spec.replace("cols <= 128", "cols % 8 == 0"), None, Some(TUNING)).unwrap().warnings
    };
    assert_eq!(warnings(NORMS), "");
    assert!(warnings(&guarded()).contains("set that axis in `select`"));
}

#[test]
fn a_guarded_kernel_keeps_what_its_recorded_calls_need_beside_its_tuned_choices() {
    let call = |choice: &str, problem: &str| {
        line("norms", "rms_norm/dtype=f32", &format!(r#""choice":"{choice}","sm":90,{problem}"#))
    };
    let kept = |usage: &str| built(&plan(&guarded(), Some(usage), Some(TUNING)).unwrap(), 90);
    let tuned = call("block=128", r#""problem":{"rows":9,"cols":64},"#);
    assert_eq!(kept(&tuned), ["f32 256"]);
    for other in [r#""problem":{"rows":9,"cols":65},"#, ""] {
        assert_eq!(kept(&(tuned.clone() + &call("block=128", other))), ["f32 128", "f32 256"]);
    }

    // On sm_80 the first rule has an instance, and would refuse the call without it.
    let spec = guarded() + "    where: block > 128 || arch < 90";
    let planned = plan(&spec, Some(&call("block=256", "")), None).unwrap();
    assert_eq!((built(&planned, 80).len(), built(&planned, 90).len()), (3, 1));
}

#[test]
fn labels_match_in_any_order_of_their_axes() {
    let spec = "name: any
archs: [sm_90]
kernels:
  k:
    global: k<{a}, {z}, {block}, {unroll}>
    matrix: {z: [1, 2], a: [3], block: [128, 256], unroll: [1, 4]}
    args: {n: i64}
    launch: {grid: 1, block: block}
    prefer: [{unroll: 1, block: 256}]
    problems: [{n: 5}]
";
    let instances = |planned: &Planned| -> Vec<String> {
        assert_eq!(planned.warnings, "");
        planned.plan.instances.iter().map(|it| it.cpp.clone()).collect()
    };
    let tuned = |request: &str, choice: &str| {
        let tried =
            "block=128/unroll=1, block=128/unroll=4, block=256/unroll=1, block=256/unroll=4";
        format!("  {request}: {{device: a, tried: [{tried}], chosen: {{{choice}: [{{n: 5}}]}}}}\n")
    };
    // Where a file has both orders, the spec's own is the newer.
    let tuning = "version: 1\nsm_90:\n".to_owned()
        + &tuned("k/a=3/z=1", "block=128/unroll=4")
        + &tuned("k/z=2/a=3", "unroll=4/block=256")
        + &tuned("k/a=3/z=2", "block=128/unroll=1");
    let planned = plan(spec, None, Some(&tuning)).unwrap();
    assert_eq!(instances(&planned), ["k<3, 1, 128, 4>", "k<3, 2, 256, 4>"]);
    assert_eq!(planned.plan.entries[0].tuned.len(), 2);

    let call = |request, choice: &str| {
        line("any", request, &format!(r#""choice":"{choice}","sm":90,"problem":{{"n":7}},"#))
    };
    let usage = call("k/a=3/z=1", "block=256/unroll=1") + &call("k/z=1/a=3", "unroll=1/block=256");
    let planned = plan(spec, Some(&usage), None).unwrap();
    assert_eq!(instances(&planned), ["k<3, 1, 256, 1>"]);
    assert_eq!(planned.plan.entries[0].problems[0].written.calls["k/z=1/a=3"], 2);
}

#[test]
fn a_tuning_file_may_be_larger_than_a_spec() {
    let problems = (0..32_000)
        .map(|rows| format!("        - {{rows: {rows}, cols: 4096, eps: 1, x: [0, 1]}}\n"));
    let problems: String = problems.collect();
    let tuning = TUNING.to_owned() + &problems;
    assert!(tuning.len() > kernsmith_spec::limits::SPEC_BYTES);
    assert_eq!(plan(NORMS, None, Some(&tuning)).unwrap().plan.entries[0].tuned.len(), 32_004);
}
