//! Which conditions some call can meet.

use kernsmith_spec::expr::runtime::Condition;
use kernsmith_spec::expr::{Value, eval};

use crate::random::{Generator, Type, with_cpp, without_cpp};
use crate::{Call, parse, specialize};

fn holds(text: &str) -> Condition {
    specialize(text).unwrap_or_else(|error| panic!("{text}: {error:?}")).holds()
}

#[test]
fn a_rule_behind_a_wider_one_is_unreachable() {
    for (earlier, later, is_reached) in [
        ("cols > 128", "cols > 2048", false),
        ("cols > 2048", "cols > 128", true),
        ("cols <= 128", "129 > cols", false),
        ("scale <= 128", "129 > scale", true),
        ("false", "byte > 255 || size < 0 || cols > 2147483647", false),
        ("false", "eps == 0.1", false),
        ("false", "scale == 0.1", true),
        (r#"cpp("p.window") != 0"#, r#"cpp("p.window") > 0"#, false),
        (r#"cpp("p.window")"#, r#"cpp(" p.window") > 0"#, false),
        (r#"cpp("p.window") != 0"#, r#"cpp("p.other") > 0"#, true),
        // It may be a float, unless a range makes it an integer.
        (r#"cpp("p.n") <= 1"#, r#"cpp("p.n") < 2"#, true),
        (r#"one_of(cpp("p.n"), 0..2)"#, r#"cpp("p.n") >= 0 && cpp("p.n") < 2"#, false),
        ("rows * cols > 10", "let n = rows * cols; n > 20", false),
        ("let n = rows * cols; n > 10", "let n = rows + cols; n > 20", true),
        ("rows < cols", "flag && rows < cols", false),
        ("rows == 9007199254740992", "rows == 9007199254740992.0", true),
    ] {
        let reached = Condition::all([holds(earlier).negated(), holds(later)]);
        assert_eq!(reached.is_possible(), is_reached, "{later} after {earlier}");
    }
}

#[test]
fn a_selection_gives_only_what_its_arms_leave() {
    let head =
        specialize(r#"match cpp("p.dim") { ..=64 => 64, ..=128 => 128, 100 => 96 }"#).unwrap();
    let gives = |value| head.gives(&Value::Int(value));
    assert_eq!(
        [64, 128, 96, 256].map(|value| gives(value).is_possible()),
        [true, true, false, false]
    );
    assert!(!Condition::all([gives(128), holds(r#"cpp("p.dim") < 65"#)]).is_possible());

    let name = specialize(r#"if flag { small } else { cpp("p.code") }"#).unwrap();
    let large = name.gives(&Value::word("large"));
    assert!(large.is_possible() && !Condition::all([large, holds("flag")]).is_possible());
    assert!(Condition::all([]).is_possible() && !Condition::any([]).is_possible());
}

#[test]
fn the_solver_gives_up_on_a_hard_question() {
    let doubled = "let t = t == t; ".repeat(100);
    assert!(holds(&format!("let t = cols > 0; {doubled} !t")).is_possible());
    let parity =
        (0..40).map(|bit| format!("cpp(\"b{bit}\") != 0")).collect::<Vec<_>>().join(") ^ (");
    let parity = holds(&format!("({parity})"));
    assert!(Condition::all([parity.clone(), parity.negated()]).is_possible());
}

/// Logic over arguments that are compared with constants.
fn comparisons(generator: &mut Generator, depth: usize) -> String {
    let forms = match depth {
        0 => "V O K, K O V, V O 1.5, flag, one_of(V,K,1..3), (if flag { V } else { K }) O K",
        _ => {
            "B && B, B || B, B && B, !B, B == B, B ^ B, B & B, if B { B } else { B }, \
              match V { 0 | 2 => B,1..=3 => B,_ => B }, { let t = B; t && (B || !t) }"
        }
    };
    let form = generator.pick(forms);
    let fill = |hole: char| match hole {
        'V' => generator.pick("tiny, byte").into(),
        'O' => generator.pick("<, <=, >, >=, ==, !=").into(),
        'K' => generator.pick("-1, 0, 1, 2, 3, 127, 255").into(),
        'B' => {
            let below = generator.rng.usize(..depth);
            comparisons(generator, below)
        }
        _ => hole.to_string(),
    };
    format!("({})", form.chars().map(fill).collect::<String>())
}

#[test]
fn the_solver_is_exact_for_comparisons_with_constants() {
    let mut calls = Vec::new();
    // Every constant, and a value in each gap between them.
    for tiny in [-128, -1, 0, 1, 2, 3, 50, 127] {
        for (byte, flag) in [0, 1, 2, 3, 50, 127, 200, 255]
            .into_iter()
            .flat_map(|byte| [(byte, false), (byte, true)])
        {
            let values = [Value::Int(tiny), Value::Int(byte), Value::Bool(flag)].map(Some);
            calls.push(Call(["tiny", "byte", "flag"].into_iter().zip(values).collect()));
        }
    }
    let mut generator = Generator::new(5);
    let mut impossible = 0;
    for round in 0..1000 {
        let [first, second, third] = [(); 3].map(|()| comparisons(&mut generator, round % 3));
        let whole = parse(&format!("!({first} || !{second}) && {third}")).unwrap();
        let is_met = calls.iter().any(|call| eval(&whole, call) == Ok(Value::Bool(true)));
        let either = Condition::any([holds(&first), holds(&second).negated()]);
        let condition = Condition::all([either.negated(), holds(&third)]);
        assert_eq!(condition.is_possible(), is_met, "{first}\n{second}\n{third}");
        impossible += usize::from(!is_met);
    }
    assert!((100..900).contains(&impossible), "{impossible}");
}

#[test]
fn what_a_call_meets_is_possible() {
    let mut generator = Generator::new(7);
    let mut checked = 0;
    for round in 0..1500 {
        generator.marks = round % 2 == 0;
        let texts = [Type::Bool, Type::Bool, Type::Bool, Type::Int]
            .map(|wanted| generator.expression(wanted, 1 + round % 3));
        let usable = texts.iter().filter_map(|text| {
            Some((specialize(&with_cpp(text)).ok()?, parse(&without_cpp(text)).unwrap()))
        });
        let usable: Vec<_> = usable.collect();
        for _ in 0..6 {
            let call = generator.call();
            let mut facts = Vec::new();
            for (residual, expr) in &usable {
                let Ok(value) = eval(expr, &call) else { continue };
                let other = match value {
                    Value::Int(integer) => Value::Int(integer ^ 1),
                    _ => Value::Bool(value == Value::Bool(false)),
                };
                facts.extend([residual.gives(&value), residual.gives(&other).negated()]);
                let listed = residual.results();
                assert!(
                    listed.is_none_or(|all| all.iter().any(|one| one.value == value)),
                    "{texts:?}"
                );
                checked += 1;
            }
            assert!(Condition::all(facts).is_possible(), "{texts:#?}\n{:?}", call.0);
        }
    }
    assert!(checked > 20_000, "{checked}");
}
