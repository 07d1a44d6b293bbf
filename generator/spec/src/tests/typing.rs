//! YAML's many forms, and its traps.

use super::{axes, defines, kernel_and, kernel_with, load};
use crate::expr::Kind;
use crate::{Body, Source};

const PLAIN: &str = "name: demo\nkernels:\n  k:\n    family: elementwise\n    matrix:\n      op: [add, mul]\n      dtype: [f16]\n";

#[test]
fn forms_of_one_document_agree() {
    let forms = [
        format!("\u{feff}{PLAIN}"),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', "  # größe\n\n"),
        PLAIN.trim_end().to_owned(),
        format!("\u{feff}---\r\n{PLAIN}...\n"),
        format!("%YAML 1.2\n---\n{PLAIN}---\n# nothing more\n"),
        PLAIN.replace("[f16]", "\n      - f16"),
        PLAIN.replace("[add, mul]", "[\n        add,\n        mul,\n      ]"),
        r#"{"name":"demo","kernels":{"k":{"family":"elementwise","matrix":{"op":["add","mul"],"dtype":["f16"]}}}}"#.to_owned(),
    ];
    for form in forms {
        let spec = load(&form).valid();
        assert_eq!((spec.name.value.as_str(), spec.origin.as_str()), ("demo", "spec.yaml"));
        assert_eq!(axes(&spec.kernels[0]), "op=add,mul dtype=f16", "{form}");
    }
}

#[test]
fn merges_yield_to_own_keys_and_keep_their_order() {
    let spec = load(
        "name: demo
kernels:
  a: &base
    family: elementwise
    matrix: &axes {dtype: &floats [f16, f32], bits: dtype.bits, op: [add]}
  b:
    matrix: {<<: [*axes, {op: [div], n: [1]}], dtype: [i8]}
    <<: *base
  c: {<<: *base, matrix: {dtype: *floats}}
",
    )
    .valid();
    assert_eq!(axes(&spec.kernels[1]), "dtype=i8 bits=? op=add n=1");
    assert_eq!(axes(&spec.kernels[2]), "dtype=f16,f32");
    assert!(matches!(&spec.kernels[2].body, Body::Family(family) if family.value == "elementwise"));
}

#[test]
fn a_scalar_stands_for_a_list() {
    let lines = "inputs: a, b\nwhere: true\nflags: -lineinfo\ndefines: A=1\nproblems: {shape: 8}";
    let spec = load(&kernel_and(lines)).valid();
    let kernel = &spec.kernels[0];
    let inputs = &kernel.inputs.as_ref().unwrap().value;
    assert_eq!([&inputs[0].value, &inputs[1].value], ["a", "b"]);
    assert_eq!(inputs[1].span.start - inputs[0].span.start, 3);
    assert_eq!((kernel.conditions.len(), kernel.problems.len()), (1, 1));
    assert_eq!(kernel.flags, ["-lineinfo"]);
    assert_eq!(defines(kernel), [("A".to_owned(), "1".to_owned())]);
}

