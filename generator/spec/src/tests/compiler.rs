//! Flags and defines stay text.

use super::{defines, kernel_and, load};

fn define(value: &str) -> String {
    kernel_and(&format!("defines:\n  X: {}", serde_json::to_string(value).unwrap()))
}

#[test]
fn plain_flags_pass() {
    let lines = "flags: [--use_fast_math, -Xptxas -e, '-Xcompiler=-O2,-g', -maxrregcount 64, -O3]";
    assert_eq!(
        load(&kernel_and(lines)).valid().kernels[0].flags.join("|"),
        "--use_fast_math|-Xptxas|-e|-Xcompiler=-O2,-g|-maxrregcount|64|-O3"
    );
}

#[test]
fn flags_hold_nothing_that_a_shell_reads() {
    for character in ";$()`\"\\|&<>*?[]{}~!#@é".chars() {
        load(&kernel_and(&format!("flags: '-G -DX=a{character}b'")))
            .refused(&["5:16 a flag cannot hold ~ `defines`"]);
    }
}

#[test]
fn flags_do_not_fight_the_build() {
    for flag in ["-o x", "-c", "--output-file=x", "-ccbin g++", "-optf x", "-E"] {
        load(&kernel_and(&format!("flags: {flag}"))).refused(&["5:12 ~ conflicts with the build"]);
    }
    for flag in ["-arch=sm_90", "-gencode arch=compute_90,code=sm_90", "--gpu-architecture sm_90"] {
        load(&kernel_and(&format!("flags: {flag}"))).refused(&["5:12 ~ use `archs`"]);
    }
    load(&kernel_and("flags: other.cu")).refused(&["5:12 `other.cu` is not a flag"]);
}

#[test]
fn defines_keep_their_text() {
    let values = [
        "a; $(b) `c`",
        r#""it's /* \" text""#,
        "it's",
        "1'000 /* closed */ + '\"'",
        r#"R"x(a)" /*)x""#,
        "a // b /*",
        r"C:\größe",
        "",
    ];
    for value in values {
        assert_eq!(defines(&load(&define(value)).valid().kernels[0]), [("X".into(), value.into())]);
    }
    let spec = load(&kernel_and("defines: [A, B=x=1, A=1, {C: 0x10}]")).valid();
    let expected = [("A", "1"), ("B", "x=1"), ("C", "0x10")];
    assert_eq!(
        defines(&spec.kernels[0]),
        expected.map(|(name, value)| (name.into(), value.into()))
    );
}

#[test]
fn defines_cannot_leave_their_line() {
    let cases = [
        ("1\n#include <x>", "line break"),
        ("1\r2", "line break"),
        ("a\\", "backslash"),
        ("a // \\ ", "backslash"),
        ("a /* b", "unclosed comment"),
        ("/*/", "unclosed comment"),
        ("1'0 /* '", "unclosed comment"),
        ("'\"' /* \"", "unclosed comment"),
        ("u8R\"x(a)\"", "unclosed raw string"),
    ];
    for (value, cause) in cases {
        load(&define(value)).refused(&[&format!("6:10 the value of `X` ~ {cause}")]);
    }
    load(&kernel_and("defines: [A=1, A=2]")).refused(&["5:20 `A` is defined twice"]);
    load(&kernel_and("defines: [A;B=1]")).refused(&["5:15 `A;B` is not a valid macro name"]);
}
