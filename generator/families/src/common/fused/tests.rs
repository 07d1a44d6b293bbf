use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::dtype::Dtype::*;
use kernsmith_spec::expr::parse;

use super::*;
use crate::common::formula::Term;

struct Row(Dtype);

impl Scope for Row {
    fn get(&self, name: &str) -> Option<Value> {
        match name {
            "dtype" => Some(Value::word(self.0.name())),
            "scale" => Some(Value::Int(3)),
            _ => None,
        }
    }

    fn names(&self) -> Vec<String> {
        vec!["dtype".into(), "scale".into()]
    }
}

fn check_into(
    text: &str,
    inputs: &[&str],
    dtype: Dtype,
    found: &mut Diagnostics,
) -> Option<Formula> {
    let expr = parse(text, &|range| Span { start: range.start, end: range.end }).unwrap();
    let input = |name: &&str| Spanned { value: name.to_string(), span: Span::default() };
    check(&expr, &inputs.iter().map(input).collect::<Vec<_>>(), dtype, &Row(dtype), found)
}

#[track_caller]
fn formula(text: &str, dtype: Dtype) -> Formula {
    let mut found = Diagnostics::default();
    check_into(text, &["x"], dtype, &mut found).unwrap_or_else(|| panic!("{text}: {found:?}"))
}

#[test]
fn a_functor_is_readable_and_holds_no_user_text() {
    let text = "let cube = gate * gate * gate;
                0.5 * gate * (1 + tanh(0.7978845608 * (gate + 0.044715 * cube))) * up";
    let formula = check_into(text, &["gate", "up"], F16, &mut Diagnostics::default()).unwrap();
    let expected = "\
struct Gelu : ew::Functor<__half, 2, __half> {
  KS_INLINE Value operator()(Value a, Value b) const {
    const Value t0 = math::mul(math::mul(a, a), a);
    const Value t1 = math::tanh(math::mul(0.7978846f, math::add(a, math::mul(0.044715f, t0))));
    return math::mul(math::mul(math::mul(0.5f, a), math::add(1.0f, t1)), b);
  }
};
";
    assert_eq!(functor(&formula, "Gelu"), expected);
}

#[test]
fn expressions_lower_by_dtype() {
    for (text, dtype, expected) in [
        ("x * (1 / 2)", F32, "math::mul(a, 0.5f)"),
        ("x * (7 / 2)", I32, "math::mul(a, Value(3))"),
        ("x / scale % 2", I8, "math::trunc_rem(math::trunc_div(a, Value(3)), Value(2))"),
        ("x / PI", F64, "math::div(a, 3.141592653589793)"),
        ("x / PI", Cf32, "math::div(a, Value(3.1415927f))"),
        ("x.max(-INFINITY)", Bf16, "math::max(a, Value(-INFINITY))"),
        ("x ^ 0xFFFF_FFFF_FFFF_FFFF - 1", U64, "Value(a ^ Value(18446744073709551614u))"),
        ("x | 1 << 63", U64, "Value(a | Value(9223372036854775808u))"),
        ("x + -9223372036854775808", I64, "math::add(a, Value(INT64_MIN))"),
        ("x & !1", U8, "Value(a & Value(254))"),
        ("!(x > 0) || x == 5", F32, "(!(a > 0.0f)) || (a == 5.0f)"),
        ("if x > 0 { x } else { 0 }", I8, "(a > Value(0)) ? a : Value(0)"),
        ("if x < 0 || 0 > x { x * -1 } else { x }", U8, "a"),
        ("x >= 0 && 0 <= x && 0 < x", U32, "Value(0) < a"),
        ("x + x * 1", Bool, "a || (a && true)"),
        ("div(x, 2)", I8, "float(a) / float(Value(2))"),
        ("x.clamp(0, 6).ln()", F32, "math::log(math::min(math::max(a, 0.0f), 6.0f))"),
        ("x.powf(2).mul_add(x, 1)", F64, "math::fma(math::pow(a, 2.0), a, 1.0)"),
        ("if dtype == f16 { exp(x) } else { x << 1 }", F16, "math::exp(a)"),
        ("if dtype == f16 { exp(x) } else { x << 1 }", U8, "math::shl(a, Value(1))"),
        ("match max(dtype.bits, 16) { 16 => -x, _ => x }", I8, "math::neg(a)"),
        ("one_of(dtype, f32, f64) && x < 1.5", Cf32, "false"),
    ] {
        let printed = functor(&formula(text, dtype), "F");
        assert!(printed.contains(&format!("return {expected};")), "{text}:\n{printed}");
    }
}

