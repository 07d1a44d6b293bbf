//! What the macro does under rust-analyzer. tests/macros/editor.rs runs a real session.

use super::{package, read_at, specs};
use crate::editor::Link;
use crate::expansion::{self, Expansion, Site};

const MODULE: &str = r#"#[library(archs(sm_90))] mod gpu {
    #[kernel(global = "k", launch(grid = 1, block = 1), where = true)]
    unsafe fn k(#[cpp("P")] p: &Params, n: i64);
    /// The parameters.
    pub struct Params { n: i64 }
    #[elementwise(T = [f32])] fn e<T>(x: T) -> T { -x }
}"#;

fn site(is_in_editor: bool) -> Site {
    let records = vec![read_at("lib.rs", MODULE, &[]).unwrap().remove(0).record];
    Site { package: package(), file: None, has_build_script: true, records, is_in_editor }
}

/// Returns the expansion after an edit, and the text that is left of the module.
fn edited(old: &str, new: &str) -> (Expansion, String) {
    assert!(MODULE.contains(old));
    let mut text = MODULE.replacen(old, new, 1);
    let expansion = expansion::library(&text, &site(true));
    expansion.removed.iter().rev().for_each(|span| text.replace_range(span.start..span.end, ""));
    (expansion, text)
}

#[test]
fn only_an_editor_gets_links_and_they_are_in_order() {
    assert_eq!(expansion::library(MODULE, &site(false)).links, []);
    let show = |link: &Link| match *link {
        Link::Function(span) => format!("fn {}", &MODULE[span.start..span.end]),
        Link::Type(span) => MODULE[span.start..span.end].to_owned(),
        Link::Word(span, list) => {
            let word = &MODULE[span.start..span.end];
            format!("{word}{}", if list.words().contains(&word) { "" } else { "?" })
        }
    };
    let links = Vec::from_iter(expansion::library(MODULE, &site(true)).links.iter().map(show));
    assert_eq!(
        links.join(" "),
        "archs kernel global launch grid block fn k cpp &Params elementwise T? fn e"
    );
}

#[test]
fn a_half_typed_item_does_not_take_in_the_next() {
    let (expansion, left) = edited("n: i64);", "n: i64)");
    assert!(left.contains("pub struct Params") && !left.contains("fn k"), "{left}");
    assert_eq!(&*expansion.errors[0].message, "this declaration has no end");

    let (expansion, left) = edited("/// The parameters.", "#[kernel()]");
    assert!(left.contains("pub struct Params") && !left.contains("#[kernel"), "{left}");
    assert!(expansion.errors[0].message.ends_with("its item is no function"));

    let (expansion, left) = edited("#[elementwise", "fn helper #[elementwise");
    assert!(left.contains("fn helper") && !left.contains("elementwise"), "{left}");
    assert!(expansion.errors.is_empty());
}

#[test]
fn the_editors_placeholder_is_not_reported() {
    assert!(edited("-x", "-x * __ra_fixup").0.errors.is_empty());
    assert!(!edited("-x", "-x * other").0.errors.is_empty());
}

#[test]
fn an_editor_whose_build_script_failed_is_not_told_to_write_one() {
    let mut site = Site { has_build_script: false, records: Vec::new(), ..site(true) };
    let message = |site: &Site| expansion::library(MODULE, site).errors[0].message.to_string();
    assert_eq!(message(&site), "there is no build.rs to compile this module");
    site.package.folder = specs().join("../../examples/macro");
    assert!(message(&site).ends_with("when the editor last ran it"));
}
