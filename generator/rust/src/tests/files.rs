//! Finding, naming and fingerprinting the modules of a file.

use super::{options, package, plan, plans, read_at};
use crate::expansion::{self, Site};
use crate::tokens;

const KERNEL: &str = "#[elementwise(op = [add], T = [f32])] fn binary<T>();";

#[test]
fn modules_are_found_wherever_they_stand() {
    let text = format!(
        "\u{feff}#!/usr/bin/env cargo\n\
         use kernsmith_macros::library as cuda;\n\
         const A: B = B {{ größe: 1 }};\n\
         #[kernsmith_macros::library] pub mod gpu {{ {KERNEL} }}\n\
         mod outer {{ #[cuda] pub(crate) mod gpu {{ {KERNEL} }} }}\n\
         fn test() {{ #[::renamed::library(name = own)] mod gpu {{ {KERNEL} }} }}\n\
         #[other::library] mod theirs {{ fn f() {{}} }}\n\
         macro_rules! unseen {{ () => {{ #[library] mod $name {{ {KERNEL} }} }} }}"
    );
    let names: Vec<String> = plans(&text, &[]).unwrap().into_iter().map(|plan| plan.name).collect();
    assert_eq!(names, ["my_crate_gpu", "my_crate_outer_gpu", "own"]);
    assert!(
        plans("mod gpu;", &[])
            .unwrap_err()
            .contains("lib.rs has no `#[kernsmith_macros::library]`")
    );
    assert!(plans("\nmod gpu { (", &[]).unwrap_err().contains("lib.rs:2:"));
}

#[test]
fn a_default_name_is_valid_and_follows_the_file() {
    let name = |path: &str, module: &str| {
        let libraries = read_at(path, &format!("#[library] mod {module} {{ {KERNEL} }}"), &[]);
        libraries.unwrap()[0].plan(&options(), false).unwrap().plan.name
    };
    assert_eq!(name("src/main.rs", "gpu"), "my_crate_gpu");
    assert_eq!(name("src/ops/mod.rs", "r#type"), "my_crate_ops_type");
    assert_eq!(name("tests/a-b.rs", "__gpu"), "my_crate_tests_a_b_gpu");
    assert_ne!(name("src/lib.rs", "größe"), name("src/lib.rs", "grüße"));
    let long = "x".repeat(70);
    assert_ne!(name("src/lib.rs", &format!("{long}a")), name("src/lib.rs", &format!("{long}b")));
}

#[test]
fn headers_are_sought_beside_the_file_and_in_the_package() {
    let libraries = read_at("cuda/lib.rs", &format!("#[library] mod gpu {{ {KERNEL} }}"), &[]);
    let homes = libraries.unwrap()[0].plan(&options(), false).unwrap().plan.search.homes;
    assert_eq!(homes, [package().folder.join("cuda"), package().folder]);
}

#[test]
fn only_a_change_of_tokens_makes_a_module_stale() {
    let built = format!(
        "#[library]\r\nmod gpu {{\r\n/// a \"b\"\r\n{KERNEL} const A: &str = r\"x\r\n\"; }}"
    );
    let records = vec![read_at("lib.rs", &built, &[]).unwrap().remove(0).record];
    let site = Site {
        package: package(),
        file: None,
        has_build_script: true,
        records,
        is_in_editor: false,
    };
    let is_stale = |text: &str| expansion::library(text, &site).is_stale;
    let same = format!(
        "#[library()] #[allow(x)] pub mod gpu{{#![allow(y)] #[doc=\" a \\\"b\\\"\"]{KERNEL}/**/const A:&str=\"x\\n\";}}"
    );
    assert!(!is_stale(&same));
    for (old, new) in
        [("f32", "f64"), ("const A", "const B"), ("library()", "library(name = a)"), (" a ", " b ")]
    {
        assert!(is_stale(&same.replace(old, new)), "{new}");
    }
}

#[test]
fn an_error_in_a_string_points_past_its_escapes() {
    let text =
        "#[library] mod gpu { #[kernel(global = \"\\x41\\u{42}é\\\n   <{oops}>\")] fn f(); }";
    let report = plans(text, &[]).unwrap_err();
    assert!(report.contains("lib.rs:2:6") && report.contains("     ^^^^\n"), "{report}");
}

/// An editor sends whatever has been typed so far.
#[test]
fn no_missing_token_makes_it_panic() {
    let whole = r#"#[library(let(a = cfg!(b)))] mod gpu {
        /// Text
        #[cfg_attr(c, kernel(global = "k<{T}>", T = [f32], launch(grid = 1, block = [1, 2])))]
        unsafe fn k<T>(#[len(n)] x: &mut [T], #[cpp("P")] p: &P, n: i64);
        #[elementwise(T = [f32])] fn e<T>(x: T) -> T { -x }
    }"#;
    assert_eq!(plan(&whole.replace("cfg_attr(c", "cfg_attr(true"), &[]).instances.len(), 2);
    let site = Site {
        package: package(),
        file: None,
        has_build_script: false,
        records: Vec::new(),
        is_in_editor: true,
    };
    let mut pending = tokens::lex(whole).unwrap().split_off(2);
    while let Some(token) = pending.pop() {
        pending.extend(token.contents().unwrap_or_default().to_vec());
        let text = format!("{} {}", &whole[..token.span.start], &whole[token.span.end..]);
        assert!(!expansion::library(&text, &site).errors.is_empty(), "{text}");
    }
}

#[test]
fn a_malformed_signature_is_reported_at_its_token() {
    let text = "#[library] mod gpu { #[kernel(host = \"k\")]\nfn f(n i64); }";
    let report = plans(text, &[]).unwrap_err();
    assert!(report.contains("expected `:`") && report.contains("lib.rs:2:8"), "{report}");
}