/// Checks an expression of the f16 `h`, the f64 `d`, the i32 `n` and the bool `keep`.
fn mixed(text: &str, outputs: &[Option<Dtype>]) -> Result<Formula, Diagnostics> {
    let expr = parse(text, &|_| Span::default()).unwrap();
    let all = [("h", F16), ("d", F64), ("n", I32), ("keep", Bool)];
    let used = all.into_iter().filter(|(name, _)| expr.mentions(name));
    let input = |(name, dtype): (&str, _)| (Spanned { value: name.into(), span: expr.span }, dtype);
    let (names, inputs): (Vec<_>, _) = used.map(input).unzip();
    let operands = Operands { names: &names, inputs, outputs: outputs.into() };
    let mut found = Diagnostics::default();
    check_elementwise(&expr, &operands, &Row(F16), &mut found).ok_or(found)
}

#[test]
fn a_mixed_functor_names_its_types() {
    let text = "let q = h as e4m3; (q, q as f64 * d + index(-1) as f64)";
    let expected = "\
struct F : ew::MixedFunctor<ew::Types<__half, double>, ew::Types<__nv_fp8_e4m3, double>, 1> {
  KS_INLINE void operator()(float a, double b, std::int64_t i0, __nv_fp8_e4m3& out0, double& out1) const {
    const float t0 = float(ew::convert<__nv_fp8_e4m3>(a));
    out0 = ew::convert<__nv_fp8_e4m3>(t0);
    out1 = ew::convert<double>(math::add(math::mul(ew::convert<double>(t0), b), ew::convert<double>(i0)));
  }
};
";
    assert_eq!(functor(&mixed(text, &[None; 2]).unwrap(), "F"), expected);
}

#[test]
fn a_constant_takes_the_dtype_beside_it() {
    for (text, expected) in [
        ("(n * (7 / 2)) as f16 * h", "math::mul(b, std::int32_t(3))"),
        ("h as f64 + 7 / 2 * d", "math::mul(3.5, b)"),
        ("h as f64 + sqrt(0.1) * d", "math::sqrt(0.1)"),
        ("h as i32 + n * if keep { 1 } else { 2 }", "c ? std::int32_t(1) : std::int32_t(2)"),
        ("let c = 7 / 2; h * c + (n * c) as f32", "math::mul(a, 3.5f)"),
        ("let c = 7 / 2; h * c + (n * c) as f32", "math::mul(b, std::int32_t(3))"),
        ("let c = 1; let k = c + 1; let c = 5; h * k * c", "math::mul(a, 2.0f), 5.0f"),
        ("n as f32 < 1 / 2", "< 0.5f"),
        ("div(n, 2) + 1 / 2", "0.5f"),
    ] {
        let printed = functor(&mixed(text, &[None]).unwrap(), "F");
        assert!(printed.contains(expected), "{text}:\n{printed}");
    }
}

#[test]
fn narrow_floats_mix_as_f32() {
    let texts = ["h + 1", "h + n as f16", "h + n as bf16", "h + n as f32", "(h + 1) as e5m2"];
    let outputs = texts.map(|text| mixed(text, &[None]).unwrap().outputs[0]);
    assert_eq!(outputs, [F16, F16, F32, F32, E5m2]);
    assert_eq!(mixed("h * h", &[Some(F32)]).unwrap().outputs, [F32]);
    assert!(mixed("h * h", &[Some(F64)]).is_err() && mixed("h * d", &[None]).is_err());
}

#[test]
fn lets_that_each_need_two_dtypes_are_refused_in_time() {
    let nest = |inner, _| format!("let t = {{ {inner} }}; select(t * d > 0 && t * n > 0, 1, 0)");
    let errors = mixed(&(0..25).fold("1".to_owned(), nest), &[None]).unwrap_err();
    assert!(format!("{errors:?}").contains("too many dtypes"), "{errors:?}");
}

#[test]
fn the_result_decides_the_output() {
    let outputs = ["x + 1", "x > 1", "div(x, x)"].map(|text| formula(text, I16).outputs[0]);
    assert_eq!(outputs, [I16, Bool, F32]);
}

