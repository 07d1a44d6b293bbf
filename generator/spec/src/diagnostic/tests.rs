use super::{Diagnostic, Diagnostics, Span, suggest};
use crate::{Source, Sources};

fn file(path: &str, text: &str) -> Sources {
    Sources::new(Source { path: path.into(), text: text.into() })
}

fn render(text: &str, marked: &str, message: &str) -> String {
    let start = text.find(marked).unwrap();
    let mut diagnostics = Diagnostics::default();
    diagnostics.push(Diagnostic::error(
        Span { start, end: start + marked.len() },
        message,
        "fix it",
    ));
    diagnostics.render(&file("dir/a b.yaml", text), false)
}

#[test]
fn shows_the_place_the_line_and_the_remedy() {
    let expected = "\
error: wrong
 --> dir/a b.yaml:2:8
  |
2 | größe: bad # why
  |        ^^^
  |
  = help: fix it
";
    for ending in ["\n", "\r\n", "\r"] {
        let text = format!("\u{feff}a: 1{ending}größe: bad # why{ending}c: 2");
        assert_eq!(render(&text, "bad", "wrong"), expected);
    }
    assert!(render("\u{feff}bad", "bad", "wrong").contains("a b.yaml:1:1\n"));
}

#[test]
fn control_characters_are_spelt_out() {
    let rendered = render("a: \u{1b}[2J bad \u{202e}", "bad", "no \u{1b}[2J\nhere");
    assert!(rendered.starts_with("error: no \\u{1b}[2J\\nhere\n"), "{rendered}");
    assert!(
        rendered.contains(":1:9\n") && !rendered.contains(['\u{1b}', '\u{202e}']),
        "{rendered}"
    );
}

#[test]
fn huge_lines_and_messages_are_cut() {
    let filler = "é".repeat(100_000);
    let rendered = render(&format!("{filler}bad{filler}"), "bad", &format!("`{filler}` is wrong"));
    assert!(rendered.len() < 2000, "{rendered}");
    for part in [":1:100001\n", "ébadé", "` is wrong"] {
        assert!(rendered.contains(part), "{rendered}");
    }
}

#[test]
fn any_span_renders() {
    let text = "é\r\n\tb\n";
    for (start, end) in (0..10).flat_map(|start| (0..10).map(move |end| (start, end))) {
        let mut diagnostics = Diagnostics::default();
        diagnostics.push(Diagnostic::error(Span { start, end }, "wrong", "fix it"));
        assert!(diagnostics.render(&file("a", text), true).contains("fix it"));
    }
}

#[test]
fn a_long_report_keeps_errors_and_counts_the_rest() {
    let mut diagnostics = Diagnostics::default();
    for start in 0..60 {
        diagnostics.push(Diagnostic::warning(Span { start, end: start }, "odd", "look"));
    }
    diagnostics.push(Diagnostic::error(Span { start: 70, end: 71 }, "wrong", "fix it"));
    let rendered = diagnostics.render(&file("a", &"x\n".repeat(40)), false);
    assert_eq!(rendered.matches("warning: odd").count(), 49);
    assert!(rendered.contains("error: wrong") && rendered.ends_with("and 11 more, not shown\n"));
}

#[test]
fn suggests_the_nearest_name_or_lists_them() {
    assert_eq!(suggest("Dtpye", ["op", "dtype"]), "did you mean `dtype`?");
    assert_eq!(suggest("layout", ["op", "dtype"]), "use one of: op, dtype");
    assert_eq!(suggest("layout", []), "remove it");
    assert_eq!(suggest("fp8", ["u8", "e4m3", "e5m2"]), "did you mean `e4m3` or `e5m2`?");
    assert!(suggest("layout", ["op"; 100]).ends_with("op and 60 more"));
}
