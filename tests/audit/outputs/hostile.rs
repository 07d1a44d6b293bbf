//! Names from a binary stay text. page.rs checks the same in a browser.

use std::fs;

use pulldown_cmark::{Event, Options, Parser, Tag};
use test_support::expect_exit;

use super::audit;
use super::crafted::{Crafted, HOSTILE};

const EVERY_TABLE: [&str; 8] =
    ["--by", "kernel", "--top", "0", "--budget", "device=1", "--diff", "/bin/sh"];

#[track_caller]
fn assert_inert(text: &str) {
    let is_active = |c: char| c.is_control() && c != '\n' || "\u{202e}\u{2066}\u{200b}".contains(c);
    assert!(!text.contains(is_active) && !text.contains("\n# heading"), "{text:?}");
}

/// As the outputs spell a name.
pub fn spelled(name: &str) -> String {
    let spell = |c: char| match c {
        ' '..='~' => c.to_string(),
        _ => c.escape_default().to_string(),
    };
    name.chars().map(spell).collect()
}

#[test]
fn in_a_terminal_and_in_errors() {
    let hostile = Crafted::hostile();
    let outcome = expect_exit(1, &mut audit(&hostile.file, &EVERY_TABLE));
    assert_inert(&outcome.stdout);
    assert_inert(&outcome.stderr);
    for name in HOSTILE {
        assert!(outcome.stdout.contains(&spelled(name)), "{name:?}\n{}", outcome.stdout);
    }
    fs::write(&hostile.file, &fs::read(&hostile.file).unwrap()[..100]).unwrap();
    let error = expect_exit(2, &mut audit(&hostile.file, &[])).stderr;
    assert_inert(&error);
    assert_eq!(error.lines().count(), 1, "{error}");
}

#[test]
fn in_json() {
    let hostile = Crafted::hostile();
    let outcome = expect_exit(1, audit(&hostile.file, &EVERY_TABLE).arg("--json"));
    assert_inert(&outcome.stdout);
    let groups = outcome.json()["by"][0]["groups"].as_array().unwrap().clone();
    assert!(HOSTILE.iter().all(|name| groups.iter().any(|group| group["symbol"] == *name)));
}

#[test]
fn in_markdown() {
    const OWN_TAGS: [&str; 5] = ["<b>", "</b>", "<br>", "<sub>", "</sub>"];
    let hostile = Crafted::hostile();
    // A what-if's notes are sentences that quote names.
    let mut command = audit(&hostile.file, &EVERY_TABLE);
    let comment = expect_exit(1, command.args(["--what-if", "remove=*", "--markdown"])).stdout;
    assert_inert(&comment);

    let (mut codes, mut open) = (Vec::new(), None);
    for event in Parser::new_ext(&comment, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Code(code) => codes.push(code.to_string()),
            Event::InlineHtml(tag) if &*tag == "<code>" => open = Some(String::new()),
            Event::InlineHtml(tag) if &*tag == "</code>" => codes.push(open.take().unwrap()),
            Event::InlineHtml(tag) => assert!(OWN_TAGS.contains(&&*tag), "{tag}"),
            Event::Html(line) => {
                let title = line.trim().trim_start_matches("<details><summary>");
                let title = title.trim_end_matches("</summary>").trim_end_matches("</details>");
                assert!(!title.contains(['<', '@']), "{line}");
            }
            Event::Text(text) => match &mut open {
                Some(code) => *code += &text,
                None => assert!(!text.contains(['@', '#']) && !text.contains("www."), "{text}"),
            },
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock | Tag::Table(_))
            | Event::Start(Tag::TableHead | Tag::TableRow | Tag::TableCell)
            | Event::End(_) => {}
            other => panic!("{other:?} in:\n{comment}"),
        }
    }
    for name in HOSTILE {
        assert!(codes.contains(&spelled(name)), "{name:?}\n{comment}");
    }
}
