use std::ops::Range;

use super::*;
use crate::diagnostic::{Diagnostic, Span};
use crate::{Piece, limits};

struct Example;

impl Scope for Example {
    fn get(&self, name: &str) -> Option<Value> {
        Some(match name {
            "block" => Value::Int(256),
            "wide" => Value::Bool(true),
            "dtype" | "type" => Value::word("Float16"),
            "op" | "and" => Value::word("and"),
            "mode" => Value::Name("half".into()),
            "tile" => Value::Record([("m".to_owned(), Value::Int(128))].into()),
            _ => return None,
        })
    }

    fn names(&self) -> Vec<String> {
        ["block", "wide", "dtype", "type", "op", "and", "mode", "tile"].map(String::from).into()
    }
}

fn locate(range: Range<usize>) -> Span {
    Span { start: range.start, end: range.end }
}

fn run(text: &str) -> Result<Value, Diagnostic> {
    eval(&parse(text, &locate)?, &Example)
}

/// Each case is a text, the part that the error points at, and words of its message or remedy.
fn assert_refused(cases: &[(&str, &str, &str)]) {
    let mismatch = |&(text, place, words): &(&str, &str, &str)| {
        let result = run(text);
        let is_right = result.as_ref().is_err_and(|error| {
            let span = error.span.unwrap();
            &text[span.start..span.end] == place
                && format!("{}; {}", error.message, error.remedy).contains(words)
        });
        (!is_right).then(|| format!("{text}: {result:?}"))
    };
    let mismatches: Vec<String> = cases.iter().filter_map(mismatch).collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn expressions_have_rusts_values() {
    for (text, expected) in [
        ("1 + 2 * 3 - 0x10 + 1_000", "991"),
        (
            "[-7 / 2, -7 % 2, -7 >> 1, 1 << 62, 6 & 3 | 8 ^ 1, !0]",
            "[-3, -1, -4, 4611686018427387904, 11, -1]",
        ),
        ("-9223372036854775808", "-9223372036854775808"),
        ("[1 / 2.0, 1e3, 2. * 2]", "[0.5, 1000.0, 4.0]"),
        ("9007199254740993 > 9007199254740992 && 1 == 1.0", "true"),
        ("[ceil_div(7, 2), ceil_div(-7, 2), ceil_div(-7, -2), ceil_div(8, 2)]", "[4, -3, 4, 4]"),
        ("[min(3, 1, 2), block.max(300)]", "[1, 300]"),
        (
            "[dtype, dtype.bits, dtype.name, type, tile.m, block.name]",
            "[f16, 16, Float16, f16, 128, 256]",
        ),
        ("dtype == half && dtype == \"fp16\" && dtype != bf16", "true"),
        ("mode == half && mode != fp16", "true"),
        ("op == and && op == \"and\" && not(!wide)", "true"),
        ("one_of(dtype, f32, [f16]) && block.one_of(1..=256) && !one_of(block, 1..256)", "true"),
        ("if block < 100 { 1 } else if wide { 2 } else { 3 } - 5", "-3"),
        ("match block { -1 | 0..256 => 0, 256..=300 => 1, _ => 2 }", "1"),
        ("match dtype { f32 | f64 => \"a//b\", half => \"it's {#}\" }", "it's {#}"),
        ("let t = block; let t = t + 1; { let block = 2; t * block } + block", "770"),
        ("// it's a note\nlet r#if = 1; // another\nr#if..=4", "1..5"),
        ("!wide && 1 / 0 == 0 || wide", "true"),
    ] {
        assert_eq!(run(text).map(|value| value.to_string()), Ok(expected.into()), "{text}");
    }
}

#[test]
fn mistakes_in_values_are_located() {
    assert_refused(&[
        ("1 + (9223372036854775807 + 1)", "(9223372036854775807 + 1)", "overflows"),
        ("-9223372036854775808 / -1", "-9223372036854775808 / -1", "overflows"),
        ("9223372036854775808", "9223372036854775808", "overflows"),
        ("1 << 63", "1 << 63", "overflows"),
        ("1 << -1", "1 << -1", "shift by 0 to 63"),
        ("1e308 * 10", "1e308 * 10", "overflows"),
        ("1e999", "1e999", "too large"),
        ("0..=9223372036854775807", "0..=9223372036854775807", "overflows"),
        ("1 + block % 0", "block % 0", "divides by zero"),
        ("ceil_div(1, 0)", "ceil_div(1, 0)", "divides by zero"),
        ("dtype == 16", "dtype == 16", "the dtype `f16` with the integer `16`"),
        ("dtype == \"f61\"", "dtype == \"f61\"", "`f16`"),
        ("dtype < f32", "dtype < f32", "dtype.bits"),
        ("wide && block", "block", "true or false"),
        ("tile.n", "n", "`m`"),
        ("match block { 1 => 2 }", "block", "no arm"),
        ("[[1]]", "[1]", "cannot hold"),
        ("if wide { \"é\" } else { blokc }", "blokc", "did you mean `block`?"),
        ("wide || match dtype { bf61 => true, _ => false }", "bf61", "`bf16`"),
        ("wide || oneof(1, 2)", "oneof", "`one_of`"),
        ("wide || ceil_div(1)", "ceil_div", "ceil_div(a, b)"),
        ("{ let t = 1; t } + t", "t", "unknown name"),
        ("wide == True", "True", "`true`"),
    ]);
}

#[test]
fn habits_from_python_and_c_get_remedies() {
    assert_refused(&[
        ("wide and block > 1", "and", "`&&`"),
        ("(op == and or wide)", "or", "`||`"),
        ("not wide", "not", "`!x`"),
        ("dtype in [f16]", "in", "one_of"),
        ("dtype not in [f16]", "not", "!one_of"),
        ("block ** 2", "**", "pow"),
        ("block // 2", "//", "does not divide"),
        ("wide ? 1 : 2", "?", "if condition"),
        ("1 if wide else 2", "if", "if condition"),
        ("2 * 1.0f", "1.0f", "`1.0`"),
        ("1.f", "1.f", "`1.0`"),
        ("2block", "2block", "`2 * block`"),
        ("block * .5", ".", "`0.5`"),
        ("block = 256", "=", "`==`"),
        ("op == 'and'", "'", "double quotes"),
        ("~block", "~", "`!`"),
        ("block as f32", "block as f32", "no casts"),
        ("block as 2", "as", "name of a dtype"),
        ("(block, 2)", "(block, 2)", "`[a, b]`"),
        ("std::min(1, 2)", "std::min", "`min`"),
        ("1 < block < 9", "<", "a < b && b < c"),
        ("if wide { 1 }", "if", "else"),
        ("ceil_div(block", "(", "no partner"),
        ("block +", "+", "ends too early"),
        ("block 2", "2", "unexpected `2`"),
        ("let t = 1;", "let t = 1;", "no value"),
        ("", "", "empty"),
    ]);
}

#[test]
fn expressions_at_the_limits_fit_a_small_stack() {
    let (tokens, depth) = (limits::EXPRESSION_TOKENS, limits::EXPRESSION_NESTING);
    let nested = |depth: usize| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
    let sum = |terms: usize| vec!["1"; terms].join("+");
    assert_eq!(run(&nested(depth)), Ok(Value::Int(1)));
    assert_eq!(run(&sum(tokens / 2)), Ok(Value::Int(tokens as i64 / 2)));
    assert_eq!(run(&format!("{}t", "let t = 1;".repeat(tokens / 5))), Ok(Value::Int(1)));
    for (text, words) in [
        (nested(depth + 1), "nested"),
        (nested(8000), "nested"),
        ("-".repeat(1000) + "1", "nested"),
        (sum(tokens / 2 + 1), "tokens"),
        (sum(1 << 20), "bytes"),
        ("9".repeat(16_000), "too long"),
        ("&".repeat(tokens - 1) + "1", "not in the expression language"),
        ("<".repeat(tokens), "ends too early"),
        ("||".repeat(tokens / 2 - 1) + "1", "not in the expression language"),
    ] {
        let error = run(&text).unwrap_err();
        assert!(error.message.contains(words), "{}: {error:?}", &text[..8]);
    }
}

#[test]
fn no_sequence_of_tokens_panics() {
    let words = "1 1.0 1.0.1 é \"s\" ( ) { } [ ] . .. , ; - ! = => | if else match let _ r#a # :: \
                 < > /* */ /// \u{feff} \" $ @ & block min";
    let words: Vec<&str> = words.split(' ').collect();
    let mut state = 1u64;
    let mut accepted = 0;
    for round in 0..30_000 {
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            words[(state >> 33) as usize % words.len()]
        };
        let text = (0..=round % 6).map(|_| next()).collect::<Vec<_>>().join(&" "[..round / 6 % 2]);
        match run(&text) {
            Ok(_) => accepted += 1,
            Err(Diagnostic { span, .. }) => {
                assert!(
                    span.is_some_and(|span| text.get(span.start..span.end).is_some()),
                    "{text}"
                );
            }
        }
    }
    assert!(accepted > 100);
}