#[test]
fn lets_of_other_dtypes_are_dropped() {
    let text = "let p = x + 1; let q = p * p; let r = x * x; if dtype == f16 { q } else { r + r }";
    assert_eq!(formula(text, F32), formula("let square = x * x; square + square", F32));
    assert_eq!(formula(text, F16).locals.len(), 2);
}

#[test]
fn each_mistake_gives_one_located_error() {
    for (text, dtype, place, words) in [
        ("1 + exp(x)", I32, "exp", "i32 has no `exp`"),
        ("x ^ 2", F32, "x ^ 2", "pow(a, b)"),
        ("x < 1", Cf32, "x < 1", "cf32 has no `<`"),
        ("x - x", Bool, "x - x", "bool has no `-`"),
        ("x * 0.5", I32, "0.5", "the dtype is i32"),
        ("0.5 * x", I32, "0.5", "write an integer, or give this kernel only float dtypes"),
        ("x + 128", I8, "128", "does not fit i8; use -128 to 127"),
        ("x * -1", U8, "-1", "does not fit u8"),
        ("x * 1e39", F16, "1e39", "out of range for f16"),
        ("x + 1e-50", F32, "1e-50", "out of range for f32"),
        ("min(x, INFINITY)", I64, "INFINITY", "the dtype is i64"),
        ("x + 1 / 0", F32, "1 / 0", "divides by zero"),
        ("(x > 0) * x", F32, "(x > 0)", "needs a number (f32)"),
        ("x && x > 1", I8, "x", "x != 0"),
        ("if x > 0 { x } else { false }", F32, "false", "differ in type"),
        ("div(x, 2) + x", I8, "x", "cannot mix f32 and i8"),
        ("x as f32", I8, "x as f32", "no casts outside"),
        ("x + index(0)", I64, "index(0)", "only an elementwise"),
        ("x + dtype", F32, "dtype", "expected a number"),
        ("match x { 0 => 1, _ => 2 }", I8, "x", "known while planning"),
        ("round(x)", F32, "round", "`rint`"),
        ("atan2(x)", F32, "atan2", "atan2(x, y)"),
        ("if true { x } else { sqrtf(x) }", F32, "sqrtf", "`sqrt`"),
        ("if true { x } else { scal }", F32, "scal", "`scale`"),
        ("xx + xx", F32, "xx", "did you mean `x`?"),
        ("let x = 1; x", F32, "", "input `x` is never used"),
        ("let t = x; 1", F32, "t", "`t` is never used"),
    ] {
        let mut found = Diagnostics::default();
        assert_eq!(check_into(text, &["x"], dtype, &mut found), None, "{text}");
        let [error] = found.iter().collect::<Vec<_>>()[..] else { panic!("{text}: {found:?}") };
        let span = error.span.unwrap();
        assert_eq!(&text[span.start..span.end], place, "{text}");
        assert!(format!("{}; {}", error.message, error.remedy).contains(words), "{error:?}");
    }

    let mut found = Diagnostics::default();
    for dtype in [I8, I16, I32] {
        check_into("exp(x)", &["x"], dtype, &mut found);
    }
    assert_eq!(found.iter().count(), 1);
}

#[test]
fn signed_formulas_share_only_when_the_sign_cannot_matter() {
    let twin = formula("let t = x * 255; if t == 3 { t << 1 } else { !t }", U8);
    assert_eq!(shared(&formula("let t = x * -1; if t == 3 { t << 1 } else { !t }", I8)), twin);
    assert_eq!(shared(&formula("x != -1", I64)), formula("x != !0", U64));
    for text in ["x >> 1", "x / 2", "x < 1", "let t = abs(x); t * t", "pow(x, x)", "div(x, x)"] {
        assert_eq!(shared(&formula(text, I8)), formula(text, I8), "{text}");
    }
    assert_eq!(shared(&formula("x & x", Bool)).dtype, Bool);
}

#[test]
fn the_longest_expression_checks_and_prints() {
    let formula = formula(&["x"; 512].join("+"), F32);
    assert!(matches!(formula.results[0], Term::Call(..)));
    assert!(functor(&formula, "F").lines().all(|line| line.len() <= 100));
}

#[test]
fn signatures_follow_the_order_and_names_of_functions() {
    for (index, row) in signature::SIGNATURES.iter().enumerate() {
        assert_eq!(row.function as usize, index);
        assert_eq!(row.name.replace('_', ""), format!("{:?}", row.function).to_lowercase());
    }
}
