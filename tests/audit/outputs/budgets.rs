//! `--budget`, and a spec's `budget` under `kernsmith build`.

use std::fs;

use test_support::{Project, expect_exit};

use super::audit;
use super::crafted::Crafted;
use crate::fixtures::{self, Mode};

#[test]
fn a_budget_holds_to_the_byte() {
    let file = fixtures::path(Mode::SharedLibrary);
    let report = expect_exit(0, &mut audit(&file, &["--json"])).json();
    for (of, bytes) in [("", &report["file_bytes"]), ("device=", &report["device"]["stored_bytes"])]
    {
        let run = |status, limit: u64| {
            let flags = ["--json", "--budget", "1 GiB", "--budget", &format!("{of}{limit}")];
            expect_exit(status, &mut audit(&file, &flags)).json()["budgets"][1].clone()
        };
        let bytes = bytes.as_u64().unwrap();
        assert_eq!(run(0, bytes)["is_exceeded"], false);
        let over = run(1, bytes - 1);
        let names =
            over["contributors"].as_array().unwrap().iter().map(|it| it["name"].to_string());
        let names: String = names.collect();
        assert_eq!((&over["bytes"], &over["is_exceeded"]), (&bytes.into(), &true.into()));
        assert_eq!(names.contains("host") || names.contains("symbols"), of.is_empty(), "{names}");
    }
}

#[test]
fn every_output_names_the_largest_contributor() {
    let usual = Crafted::usual();
    let page = usual.beside("page.html");
    let names_it = |text: &str| {
        let (_, rest) = text.split_once("ver budget: file size").expect(text);
        assert!(rest.find("scale").unwrap() < rest.find("reduce").unwrap(), "{text}");
    };
    for flags in [&[][..], &["--markdown"]] {
        let mut command = audit(&usual.file, flags);
        let outcome = expect_exit(1, command.args(["--budget", "0.5MB", "--html"]).arg(&page));
        assert!(outcome.stdout.contains("Where the bytes are"));
        [outcome.stdout, outcome.stderr].iter().for_each(|text| names_it(text));
    }
    names_it(&fs::read_to_string(page).unwrap());
    let outcome = expect_exit(2, &mut audit(&usual.file, &["--budget", "5 parsecs"]));
    outcome.assert_stderr_has(&["unknown unit", "MiB"]);
}

#[test]
fn every_output_lists_what_was_not_read_and_no_device_budget_holds() {
    let (folder, pages) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let page = pages.path().join("page.html");
    fs::write(folder.path().join("kernels.bin"), b"7z\xbc\xaf\x27\x1c\0\x04").unwrap();
    let run = |status, flags: &[&str]| expect_exit(status, &mut audit(folder.path(), flags));
    for flags in [&["--html", page.to_str().unwrap()][..], &["--markdown"]] {
        let outcome = run(1, &[flags, &["--budget", "device=1GB"]].concat());
        outcome.assert_stderr_has(&["8 bytes were not read", "kernels.bin"]);
        for text in [outcome.stdout, fs::read_to_string(&page).unwrap()] {
            assert!(text.contains("kernels.bin: a 7z archive"), "{text}");
            assert!(text.contains("Budget not met") && !text.contains("no device code."), "{text}");
        }
    }
    let old = folder.path().to_str().unwrap();
    let report = run(1, &["--json", "--budget", "device=1GB", "--diff", old]).json();
    assert_eq!(report["unread"][0]["what"], "a 7z archive");
    assert_eq!(report["diff"]["unread"], report["unread"]);
    assert_eq!(report["budgets"][0]["unread_bytes"], 8);
    // The size of the files is known to the byte.
    run(0, &["--budget", "8"]);
    run(1, &["--budget", "7"]);
}

const SPEC: &str = "name: limited\narchs: [sm_80]\nkernels:
  product: {family: elementwise, matrix: {op: [mul], dtype: [f32]}}\n";

#[test]
fn a_build_over_its_budget_fails_and_keeps_the_library() {
    let project = Project::new(&format!("{SPEC}budget: {{file: 1GB, device: 100}}"));
    let outcome = expect_exit(1, project.command("build").arg("--json"));
    outcome.assert_stderr_has(&["over budget: stored device code", "product", "kernsmith audit"]);
    let (summary, library) = (outcome.json(), project.out.join("lib/liblimited.so"));
    assert_eq!(summary["budgets"][0]["bytes"], library.metadata().unwrap().len());
    assert_eq!(summary["budgets"][1]["bytes"], summary["stored_bytes"]);

    project.write("spec.yaml", &format!("{SPEC}budget: {{device: {}}}", summary["stored_bytes"]));
    expect_exit(0, &mut project.command("build"));
}

#[test]
fn mistakes_in_a_budget_are_located() {
    let project = Project::new(&format!("{SPEC}budget:\n  file: 2 MX\n  devcie: 1KB"));
    let outcome = expect_exit(2, &mut project.command("generate"));
    outcome.assert_stderr_has(&["`2 MX` has an unknown unit", "spec.yaml:6:9"]);
    outcome.assert_stderr_has(&["did you mean `device`", "spec.yaml:7:3"]);
}