#[test]
fn parsing_leaves_nothing_in_the_span_table() {
    let probe = || format!("{:?}", "x".parse::<proc_macro2::TokenStream>().unwrap());
    let first = probe();
    for text in ["1 + 2", "1 +", "("] {
        let _ = parse(text, &locate);
        assert_eq!(probe(), first);
    }
}

#[test]
fn a_let_hides_a_name() {
    let expr = parse("let a = b; a + tile.c + d(1)", &locate).unwrap();
    let mentioned = ["a", "b", "tile", "c", "d"].map(|name| expr.mentions(name));
    assert_eq!(mentioned, [false, true, true, false, false]);
}

#[test]
fn templates_print_values_and_escape_braces() {
    let pieces = parse_template("{{é}}{block}_{if wide { \"}\" } else { 0 }}}}", &locate).unwrap();
    let print = |piece: &Piece| match piece {
        Piece::Literal(text) => text.clone(),
        Piece::Printed(expr) => eval(expr, &Example).unwrap().to_string(),
    };
    assert_eq!(pieces.iter().map(print).collect::<String>(), "{é}256_}}");
    for (text, start) in [("ab{c", 2), ("ab}", 2), ("ab{1 ** 2}", 5), ("ab{}", 3)] {
        assert_eq!(parse_template(text, &locate).unwrap_err().span.unwrap().start, start, "{text}");
    }
}
