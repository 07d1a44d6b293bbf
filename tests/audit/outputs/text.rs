//! The terminal's tables, Markdown, JSON and errors.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

use test_support::{expect_exit, snapshot};
use unicode_width::UnicodeWidthStr;

use super::audit;
use super::crafted::Crafted;
use crate::fixtures::{self, Mode};

#[test]
fn the_default_says_where_the_bytes_are_and_what_to_cut() {
    let file = fixtures::path(Mode::Uncompressed);
    let outcome = expect_exit(0, &mut audit(&file, &[]));
    let report = expect_exit(0, &mut audit(&file, &["--json"])).json();
    let flowing = outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let finding = ["title", "remedy"].map(|key| report["findings"][0][key].as_str().unwrap());
    for part in ["host code", "sm_90 cubin", "sm_80 ptx", "reverse"].iter().chain(&finding) {
        assert!(flowing.contains(part), "no `{part}` in:\n{}", outcome.stdout);
    }
    assert!(outcome.stdout.lines().count() < 80, "{}", outcome.stdout);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn estimates_are_marked() {
    let by = |key| expect_exit(0, &mut audit(&fixtures::path(Mode::Zstd), &["--by", key])).stdout;
    let (estimated, exact) = (by("template"), by("arch"));
    let row = estimated.lines().find(|line| line.ends_with("reverse")).unwrap();
    assert!(row.trim().starts_with('~') && row.matches('~').count() == 1, "{row}");
    assert!(estimated.contains("`~` marks an estimate") && !exact.contains('~'));
}

#[test]
fn tables_fit_the_window_and_keep_their_numbers() {
    let (usual, object) = (Crafted::usual(), fixtures::path(Mode::Uncompressed));
    for columns in [50, 60, 80, 160] {
        let shown = |file, flags| {
            let text =
                expect_exit(0, audit(file, flags).env("COLUMNS", columns.to_string())).stdout;
            assert!(text.lines().all(|line| line.width() <= columns), "{columns}:\n{text}");
            text
        };
        shown(&object, &[]);
        let text = shown(&usual.file, &[]);
        let row = text.lines().find(|line| line.ends_with("_end")).unwrap();
        assert!(row.contains(" long_") && row.contains('…'), "{row}");
        assert_eq!(row.matches(" KB").count(), 2, "{row}");
    }
    let piped = expect_exit(0, &mut audit(&usual.file, &[])).stdout;
    assert!(piped.contains(&"name".repeat(60)) && !piped.contains('…'), "{piped}");
}

#[test]
fn top_limits_rows_and_markdown_fits_a_comment() {
    let kernels = (0..900).map(|n| (format!("kernel_{n}_{}", "x".repeat(90)), 8 * n + 8));
    let many = Crafted::new("many.cubin", &kernels.collect::<Vec<_>>());
    let run = |flags: &[&str]| expect_exit(0, audit(&many.file, flags).args(["--by", "kernel"]));
    let listed = |flags| {
        let json = run(flags).json();
        json["by"][0]["groups"].as_array().unwrap().iter().filter(|it| it["kernels"] == 1).count()
    };
    assert_eq!([listed(&["--json"]), listed(&["--json", "--top", "0"])], [900, 900]);
    let first = run(&["--json", "--top", "3"]).json();
    assert_eq!(first["by"][0]["groups"].as_array().unwrap().len(), 3);

    let short = run(&["--top", "3"]).stdout;
    assert!(short.contains("kernel_899_") && !short.contains("kernel_896_"), "{short}");
    assert_eq!(run(&["--top", "0"]).stdout.matches("kernel_").count(), 900);
    let comment = run(&["--top", "0", "--markdown"]).stdout;
    assert!((30_000..65_536).contains(&comment.len()), "{}", comment.len());
    assert!(comment.contains("<summary>By kernel") && comment.contains("would not fit"));
}

#[test]
fn a_diff_and_a_what_if_show_their_changes() {
    let old = Crafted::new("old.cubin", &[("kept", 1_000), ("gone", 2_000)]);
    let new = Crafted::new("new.cubin", &[("kept", 6_000), ("born", 3_000)]);
    let text = expect_exit(0, audit(&new.file, &["--diff"]).arg(&old.file)).stdout;
    for (start, end) in
        [("+5.0 KB", "changed  kept"), ("+3.", "added  born"), ("-2.", "removed  gone")]
    {
        assert!(text.lines().any(|it| it.trim().starts_with(start) && it.ends_with(end)), "{text}");
    }
    let flags = ["--what-if", "drop=ptx", "--markdown"];
    let comment = expect_exit(0, &mut audit(&fixtures::path(Mode::Zstd), &flags)).stdout;
    let (answer, background) = comment.split_once("<details>").unwrap();
    assert!(answer.contains("What if `drop=ptx`") && answer.contains("removed"), "{comment}");
    assert!(background.contains("Where the bytes are"), "{comment}");
}

#[test]
fn a_file_without_device_code_says_so() {
    let usual = Crafted::usual();
    let page = usual.beside("page.html");
    for flags in [&[][..], &["--markdown"], &["--by", "kernel"]] {
        let mut command = audit("/bin/sh".as_ref(), flags);
        assert!(expect_exit(0, command.arg("--html").arg(&page)).stdout.contains("no device code"));
    }
    assert!(fs::read_to_string(page).unwrap().contains("no device code"));
    expect_exit(0, &mut audit("/bin/sh".as_ref(), &["--json"]))
        .assert_stderr_has(&["no device code"]);
}

#[test]
fn bad_input_prints_and_writes_nothing() {
    let usual = Crafted::usual();
    let [cut, unknown, missing] = ["cut.fatbin", "notes.txt", "none.so"].map(|it| usual.beside(it));
    fs::write(&cut, &fs::read(fixtures::path(Mode::Fatbin)).unwrap()[..500]).unwrap();
    fs::write(&unknown, "hello").unwrap();
    let before = snapshot(usual.folder.path());
    for (bad, said) in [(&cut, "at offset"), (&unknown, "notes.txt"), (&missing, "none.so")] {
        for flags in [&[][..], &["--json"], &["--diff"]] {
            let mut command = audit(&usual.file, flags);
            let outcome =
                expect_exit(2, command.arg(bad).arg("--html").arg(usual.beside("a.html")));
            outcome.assert_stderr_has(&[said]);
            assert_eq!(outcome.stdout, "");
        }
    }
    let all = expect_exit(2, audit(&cut, &[]).args([&unknown, &missing])).stderr;
    assert_eq!(all.lines().filter(|line| line.starts_with("error: ")).count(), 3, "{all}");
    assert!(snapshot(usual.folder.path()) == before);
}

#[test]
fn the_page_replaces_only_an_older_page() {
    let (usual, other) = (Crafted::usual(), Crafted::hostile());
    let [ptx, link, page] = ["k.ptx", "link.html", "page.html"].map(|name| usual.beside(name));
    fs::copy(fixtures::path(Mode::Ptx), &ptx).unwrap();
    std::os::unix::fs::symlink(&ptx, &link).unwrap();
    let (folder, before) = (usual.folder.path().to_owned(), snapshot(usual.folder.path()));
    for (input, target, fault) in [
        (&ptx, &ptx, "overwrite an input"),
        (&ptx, &link, "overwrite an input"),
        (&folder, &ptx, "overwrite an input"),
        (&ptx, &other.file, "not a page"),
        (&ptx, &folder, "not a regular file"),
        (&ptx, &usual.beside("none/page.html"), "does not exist"),
    ] {
        expect_exit(2, audit(input, &["--html"]).arg(target)).assert_stderr_has(&[fault]);
    }
    assert!(snapshot(&folder) == before);
    for input in [&ptx, &folder, &usual.file] {
        expect_exit(0, audit(input, &["--html"]).arg(&page));
    }
    assert!(fs::read_to_string(page).unwrap().contains("<h1>usual.cubin</h1>"));
    assert_eq!(snapshot(&folder).len(), before.len() + 1);
}

#[test]
fn a_terminal_gets_a_progress_bar_on_stderr() {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the pointers are valid or null, and the new descriptors have no other owner.
    let [mut screen, terminal] = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        [screen, terminal].map(|descriptor| File::from_raw_fd(descriptor))
    };
    let usual = Crafted::usual();
    let mut command = audit(&usual.file, &["--json"]);
    command.env("TERM", "xterm").env_remove("NO_COLOR").stderr(terminal);
    assert_eq!(expect_exit(0, &mut command).json()["device"]["cubins"], 1);
    let mut shown = Vec::new();
    drop(command);
    while !shown.contains(&b'%') {
        let mut byte = [0];
        screen.read_exact(&mut byte).expect("a bar is drawn");
        shown.extend(byte);
    }
    assert!(shown.contains(&b'['));
}
