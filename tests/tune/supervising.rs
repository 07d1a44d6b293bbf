//! The parent's side of timing, with shell scripts as its workers.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use kernsmith_gpu::supervise::MARK;
use kernsmith_gpu::tune::journal::{Journal, SkipReason};
use kernsmith_gpu::tune::supervise;

fn say(message: &str) -> String {
    format!("printf '\\n%s\\n' '{MARK}{message}';")
}

fn timed(problem: &str) -> String {
    say(&format!(
        r#"{{"found":{{"timed":{{"request":"k","problem":"{problem}","seconds":{{"c=1":0.5}}}}}}}}"#
    ))
}

fn running(choice: &str) -> String {
    say(&format!(r#"{{"running":"k/{choice}"}}"#))
}

fn open(folder: &Path, timeout: u32) -> Journal {
    Journal::open(folder, "digest", Some("GPU"), timeout).unwrap()
}

/// Each script is one worker. The problems are `a` and `b`.
fn supervise(journal: &mut Journal, scripts: &[String]) -> anyhow::Result<()> {
    let started = Cell::new(0);
    let pending = |journal: &Journal| {
        ["a", "b"].iter().filter(|it| journal.findings.times("k", it).is_none()).count()
    };
    let worker = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", &scripts[started.replace(started.get() + 1)]]);
        shell
    };
    supervise::run(journal, pending, worker, Duration::from_secs(1), |_| {})
}

#[test]
fn a_crash_and_a_hang_are_blamed_on_the_candidate_that_ran() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = open(folder.path(), 1);
    let scripts = [
        format!("{} printf noise; {} kill -SEGV $$", running("c=1"), running("c=2")),
        format!("{} {} exec sleep 100", timed("a"), running("c=3")),
        format!("{} sleep 1.5; {}", say(r#"{"running":null}"#), timed("b")),
    ];
    supervise(&mut journal, &scripts).unwrap();
    let skipped = &journal.findings.skipped;
    assert!(matches!(&skipped["k/c=2"], SkipReason::Crashed(how) if how.contains("SIGSEGV")));
    assert_eq!((skipped.len(), &skipped["k/c=3"]), (2, &SkipReason::Hung(1)));

    // A longer timeout gives the one that hung another try, beside its rivals.
    assert_eq!(open(folder.path(), 1).findings.skipped.len(), 2);
    let findings = open(folder.path(), 2).findings;
    assert_eq!((findings.skipped.len(), findings.times("k", "a")), (1, None));
}

#[test]
fn an_interrupted_run_blames_no_candidate_and_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let interrupted = format!("{} {} kill -TERM $$", timed("a"), running("c=1"));
    assert!(supervise(&mut open(folder.path(), 1), &[interrupted]).is_err());
    let path = folder.path().join("times.jsonl");
    fs::write(&path, fs::read_to_string(&path).unwrap() + r#"{"timed":{"requ"#).unwrap();

    let mut journal = open(folder.path(), 1);
    supervise(&mut journal, &[timed("b")]).unwrap();
    assert!(
        journal.findings.skipped.is_empty()
            && open(folder.path(), 1).findings.times("k", "b").is_some()
    );

    fs::write(&path, fs::read_to_string(&path).unwrap().replacen("timed", "tmied", 1)).unwrap();
    let error = Journal::open(folder.path(), "digest", None, 1).err().unwrap().to_string();
    assert!(error.contains("times.jsonl:2 is damaged"), "{error}");
}

#[test]
fn times_hold_for_one_library_on_one_gpu() {
    for (library, device, holds) in
        [("digest", None, true), ("other", None, false), ("digest", Some("CPU"), false)]
    {
        let folder = tempfile::tempdir().unwrap();
        supervise(&mut open(folder.path(), 1), &[timed("a") + &timed("b")]).unwrap();
        let journal = Journal::open(folder.path(), library, device, 1).unwrap();
        assert_eq!(journal.findings.times("k", "a").is_some(), holds);
    }
}

#[test]
fn a_worker_that_gets_nowhere_ends_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let error =
        |script: String| supervise(&mut open(folder.path(), 1), &[script]).unwrap_err().to_string();
    assert!(error("true".into()).contains("nothing done"));
    assert_eq!(error(say(r#"{"failed":"no memory"}"#)), "no memory");
}
