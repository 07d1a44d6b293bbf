//! What is left of an expression in one row: its text, its errors and its size.

use kernsmith::pipeline::plan_text;
use kernsmith_spec::expr::runtime::{Want, shadowed_arms};
use kernsmith_spec::expr::{Value, eval};

use crate::random::{Generator, with_cpp};
use crate::{Call, parse, place, specialize};

fn print(text: &str, want: Want) -> String {
    let printed = specialize(text).and_then(|residual| residual.print(want));
    printed.unwrap_or_else(|error| panic!("{text}: {error:?}"))
}

#[test]
fn usual_expressions_print_plainly() {
    for (text, expected) in [
        ("block * 2", "std::int64_t{512}"),
        ("cols", "std::int64_t{cols}"),
        ("ceil_div(rows * cols, block)", "ks_math.ceil_div(ks_math.mul(rows, cols), 256)"),
        (
            "rows * cols + size / 2",
            "ks_math.add(ks_math.mul(rows, cols), ks_math.div(ks_math.integer(size), 2))",
        ),
        ("if wide { rows } else { 1 / splits }", "rows"),
        ("match cols { ..=64 => 1, _ => 2 }", "std::int64_t{((cols <= 64) ? 1 : 2)}"),
        (r#"cpp("sizeof({dtype})")"#, "ks_math.integer(sizeof(__half))"),
    ] {
        assert_eq!(print(text, Want::Int), expected);
    }
    assert_eq!(print("wide && cols > block && !flag", Want::Bool), "((cols > 256) && (!flag))");
}

#[test]
fn what_the_row_rules_out_is_not_evaluated() {
    for text in [
        "cols > 0 && splits != 0 && cols / splits > 1",
        "rows * cols > 0 && splits != 0 && cols / splits > 1",
        r#"if cpp("p.split") && splits != 0 { 1 / splits > 0 } else { false }"#,
        r#"let off = !(cpp("p.split") && splits != 0); !(off || 1 / splits > 0)"#,
    ] {
        assert!(!specialize(text).unwrap().holds().is_possible(), "{text}");
    }
    assert_eq!(specialize("cols > 0 || wide").unwrap().known(), Some(&Value::Bool(true)));
}

#[test]
fn results_are_the_constants_of_all_branches() {
    let results = |text| {
        let all = specialize(text).unwrap().results()?;
        Some(all.iter().map(|one| one.value.to_string()).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(results("match rows * 2 { 0 => small, 1 => dtype }").unwrap(), "small f16");
    assert_eq!(
        results("let t = if flag { 1 } else { 2 }; if cols > 0 { t } else { t }").unwrap(),
        "1 2"
    );
    assert_eq!(results("if flag { 1 } else { cols }"), None);
}

#[test]
fn mistakes_are_located() {
    for (text, marked, words) in [
        ("rows * colz", "colz", "`cols`"),
        ("cols / splits", "cols / splits", "divides by zero"),
        ("if flag { block << 60 } else { 1 }", "block << 60", "overflows"),
        ("cols << block", "cols << block", "shift by 0 to 63"),
        ("cols > 0", "cols > 0", "expected an integer, found a bool"),
        ("cols * 0.5", "cols * 0.5", "found a float"),
        ("if cols { 1 } else { 2 }", "cols", "true or false"),
        ("cols + dtype", "dtype", "dtype.bits"),
        ("if flag { 1 } else { 0.5 }", "0.5", "an earlier branch gives an integer"),
        ("max(eps, 0)", "0", "`1.0`"),
        ("if flag { small } else { large }", "small", "cannot compute with the name"),
        ("cols.name", "cols", "not known until"),
        ("let all = [cols]; 1", "cols", "inside `one_of`"),
        ("match eps { 0..2 => 1, _ => 2 }", "eps", "an integer"),
        ("match block { 1 => cols }", "block", "no arm"),
        (r#"1 + cpp("f({blokc})")"#, "blokc", "unknown name"),
        (r#"cpp("f({cols})")"#, "cols", "without braces"),
        (r#"cpp("f({tile})")"#, "tile", "no C++ spelling"),
        (r#"cpp("f({1 +})") + 1"#, "+", "ends too early"),
        (r#"cpp("{cpp(\"1\")}")"#, r#""{cpp(\"1\")}""#, "inside another"),
        ("cpp(cols)", "cpp(cols)", "one string"),
        (r#"cpp(" ")"#, r#"" ""#, "empty"),
        (r#"cpp("n // rows")"#, r#""n // rows""#, "comment"),
        (r#"cpp("n /* rows")"#, r#""n /* rows""#, "comment"),
        (r#"cpp("a) + (b")"#, r#""a) + (b""#, "`)` without a partner"),
        (r#"cpp("a[(b])")"#, r#""a[(b])""#, "`]` without a partner"),
        (r#"cpp("f(\"a)")"#, r#""f(\"a)""#, "`\"` without a partner"),
        (r#"cpp("1' + 2")"#, r#""1' + 2""#, "`'` without a partner"),
        (r#"cpp("n;")"#, r#""n;""#, "stray `;`"),
        (r#"cpp("n\n#if 0")"#, r#""n\n#if 0""#, "stray `#`"),
        (r#"let s = "/"; cpp("n /{s} 2")"#, r#"cpp("n /{s} 2")"#, "comment"),
    ] {
        let error =
            specialize(text).and_then(|residual| residual.print(Want::Int)).expect_err(text);
        let said = format!("{}; {}", error.message, error.remedy);
        assert!(place(text, &error) == marked && said.contains(words), "{text}: {error:?}");
    }
}

#[test]
fn only_the_dispatcher_evaluates_cpp() {
    let expr = parse(r#"wide || cpp("f({block})")"#).unwrap();
    assert!(expr.has_cpp() && expr.mentions("block") && !expr.mentions("f"));
    assert!(eval(&expr, &Call::default()).unwrap_err().remedy.contains("`select`"));
    for keys in
        ["expr: a\n    where: true || cpp(\"x\")", "expr: if true { a } else { cpp(\"x\") }"]
    {
        let spec = format!(
            "name: lib\narchs: [90]\nkernels:\n  k:\n    family: elementwise\n    inputs: [a]\n    \
             matrix: {{dtype: [f32]}}\n    {keys}\n"
        );
        let errors = plan_text("spec.yaml", &spec, &Default::default()).map(drop).unwrap_err();
        assert!(errors.contains("only a template's dispatcher"), "{errors}");
    }
}

#[test]
fn arms_that_earlier_ones_cover_are_found() {
    for (arms, expected) in [
        ("..=128 => 1, ..=64 => 2, 129 | 5 => 3, 129 => 4", "..=64, 129"),
        ("-1 | 0..3 => 1, 3 => 2, -1..=3 => 3, 0..=4 => 4", "-1..=3"),
        ("_ => 1, 2 => 2", "2"),
        ("..0 => 1, 0.. => 2, _ => 3", "_"),
        ("true => 1, false => 2, _ => 3", "_"),
        ("block => 1, 256 => 2, block => 3, _ => 4", "block"),
    ] {
        let text = format!("1 + match cols {{ {arms} }}");
        let spans = shadowed_arms(&parse(&text).unwrap());
        let found: Vec<&str> = spans.iter().map(|span| &text[span.start..span.end]).collect();
        assert_eq!(found.join(", "), expected);
    }
}

#[test]
fn printed_code_grows_linearly() {
    let nested = |form: &str| (0..30).fold("cols".to_owned(), |inner, _| form.replace('#', &inner));
    for text in [
        format!("let t = rows; {} t", "let t = t * t; ".repeat(140)),
        format!("let t = rows; {} t", "let t = if flag { t } else { t }; ".repeat(80)),
        nested("match (#) { 0 | 2 | 4..9 => 1, _ => 2 }"),
        nested("if one_of(#, sizes, 0..rows) { 1 } else { 2 }"),
        vec!["rows / cols"; 256].join(" + "),
        vec!["rows"; 512].join("+"),
    ] {
        assert!(print(&text, Want::Int).len() < 8 * text.len(), "{text}");
        let residual = specialize(&text).unwrap();
        assert!(residual.gives(&Value::Int(1)).is_possible());
        assert!(residual.results().is_none_or(|all| all.len() == 2));
    }
}

#[test]
fn no_damaged_expression_panics() {
    let mut generator = Generator::new(11);
    (generator.noise, generator.marks) = (0.1, true);
    let scraps = "\", \\, {, }, {{, {cols}, {dtype}, (, ), ', //, é, cpp(, cpp(\"{, r#\", .., -, =>, ;, \\u{e9}";
    let (mut accepted, mut refused) = (0, 0);
    for round in 0..8000 {
        let wanted = generator.any_type();
        let mut text = with_cpp(&generator.expression(wanted, 3));
        for _ in 0..round % 3 {
            let at = generator.rng.usize(..text.len());
            if text.is_char_boundary(at) {
                text.insert_str(at, generator.pick(scraps));
            }
        }
        let planned = parse(&text).and_then(|expr| {
            shadowed_arms(&expr);
            eval(&expr, &generator.call())
        });
        let code = |_: &Value, _| Ok("0".to_owned());
        let residual = specialize(&text).inspect(|residual| _ = residual.holds().is_possible());
        let printed = [Want::Int, Want::Bool, Want::Code(&code)]
            .map(|want| residual.clone().and_then(|residual| residual.print(want)));
        let errors = printed.iter().filter_map(|result| result.as_ref().err());
        errors.chain(planned.as_ref().err()).for_each(|error| _ = place(&text, error));
        *(if residual.is_ok() { &mut accepted } else { &mut refused }) += 1;
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} {refused}");
}
