//! What planning evaluates equals what the printed C++ computes, faults included.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Output};

use kernsmith_spec::diagnostic::Diagnostic;
use kernsmith_spec::expr::runtime::Want;
use kernsmith_spec::expr::{Value, eval};

use crate::random::{Generator, Type, with_cpp, without_cpp};
use crate::{ARGUMENTS, Call, parse, place, specialize};

const HEADER: &str = include_str!("../../templates/kernels/checked.h");
const FLAGS: [&str; 7] = [
    "-std=c++17",
    "-Wall",
    "-Wshadow",
    "-Werror",
    // A random expression may compare a value with itself.
    "-Wno-tautological-compare",
    "-fsanitize=undefined,float-divide-by-zero,float-cast-overflow",
    "-fsanitize-undefined-trap-on-error",
];

/// A program that reads a case's number and its arguments, and prints its value or its fault.
fn program(declarations: &str, cases: &[String]) -> String {
    let mut source = format!("#include <cstdio>\n#include \"checked.h\"\n{declarations}\n");
    let mut reads = String::new();
    for (name, dtype) in ARGUMENTS {
        let reader = if dtype.is_float() { "read<double>" } else { "read<std::uint64_t>" };
        source += &format!("{} {name};\n", dtype.cpp());
        reads += &format!("{name} = {reader}(); ");
    }
    let functions: String =
        cases.iter().map(|cpp| format!("[] {{ return widen({cpp}); }},\n")).collect();
    source
        + &format!(
            r#"ks::Math ks_math;
template <class T> T read() {{ T value{{}}; return std::fread(&value, 8, 1, stdin) ? value : T{{}}; }}
template <class T> long long widen(T value) {{
  static_assert(std::is_same_v<T, std::int64_t> || std::is_same_v<T, bool>);
  return value;
}}
long long run(std::size_t index);
int main() {{
  while (const std::size_t number = read<std::uint64_t>()) {{
    {reads}
    ks_math = {{}};
    const long long value = run(number - 1);
    ks_math.fault ? std::puts(ks_math.cause()) : std::printf("%lld\n", value);
  }}
}}
long long run(std::size_t index) {{
  static long long (*const table[])() = {{
{functions}  }};
  return table[index]();
}}
"#
        )
}

fn compile(folder: &tempfile::TempDir, source: &str) -> Output {
    fs::write(folder.path().join("checked.h"), HEADER).unwrap();
    fs::write(folder.path().join("main.cpp"), source).unwrap();
    // The C driver links neither libstdc++ nor libm.
    let mut gcc = Command::new("gcc");
    gcc.args(FLAGS).args(["-fno-exceptions", "main.cpp", "-o", "main"]);
    gcc.current_dir(folder).output().unwrap()
}

/// One line for each pair of a case's index and a call.
fn run(source: &str, calls: &[(usize, Call)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let compiled = compile(&folder, source);
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let mut input = Vec::new();
    for (index, call) in calls {
        input.extend((*index as u64 + 1).to_ne_bytes());
        for (name, _) in ARGUMENTS {
            input.extend(match kernsmith_spec::expr::Scope::get(call, name) {
                Some(Value::Int(value)) => value.to_ne_bytes(),
                Some(Value::Float(value)) => value.to_ne_bytes(),
                Some(Value::Bool(value)) => u64::from(value).to_ne_bytes(),
                _ => (1u64 << 63).to_ne_bytes(),
            });
        }
    }
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    let mut main = Command::new(folder.path().join("main"));
    let output = main.stdin(fs::File::open(path).unwrap()).output().unwrap();
    assert!(output.status.success(), "undefined behaviour: {}", output.status);
    let lines: Vec<String> =
        String::from_utf8_lossy(&output.stdout).lines().map(Into::into).collect();
    assert_eq!(lines.len(), calls.len());
    lines
}

/// What `ks::Math::cause` says of one of planning's errors.
fn cause(error: &Diagnostic) -> Option<&'static str> {
    let causes = [
        ("overflows", "overflows 64 bits"),
        ("`size` has no value", "overflows 64 bits"),
        ("divides by zero", "divides by zero"),
        ("cannot shift", "shifts by a count outside 0 to 63"),
        ("no arm", "has no arm for the value"),
        ("not a number", "is not a number"),
        ("NaN", "is not a number"),
    ];
    causes.into_iter().find(|(words, _)| error.message.contains(words)).map(|(_, cause)| cause)
}