#[test]
fn misread_values_show_their_quoted_form() {
    let cases = [
        ("where: !causal", "5:12 ~ tag ~ \"!causal\""),
        ("where: ! causal  # why", "5:12 ~ tag ~ \"! causal\""),
        ("where: !(a)", "5:12 ~ tag ~ \"!(a)\""),
        ("where: !a && b", "5:12 ~ tag ~ \"!a && b\""),
        ("where: !a && !b", "5:12 ~ tag ~ \"!a && !b\""),
        ("where: !(a || b)", "5:12 ~ tag ~ \"!(a || b)\""),
        ("where: [a, !one_of(b, 1), c]", "5:16 ~ tag ~ \"!one_of(b, 1)\""),
        ("where:\n  - !a || b", "6:9 ~ tag ~ \"!a || b\""),
        ("where: !!str a", "5:12 ~ takes no YAML tags"),
        ("where: [min(a, b) > 1, c]", "5:13 ~ comma ~ \"min(a, b) > 1\""),
        ("problems: {shape: ceil_div(n, 256)}", "5:23 ~ comma ~ \"ceil_div(n, 256)\""),
        ("problems: {a: max(min(a, b), c), d: 1}", "5:19 ~ comma ~ \"max(min(a, b), c)\""),
        ("unit: {dtype}", "5:11 ~ braces ~ \"{dtype}\""),
        ("unit: {dtype}_{op}", "5:11 ~ braces ~ \"{dtype}_{op}\""),
        ("defines: {T: {dtype}, N: 1}", "5:18 ~ braces ~ \"{dtype}\""),
        ("defines: {T: vec<{dtype}>, N: 1}", "5:18 ~ braces ~ \"vec<{dtype}>\""),
        ("where: \"a\" == b", "5:12 ~ closing quote ~ '\"a\" == b'"),
        ("expr: a > 0 ? a : b", "5:11 ~ \"a > 0 ? a : b\""),
        ("expr: #include <x>", "5:5 `expr` has no value ~ \"#include <x>\""),
        ("expr:", "5:5 `expr` has no value"),
        ("unit: null", "5:11 ~ no value ~ \"null\""),
        ("where: [~]", "5:13 ~ no value ~ \"~\""),
        ("defines: {A:1}", "5:15 ~ `A: 1`"),
        ("where: *missing", "5:12 ~ no anchor"),
        ("where: &a [*a]", "5:16 ~ inside the value"),
        ("defines: {<<: 1}", "5:19 ~ merges only maps"),
    ];
    for (lines, expected) in cases {
        let spec = load(&kernel_and(lines)).refused(&[expected]).expect(lines);
        assert_eq!(axes(&spec.kernels[0]), "op=add dtype=f32");
    }
}

#[test]
fn errors_after_a_misread_value_are_found_too() {
    let spec = load(&kernel_and("where: !a || b\nunit: {op}_x\nflgas: -G")).refused(&[
        "5:12 ~ tag",
        "6:11 ~ braces",
        "7:5 unknown key `flgas`; did you mean `flags`?",
    ]);
    assert!(spec.unwrap().kernels[0].damaged);
}

#[test]
fn broken_structure_is_located() {
    let cases: [(&str, &[&str]); 11] = [
        ("name: a\nkernels:\n\tk:\n\t\tfamily: x\n", &["3:1 ~ tab ~ spaces", "4:1 ~ tab"]),
        ("name: a\nkernels:\n  k:\n    family: x\n  \tmatrix: y\n", &["5:3 ~ tab"]),
        ("name: a\narchs: [80, 90\nkernels: {}\n", &["2:8 ~ still open"]),
        ("name: \"a\nkernels: {}\n", &["1:7 ~ close the quotes"]),
        ("name:a\nkernels: {}\n", &["1:5 ~ space after"]),
        ("name: a\n  kernels: {}\n", &["2:10 invalid YAML ~ indent"]),
        ("name:\u{a0}a\nkernels: {}\n", &["1:5 ~ Unicode space"]),
        ("```yaml\nname: a\n```\n", &["1:1 ~ Markdown"]),
        ("", &["1:1 the spec is empty"]),
        ("# only a comment\n---\n", &["1:1 the spec is empty"]),
        ("- a\n", &["1:1 expected a map ~ found a list"]),
    ];
    for (text, expected) in cases {
        assert!(load(text).refused(expected).is_none());
    }
}

#[test]
fn a_second_document_and_a_repeated_key_are_refused() {
    load(&format!("{PLAIN}---\n{PLAIN}")).refused(&["9:1 a second YAML document"]).unwrap();
    load(&kernel_with("matrix: {op: [add], op: [mul]}"))
        .refused(&["5:25 the key `op` appears twice"]);
    load(&format!("{PLAIN}name: other")).refused(&["8:1 the key `name` appears twice"]);
}

