//! Arguments' types as people type them.

use super::templates::{template, template_with};
use super::{Loaded, load};
use crate::ArgumentKind;
use crate::expr::{Expr, Kind};

/// The type starts at 6:10.
fn argument(written: &str) -> Loaded {
    load(&template_with("host: f", &format!("args:\n  x: {written}")))
}

#[test]
fn every_form_is_read_and_located() {
    let cases = [
        ("f32", "scalar f32"),
        ("types.input", "scalar types.input"),
        ("size_t", "scalar u64"),
        ("isize", "scalar i64"),
        ("std::int64_t", "scalar i64"),
        ("mutant[n]", "in mutant n"),
        ("dtype[rows * cols]", "in dtype rows * cols"),
        ("mut  torch.float16 [ min(a, b) ]", "out f16 min(a, b)"),
        ("\"mut usize[n\\x20+ 1]\"", "out u64 n\\x20+ 1"),
        ("if a < 1 { f32 } else { f16 }[n]", "in if a < 1 { f32 } else { f16 } n"),
        ("cpp(\"ns::Type\")", "struct of 1"),
        ("cpp( \"ns::Type<{dtype}, int*>\" )", "struct of 3"),
        ("T[rows, min(a, b)]", "given T rows by min(a, b)"),
        ("mut T[n,]", "given T n"),
        ("out T[rows, cols, ]", "new T rows by cols"),
        ("out out[cpp(\"f<1, 2>()\"),]", "new out cpp(\"f<1, 2>()\")"),
        ("out[n]", "in out n"),
        ("out [n]", "in out n"),
        ("mut out[n]", "out out n"),
        ("out", "scalar out"),
        ("workspace", "workspace"),
        ("workspace[n * 4]", "workspace n * 4"),
    ];
    for (written, expected) in cases {
        let spec = argument(written).valid();
        let show = |expr: &Expr| match &expr.kind {
            Kind::Name(name) => name.clone(),
            _ => spec.sources.text(expr.span).to_owned(),
        };
        let found = match &template(&spec).args[0].kind {
            ArgumentKind::Scalar(dtype) => format!("scalar {}", show(dtype)),
            ArgumentKind::Buffer { element, shape: Some(shape), .. } => {
                let extents: Vec<_> = shape.extents.iter().map(show).collect();
                let access = if shape.is_output { "new" } else { "given" };
                format!("{access} {} {}", show(element), extents.join(" by "))
            }
            ArgumentKind::Buffer { element, length, mutable, .. } => {
                let access = if *mutable { "out" } else { "in" };
                format!("{access} {} {}", show(element), show(length))
            }
            ArgumentKind::Stream => "stream".into(),
            ArgumentKind::Struct { cpp, .. } => format!("struct of {}", cpp.value.len()),
            ArgumentKind::Workspace(None) => "workspace".to_owned(),
            ArgumentKind::Workspace(Some(bytes)) => format!("workspace {}", show(bytes)),
        };
        assert_eq!(found, expected);
    }
}