#[test]
fn printed_code_computes_what_planning_evaluates() {
    let mut generator = Generator::new(3);
    let (mut texts, mut cases, mut calls, mut expected) = (vec![], vec![], vec![], vec![]);
    let mut refused = 0;
    while cases.len() < 3000 {
        (generator.marks, generator.noise) = (cases.len() % 4 == 0, 0.0);
        if cases.len() % 4 == 1 {
            generator.noise = 0.1;
        }
        let wanted = generator.any_type();
        let text = generator.expression(wanted, 1 + cases.len() % 5);
        let plain = without_cpp(&text);
        // A float shows in whether it equals the one that planning gave.
        let (whole, want) = match wanted {
            Type::Int => (text, Want::Int),
            Type::Bool => (text, Want::Bool),
            Type::Float => (format!("{text} == planned"), Want::Bool),
        };
        let source = with_cpp(&whole);
        match specialize(&source).and_then(|residual| residual.print(want)) {
            Ok(cpp) => cases.push(cpp),
            Err(error) => {
                place(&source, &error);
                assert!(generator.noise > 0.0 || cause(&error).is_some(), "{source}: {error:?}");
                refused += usize::from(generator.noise == 0.0);
                continue;
            }
        }
        let (inner, whole) = (parse(&plain).unwrap(), parse(&without_cpp(&whole)).unwrap());
        for _ in 0..24 {
            let mut call = generator.call();
            let planned = match (wanted == Type::Float).then(|| eval(&inner, &call)) {
                Some(Ok(Value::Float(value))) => value,
                _ => 0.0,
            };
            call.0.push(("planned", Some(Value::Float(planned))));
            expected.push(match eval(&whole, &call) {
                Ok(Value::Bool(truth)) => Ok(u8::from(truth).to_string()),
                Ok(value) => Ok(value.to_string()),
                Err(error) => Err(cause(&error).unwrap_or_else(|| panic!("{source}: {error:?}"))),
            });
            calls.push((texts.len(), call));
        }
        texts.push(source);
    }

    let lines = run(&program("", &cases), &calls);
    let mut outcomes: BTreeMap<&str, usize> = BTreeMap::new();
    for ((line, expected), (index, call)) in lines.iter().zip(&expected).zip(&calls) {
        let text = &texts[*index];
        // Of two faults, a NaN that comes from C++ need not be the first.
        let has_foreign_float = text.contains("\"eps\"") || text.contains("\"scale\"");
        let agrees = match expected {
            Ok(value) => line == value,
            Err(cause) => line == cause || has_foreign_float && line.parse::<i64>().is_err(),
        };
        assert!(agrees, "{text}\n{}\n{:?}\ngave {line}, not {expected:?}", cases[*index], call.0);
        *outcomes.entry(*expected.as_ref().err().unwrap_or(&"a value")).or_default() += 1;
    }
    println!("{outcomes:?}; {refused} refused");
    assert!(outcomes.len() == 6 && outcomes.values().all(|count| *count > 300), "{outcomes:?}");
    assert!(outcomes["a value"] > calls.len() / 2 && refused < cases.len() / 10);
}

const PARAMS: &str = "
enum class Mode : unsigned char { kFast = 7 };
enum Plain { kThree = 3 };
template <class T, int N> struct Smem { T values[N]; };
struct __half { short bits; };
int calls;
int next() { return ++calls; }
struct __attribute__((packed)) {
  char tag = 'a';
  unsigned bits : 3;
  std::uint64_t huge = ~0ull;
  std::uint32_t wide = ~0u;
  const void* none = nullptr;
  const char* name = \"a//b\";
  float half = 0.5f;
  bool yes = true;
  Mode mode = Mode::kFast;
} params;";

#[test]
fn cpp_of_any_type_becomes_what_its_place_wants() {
    let code =
        |value: &Value, _| Ok(if *value == Value::word("small") { "kThree" } else { "9" }.into());
    let table = [
        (
            r#"cpp("params.mode") + cpp("kThree") + cpp("params.yes") + cpp("params.bits")"#,
            Want::Int,
            "11",
        ),
        (r#"cpp("params.wide") + 1"#, Want::Int, "4294967296"),
        (r#"cpp("params.wide") > -1"#, Want::Bool, "1"),
        (r#"cpp("params.huge")"#, Want::Int, "overflows 64 bits"),
        (r#"cpp("params.huge") && cpp("params.name") && !cpp("params.none")"#, Want::Bool, "1"),
        (r#"let p = cpp("params.none"); if p { p } else { cpp("params.mode") }"#, Want::Bool, "1"),
        (r#"cpp("params.half") * 3 == 1.5 && cpp("7") / 2 == 3"#, Want::Bool, "1"),
        (r#"cpp("sizeof(Smem<{dtype}, {block * 2}>)")"#, Want::Int, "1024"),
        (r#"cpp("std::integral_constant<int, 5>{{}}")"#, Want::Int, "5"),
        (r#"cpp("params.name[1] == \"//)\"[0] ? 1'000\n : ')'") * 2"#, Want::Int, "2000"),
        (r#"let n = cpp("next()"); let m = n + n; m - n - n"#, Want::Int, "0"),
        (r#"let n = cpp("calls"); match cpp("next()") - n { 5 | 3 => 0, 1 => 7 }"#, Want::Int, "7"),
        (r#"let n = cpp("calls"); one_of(cpp("next()") - n, 5, 1..2)"#, Want::Bool, "1"),
        (r#"if cpp("params.yes") { small } else { large }"#, Want::Code(&code), "3"),
        (r#"match cpp("2") { 1 => small, 2 => large }"#, Want::Code(&code), "9"),
        (
            r#"match cpp("3") { 1 => small, 2 => tile }"#,
            Want::Code(&code),
            "has no arm for the value",
        ),
    ];
    let cases = table.map(|(text, want, _)| specialize(text).unwrap().print(want).unwrap());
    let calls: Vec<_> = (0..table.len()).map(|index| (index, Call::default())).collect();
    assert_eq!(run(&program(PARAMS, &cases), &calls), table.map(|(.., expected)| expected));
}

#[test]
fn cpp_of_the_wrong_type_does_not_compile() {
    let cases = [r#"cpp("params.half") * 2"#, r#"cpp("params.none")"#]
        .map(|text| specialize(text).unwrap().print(Want::Int).unwrap());
    let output = compile(&tempfile::tempdir().unwrap(), &program(PARAMS, &cases));
    let errors = String::from_utf8_lossy(&output.stderr);
    for words in ["a cpp(...) gives a float", "must give a number"] {
        assert!(!output.status.success() && errors.contains(words), "{errors}");
    }
}
