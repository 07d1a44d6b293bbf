//! `kernsmith verify` and `kernsmith bench`, through the binary.

use std::process::Command;

use serde_json::Value;
use test_support::{expect_exit, kernsmith};

use crate::support::spec_path;

fn on_this_gpu(command: &str, spec: &str) -> Command {
    let mut kernsmith = kernsmith();
    kernsmith.arg(command).arg(spec_path(spec)).args(["--arch", "native"]);
    kernsmith
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    expect_exit(0, command).stdout
}

#[test]
fn without_a_gpu_both_commands_fail_before_compiling() {
    for command in ["verify", "bench"] {
        let dir = tempfile::tempdir().unwrap();
        let mut kernsmith = kernsmith();
        kernsmith.arg(command).arg(spec_path("problems.yaml")).arg("-o").arg(dir.path());
        expect_exit(1, kernsmith.env("CUDA_VISIBLE_DEVICES", ""))
            .assert_stderr_has(&["needs an NVIDIA GPU"]);
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_bad_spec_is_bad_input_even_without_a_gpu() {
    for command in ["verify", "bench"] {
        expect_exit(2, kernsmith().arg(command).arg(spec_path("absent.yaml")));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_passes_every_operation_and_dtype() {
    let text = succeed(&mut on_this_gpu("verify", "every-op.yaml"));
    assert!(text.starts_with("260 passed") && text.contains("0 not checked"), "{text}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_passes_every_function() {
    let text = succeed(&mut on_this_gpu("verify", "every-function.yaml"));
    assert!(text.contains("0 failed, 0 not checked"), "{text}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_passes_fast_math_only_with_more_ulps() {
    let strict = expect_exit(1, &mut on_this_gpu("verify", "fast-math.yaml")).stdout;
    assert!(strict.contains("FAILED"), "{strict}");
    succeed(on_this_gpu("verify", "fast-math.yaml").args(["--ulps", "16"]));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_passes_over_2_to_the_32_elements() {
    let text = succeed(on_this_gpu("verify", "huge.yaml").args(["--json", "--seed", "7"]));
    let report: Value = serde_json::from_str(&text).unwrap();
    assert!(report["routes"][0]["elements"].as_u64().unwrap() > 1 << 32, "{text}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_verify_is_clean_under_memcheck() {
    let verify = on_this_gpu("verify", "problems.yaml");
    let mut sanitizer = Command::new("compute-sanitizer");
    sanitizer.args(["--tool", "memcheck", "--error-exitcode", "3"]);
    sanitizer.args(["--target-processes", "application-only"]);
    sanitizer.arg(verify.get_program()).args(verify.get_args());
    let text = succeed(&mut sanitizer);
    assert!(text.contains("15 passed") && text.contains("ERROR SUMMARY: 0 errors"), "{text}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bench_times_every_route_on_every_problem() {
    let text = succeed(on_this_gpu("bench", "problems.yaml").arg("--json"));
    let report: Value = serde_json::from_str(&text).unwrap();
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 15 * 2, "{text}");
    // A rate far above a copy's would mean that the data stayed in the cache.
    let plausible = |result: &Value| {
        let large = result["bytes"].as_u64().unwrap() > 1 << 24;
        let ratio = result["ratio_to_copy"].as_f64().unwrap();
        ratio > 0.0 && (!large || (0.2..1.6).contains(&ratio))
    };
    let odd: Vec<String> =
        results.iter().filter(|it| !plausible(it)).map(Value::to_string).collect();
    assert!(odd.is_empty(), "{}", odd.join("\n"));

    let table = succeed(&mut on_this_gpu("bench", "fast-math.yaml"));
    assert!(table.starts_with(report["device"].as_str().unwrap()), "{table}");
    assert!(table.contains("GB/s") && table.contains("[67108864]"), "{table}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_scans_are_right_and_clean_under_memcheck_and_racecheck() {
    let text = succeed(&mut on_this_gpu("verify", "scan-problems.yaml"));
    assert!(text.starts_with("6 passed"), "{text}");
    assert_clean_under_memcheck_and_racecheck("scans.yaml");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_reductions_are_right_and_clean_under_memcheck_and_racecheck() {
    assert_clean_under_memcheck_and_racecheck("reductions.yaml");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_casts_and_mixed_expressions_are_right_and_clean_under_memcheck_and_racecheck() {
    let text = succeed(&mut on_this_gpu("verify", "../../python/casts.yaml"));
    assert!(text.contains("0 failed, 0 not checked"), "{text}");
    assert_clean_under_memcheck_and_racecheck("mixed.yaml");
}

fn assert_clean_under_memcheck_and_racecheck(spec: &str) {
    for (tool, clean) in [("memcheck", "ERROR SUMMARY: 0 errors"), ("racecheck", " 0 hazards")] {
        let verify = on_this_gpu("verify", spec);
        let mut sanitizer = Command::new("compute-sanitizer");
        sanitizer.args(["--tool", tool, "--error-exitcode", "3"]);
        sanitizer.args(["--target-processes", "application-only"]);
        let text = succeed(sanitizer.arg(verify.get_program()).args(verify.get_args()));
        assert!(text.contains("0 failed, 0 not checked") && text.contains(clean), "{text}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bench_times_scans_and_compaction() {
    let text = succeed(on_this_gpu("bench", "scan-problems.yaml").arg("--json"));
    let report: Value = serde_json::from_str(&text).unwrap();
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 2 * 2 + 4, "{text}");
    let ratio = |result: &Value| result["ratio_to_copy"].as_f64().unwrap();
    assert!(results.iter().all(|result| (0.2..1.6).contains(&ratio(result))), "{text}");
}
