//! What `slim` refuses, and what it leaves behind.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use kernsmith_binary::inventory;
use test_support::{expect_exit, snapshot};

use crate::fixtures::{self, UNITS};
use crate::{audit, bytes, slim, slim_command};

#[test]
fn only_an_untouched_earlier_output_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let [input, file, tree, link] =
        ["in", "out.so", "out", "link"].map(|name| folder.path().join(name));
    let library = input.join("lib.so");
    fs::create_dir(&input).unwrap();
    fs::copy(fixtures::library(&[]), &library).unwrap();
    symlink(&input, &link).unwrap();
    for gpu in ["--arch=sm_90", "--arch=sm_80"] {
        slim(&library, &file, &[gpu]);
        slim(&input, &tree, &[gpu]);
    }
    assert_eq!(audit(&tree, &[])["archs"], audit(&file, &[])["archs"]);
    assert_eq!(audit(&file, &[])["archs"][1]["arch"], "sm_80");

    fs::write(&file, "mine").unwrap();
    fs::write(tree.join("notes.txt"), "mine").unwrap();
    let before = snapshot(folder.path());
    for (from, to, words) in [
        (&library, &file, "is not an earlier output"),
        (&input, &tree, "is not an earlier output"),
        (&input, &link, "is not an earlier output"),
        (&library, &library, "overlap"),
        (&library, &link, "overlap"),
        (&input, &link.join("new/deeper"), "overlap"),
        (&input, &folder.path().to_owned(), "overlap"),
    ] {
        expect_exit(2, &mut slim_command(from, to, &["--strip"])).assert_stderr_has(&[words]);
    }
    assert!(snapshot(folder.path()) == before);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn damage_is_an_error_with_its_offset_and_nothing_appears() {
    let folder = tempfile::tempdir().unwrap();
    let (input, out) = (folder.path().join("in"), folder.path().join("out"));
    let whole = fs::read(fixtures::library(&[])).unwrap();
    let modules = inventory::of_bytes("whole", &whole).unwrap().modules;
    let compressed = modules.iter().find(|it| it.arch.suffix == Some('f')).unwrap();
    let mut overwritten = whole.clone();
    overwritten[(compressed.offset + compressed.header_bytes) as usize..][..8].fill(0xff);
    fs::create_dir(&input).unwrap();
    fs::write(input.join("a.so"), &whole).unwrap();
    for (damaged, words) in [
        (&whole[..whole.len() / 2], "at offset".to_owned()),
        (&overwritten, format!("at offset {}", compressed.offset)),
    ] {
        fs::write(input.join("b.so"), damaged).unwrap();
        expect_exit(2, &mut slim_command(&input, &out, &["--arch=sm_90"]))
            .assert_stderr_has(&["b.so", &words]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn what_is_not_understood_is_copied_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let (input, copy) = (folder.path().join("in"), folder.path().join("out"));
    let whole = fs::read(fixtures::library(&[])).unwrap();
    let with = |whole: &[u8], at: usize, bytes: &[u8]| {
        [&whole[..at], bytes, &whole[at + bytes.len()..]].concat()
    };
    // This makes the header of the section with the containers a null one.
    let offset = inventory::of_bytes("whole", &whole).unwrap().units.pop().unwrap().offset;
    let headers = u64::from_le_bytes(whole[0x28..0x30].try_into().unwrap()) as usize;
    let starts_before = |at: &usize| {
        (1..=offset).contains(&u64::from_le_bytes(whole[at + 24..at + 32].try_into().unwrap()))
    };
    let header = (headers..whole.len()).step_by(64).rfind(starts_before).unwrap();
    for (bytes, words) in [
        (with(&whole, header, &[0; 64]), "outside its sections"),
        ([&whole[..], b"a signature"].concat(), "appended"),
        (with(&whole, 0x28, &[0; 8]), "no section headers"),
        (with(&whole, 18, &[21]), "neither x86-64 nor aarch64"),
        (with(&fs::read(UNITS[0].fatbin()).unwrap(), 16, &[64]), "unknown kind"),
        (fs::read(UNITS[0].compiled_from_ptx()).unwrap(), "only ELF files"),
    ] {
        fs::write(&input, &bytes).unwrap();
        let printed = expect_exit(0, &mut slim_command(&input, &copy, &["--arch=sm_75"])).stdout;
        assert!(printed.contains(words) && fs::read(&copy).unwrap() == bytes, "{printed}");
    }
}

#[test]
fn bad_flags_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    for (flags, words) in [
        (&[][..], "--arch"),
        (&["--arch=sm_91"], "unknown architecture"),
        (&["--arch=9.0+PTX"], "names GPUs"),
        (&["--compress=none"], "no module larger"),
        (&["--usage=missing.jsonl"], "cannot read"),
    ] {
        expect_exit(2, &mut slim_command(&fixtures::library(&[]), &out, flags))
            .assert_stderr_has(&[words]);
    }
    let text = fixtures::source("unit.cu");
    expect_exit(2, &mut slim_command(&text, &out, &["--strip"]))
        .assert_stderr_has(&["format is unknown"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn an_interrupted_run_leaves_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let (input, out) = (folder.path().join("in"), folder.path().join("out"));
    fs::create_dir(&input).unwrap();
    for number in 0..100 {
        fs::copy(fixtures::library(&[]), input.join(number.to_string())).unwrap();
    }
    for (signal, entries) in [("-TERM", 1), ("-KILL", 2)] {
        let mut child =
            slim_command(&input, &out, &["--compress=size"]).stdout(Stdio::null()).spawn().unwrap();
        while !folder.path().join(".out.kernsmith-slim/new/0").exists() {
            assert!(child.try_wait().unwrap().is_none());
            sleep(Duration::from_millis(5));
        }
        expect_exit(2, &mut slim_command(&input, &out, &["--strip"]))
            .assert_stderr_has(&["another"]);
        expect_exit(0, Command::new("sh").arg("-c").arg(format!("kill {signal} {}", child.id())));
        assert!(!child.wait().unwrap().success() && !out.exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), entries);
    }
    slim(&input, &out, &["--strip"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn the_audit_predicts_the_size_and_its_commands_work() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixtures::library(&[]), folder.path().join("-it's a.so")).unwrap();
    let in_folder = |words: &[&str]| {
        let mut command = crate::kernsmith(words[0]);
        expect_exit(0, command.args(&words[1..]).arg("--json").current_dir(&folder)).json()
    };
    let run = |command: &serde_json::Value| {
        let words = shlex::split(command.as_str().unwrap()).unwrap();
        in_folder(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        folder.path().join("slim/-it's a.so")
    };
    for change in
        ["arch=sm_80,sm_100", "strip", "slim,compress=speed", "arch=90,strip,compress=size"]
    {
        let what_if = in_folder(&["audit", "./-it's a.so", "--what-if", change])["what_if"].clone();
        let copy = run(&what_if["slim"]);
        assert_eq!(what_if["after"]["file_bytes"], bytes(&copy), "{change}");
        assert_eq!(what_if["after"]["stored_bytes"], audit(&copy, &[])["device"]["stored_bytes"]);
    }
    let findings = in_folder(&["audit", "./-it's a.so"])["findings"].clone();
    let mut applied = Vec::new();
    for finding in findings.as_array().unwrap().iter().filter(|it| it["slim"].is_string()) {
        assert!(bytes(&run(&finding["slim"])) < bytes(&fixtures::library(&[])), "{finding}");
        applied.push(finding["kind"].as_str().unwrap());
    }
    applied.sort_unstable();
    assert_eq!(applied, ["host_debug", "host_symbols", "ptx", "uncompressed"]);

    fs::copy(fixtures::library(&[]), folder.path().join("libcurand.so.10")).unwrap();
    let command = in_folder(&["audit", "libcurand.so.10"])["findings"][0]["slim"].clone();
    assert!(command.as_str().unwrap().ends_with(" --nvidia"), "{command}");
}
