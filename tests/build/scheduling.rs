//! How many compilers run, and what `--timings` says of them.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Command;

use test_support::expect_exit;

use crate::pair::Pair;

/// Fails in time for every job to have started, and uses no processor.
const IDLE: &str = "sleep 0.4; false";

#[test]
fn jobs_follow_the_flag_the_memory_and_makes_jobserver() {
    let pair = Pair::cold();
    let assert_at_once = |jobs: usize, command: &mut Command| {
        let outcome = expect_exit(1, command.arg("--timings"));
        outcome.assert_stderr_has(&[&format!("at most {jobs} at once")]);
    };
    assert_at_once(4, pair.build_through(IDLE).args(["-j", "4"]));
    assert_at_once(1, pair.build_through(IDLE).args(["-j", "4"]).env("KERNSMITH_MEMORY", "1MB"));

    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let path = folder.path().join("jobserver");
    expect_exit(0, Command::new("mkfifo").arg(&path));
    let mut pipe = File::options().read(true).write(true).open(&path).unwrap();
    pipe.write_all(b"++").unwrap();
    let flags = format!("-j3 --jobserver-auth=fifo:{}", path.display());
    assert_at_once(
        3,
        pair.build_through(IDLE).env_remove("CARGO_MAKEFLAGS").env("MAKEFLAGS", flags),
    );
    pipe.write_all(b".").unwrap();
    let mut tokens = [0; 8];
    let count = pipe.read(&mut tokens).unwrap();
    assert_eq!(&tokens[..count], b"++.");
}

#[test]
fn a_compile_that_was_killed_is_tried_once_more() {
    let pair = Pair::built();
    pair.set(3);
    let failed = expect_exit(1, &mut pair.build_through(r#"echo >> "$0/tries"; kill -9 $$"#));
    failed.assert_stderr_has(&["src/left.cu ran out of memory", "even when compiled alone"]);
    assert_eq!(fs::read(pair.0.path("tries")).unwrap().len(), 2);

    // The first attempt has too little address space for the real compiler.
    let script = r#"mkdir "$0/tried" 2> /dev/null && ulimit -v 60000; exec "$@""#;
    let outcome = expect_exit(0, &mut pair.build_through(script));
    outcome.assert_stderr_has(&["src/left.cu ran out of memory; it will be compiled alone"]);
}

#[test]
fn timings_account_for_the_build_and_change_nothing() {
    let pair = Pair::built();
    // The same code, from a header that the cache has not seen.
    pair.0.write(crate::pair::DEEP, "#define VALUE (2)\n");
    let outcome = expect_exit(0, pair.build().args(["--timings", "--json"]));
    outcome.assert_stderr_has(&["src/left.cu", "peak MiB", "1 compile took"]);
    assert!(pair.libraries() == *crate::pair::expected(2));

    let timings = &outcome.json()["timings"];
    let (stages, compile) = (timings["stages"].as_array().unwrap(), &timings["compiles"][0]);
    let stage = stages.iter().find(|stage| stage["name"] == "compile").unwrap();
    let tools = compile["tools"].as_object().unwrap();
    let in_tools: f64 = tools.values().map(|seconds| seconds.as_f64().unwrap()).sum();
    let [stage, whole] = [stage, compile].map(|it| it["seconds"].as_f64().unwrap());
    assert!(whole / 2.0 < in_tools && in_tools <= whole && whole <= stage, "{timings}");
    assert!(["preprocessor", "cicc", "ptxas", "host"].iter().all(|tool| tools.contains_key(*tool)));
    assert!((50 << 20..2 << 30).contains(&compile["peak_bytes"].as_u64().unwrap()));
}