#[test]
fn other_languages_get_the_right_spelling() {
    let cases = [
        ("float*", "write `mut float[n]`"),
        ("const T* __restrict__", "write `T[n]`"),
        ("void*", "write `mut u8[n]`"),
        ("T[]", "write `T[n]`"),
        ("[T; len]", "write `T[len]`"),
        ("'&mut [T]'", "write `mut T[n]`"),
        ("&[T]", "`T[n]`"),
        ("&mut [T]", "`mut T[n]`"),
        ("&mut T[n]", "`mut T[n]`"),
        ("*const T", "`T[n]`"),
        ("&Params", "`cpp(\"Type\")`"),
        ("mut f32", "write `f32`, or `mut f32[1]`"),
        ("const T[n]", "write `T[n]`"),
        ("unsigned long long", "write `u64`"),
        ("T[n][2]", "write `T[n, 2]`"),
        ("T[1, 1, 1, 1, 1, 1, 1, 1, 1]", "multiply some"),
        ("workspace[n, 2]", "`workspace[BYTES]`"),
        ("out T", "`out T[n,]`"),
        ("ns::Params", "write `cpp(\"ns::Params\")`"),
        ("const Params<{T}>&", "write `cpp(\"Params<{T}>\")`"),
        ("cpp(Params)", "write `cpp(\"Params\")`"),
        ("cpp(\"const Params*\")", "write `cpp(\"Params\")`"),
        ("cudaStream_t", "remove it"),
        ("mut workspace[n]", "`workspace[BYTES]`"),
        ("mut T[n", "`mut T[length]`"),
        ("out T[n]", "write `out T[n,]`"),
        ("''", "`mut T[length]`"),
    ];
    for (written, remedy) in cases {
        argument(written).refused(&[&format!("6:10 ~ {remedy}")]);
    }
    argument("T[n *]").refused(&["6:14 ~ ends too early"]);
}

#[test]
fn a_list_of_maps_keeps_its_order_and_names_are_distinct() {
    let spec = load(&template_with("host: f", "args: [{b: i32}, {a: f32}]")).valid();
    let names: Vec<&str> = template(&spec).args.iter().map(|arg| &*arg.name.value).collect();
    assert_eq!(names, ["b", "a"]);
    load(&template_with("host: f", "args: [{a: i32}, {a: f32}]"))
        .refused(&["5:23 the argument `a` appears twice"]);
}

#[test]
fn one_workspace_is_sized_by_whoever_can() {
    load(&template_with("host: f", "args: {a: workspace, b: workspace}"))
        .refused(&["5:29 this is a second workspace"]);
    load(&template_with("global: f", "args: {a: workspace}\nlaunch: {grid: 1, block: 1}"))
        .refused(&["5:15 ~ `workspace[n * 4]`"]);
}

#[test]
fn values_that_yaml_cuts_short_show_their_quoted_form() {
    let cases: [(&str, &[&str]); 6] = [
        (
            "args: {x: mut f32[n * 2], y: f32[n]}",
            &["5:15 ~ \"mut f32[n * 2]\"", "5:34 ~ \"f32[n]\""],
        ),
        ("args: [x: T[ceil_div(n, 2)], n: i32]", &["5:15 ~ \"T[ceil_div(n, 2)]\""]),
        ("args: {p: cpp(\"ns::P<{a}>\")}", &["5:15 ~ 'cpp(\"ns::P<{a}>\")'"]),
        ("select: {h: cpp(\"a ? b : c\")}", &["5:17 ~ 'cpp(\"a ? b : c\")'"]),
        ("include: [a_{a}.h, b.h]", &["5:15 ~ \"a_{a}.h\""]),
        ("where: [a<b, c>d]\nprefer: {when: a<b, c: a>1}", &[]),
    ];
    for (lines, expected) in cases {
        load(&template_with("host: f", lines)).refused(expected);
    }
    for cpp in ["f<{a}, {b}>", "ns::f<{a}, g<1, 2>>", "f<1, 2>"] {
        load(&template_with(&format!("{{global: {cpp}, matrix: {{a: 1}}}}"), ""))
            .refused(&[&format!("4:14 ~ quote the value: \"{cpp}\"")]);
    }
}

#[test]
fn no_small_edit_of_a_type_panics() {
    for text in ["'mut é[a[1]]'", "{x: f<a, {b}>[n], y: cpp(\"é\")}"] {
        for (offset, character) in text.char_indices() {
            let (before, after) = (&text[..offset], &text[offset + character.len_utf8()..]);
            for new in "[]{}<>()&*,:\" \n\u{a0}".chars() {
                for edited in [format!("{before}{new}{after}"), format!("{before}{new}'")] {
                    let errors = argument(&edited).errors;
                    assert!(errors.iter().all(|it| it.starts_with(char::is_numeric)), "{edited}");
                }
            }
        }
    }
}