#[test]
fn expressions_are_located_in_every_style() {
    let styles = [
        "left + right",
        "left +\n  right  # right",
        "&anchor left + right",
        "'\"it''s é\" + right'  # right",
        "&anchor  # right\n  \"\\\"\\u00e9\\\"\\t+\\x20\\\n  right\"",
        "|  # right\n  left\n    + right\n",
        ">-\n  left +\n\n  right",
    ];
    for (style, ending) in styles.iter().flat_map(|style| [(style, "\n"), (style, "\r\n")]) {
        let text = format!("\u{feff}# größe\n{}", kernel_and(&format!("expr: {style}")));
        let text = text.replace('\n', ending);
        let spec = load(&text).valid();
        let Kind::Binary(_, _, right) = &spec.kernels[0].expr.as_ref().unwrap().kind else {
            panic!("{style} is not a sum");
        };
        assert_eq!(&text[right.span.start..right.span.end], "right", "{style}");
        assert!(!text[..right.span.start].ends_with("# "), "{style}");
    }
}

#[test]
fn a_comma_between_thousands_is_not_read_as_two_numbers() {
    let with = |list: &str| load(&kernel_with(&format!("matrix: {{a: {list}}}")));
    with("[512, 1,024]").refused(&["5:23 `1,024` may be one number or two ~ `1024`"]);
    with("[512,1,024]").refused(&["5:22 `1,024`"]);
    with("[512, 16,384]").refused(&["5:23 `16,384`"]);
    with("'one_of(n, 1,024)'").refused(&["5:29 a comma does not group"]);
    for list in ["[64,128,256]", "[64, 128, 256]", "[64,128,\n  256]"] {
        assert_eq!(axes(&with(list).valid().kernels[0]), "a=64,128,256");
    }
}

#[test]
fn a_byte_order_mark_names_the_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spec.yaml");
    let read = |bytes: Vec<u8>| {
        std::fs::write(&path, bytes).unwrap();
        Source::read(&path, "").map(|source| source.text)
    };
    let text = format!("# größe 🙂\n{PLAIN}");
    let marked = format!("\u{feff}{text}");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(read(marked.encode_utf16().flat_map(order).collect()).unwrap(), text);
        let unmarked = read(PLAIN.encode_utf16().flat_map(order).collect()).unwrap();
        load(&unmarked).refused(&["1: ~ NUL ~ save the file as UTF-8"]);
    }
    assert_eq!(read(marked.into_bytes()).unwrap(), text);
    for (bytes, expected) in [
        (&b"name: a\n# gr\xf6\xdfe"[..], "spec.yaml:2:5: this is not UTF-8"),
        (b"\xff\xfen\0a", "spec.yaml:1:2: this is not UTF-16LE"),
    ] {
        let error = read(bytes.to_vec()).unwrap_err();
        assert!(error.message.ends_with(expected), "{error:?}");
    }
    assert!(Source::read(folder.path(), "").unwrap_err().message.starts_with("cannot read"));
}

#[test]
fn no_small_edit_panics() {
    let lines =
        "where: [\"é\\t\" != 'b''', min(a)]\nexpr: &e |\n  a\nunit: *e # ü\ndefines: {<<: {A: R}}";
    let text = kernel_and(lines);
    for (offset, character) in text.char_indices().skip(text.find("where").unwrap() - 9) {
        let (before, after) = (&text[..offset], &text[offset + character.len_utf8()..]);
        let edits =
            "!&*{}[],:#|\"'\\\t\n\r\0?-é".chars().map(|new| format!("{before}{new}{after}"));
        for edited in edits.chain([before.to_owned(), format!("{before}{after}")]) {
            let loaded = load(&edited);
            assert!(
                loaded.errors.iter().all(|error| error.starts_with(char::is_numeric)),
                "{edited}"
            );
        }
    }
}
