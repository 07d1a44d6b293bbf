//! Every function in the manual's table compiles, without a warning, for the dtypes it lists.

use std::fs;
use std::process::Command;

use kernsmith_families::common::formula::Formula;
use kernsmith_families::common::fused;
use kernsmith_spec::diagnostic::{Diagnostics, Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{self, Scope, Value};

struct NoAxes;

impl Scope for NoAxes {
    fn get(&self, _: &str) -> Option<Value> {
        None
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

fn formula(text: &str, dtype: Dtype) -> Option<Formula> {
    let expr = expr::parse(text, &|_| Span::default()).unwrap();
    let used = ["a", "b", "c"].into_iter().filter(|name| expr.mentions(name));
    let inputs: Vec<_> =
        used.map(|name| Spanned { value: name.to_owned(), span: Span::default() }).collect();
    fused::check(&expr, &inputs, dtype, &NoAxes, &mut Diagnostics::default())
}

/// Each expression of the table, with whether bools, integers, floats and complex numbers have it.
fn documented() -> Vec<(String, Vec<bool>)> {
    let manual = fs::read_to_string(test_support::root().join("docs/expressions.md")).unwrap();
    let rows = manual.lines().skip_while(|line| !line.starts_with("| Function | bool |")).skip(2);
    let mut calls = Vec::new();
    for row in rows.take_while(|line| line.starts_with('|')) {
        let row = row.replace("\\|", "¦");
        let cells: Vec<&str> = row.split('|').collect();
        let kinds: Vec<bool> = cells[2..6].iter().map(|cell| cell.trim() == "yes").collect();
        let texts = cells[1].split('`').skip(1).step_by(2);
        calls.extend(texts.map(|text| (text.replace('¦', "|"), kinds.clone())));
    }
    calls
}

#[test]
fn every_function_compiles_for_its_dtypes() {
    let calls = documented();
    assert!(calls.len() > 70, "the table has {} entries", calls.len());
    let mut formulas = Vec::new();
    for (dtype, column, constants) in [
        (Dtype::Bool, 0, "a & 1 | (a < false)"),
        (Dtype::I8, 1, "if a < 0 { a * -128 } else { a / 0 << 9 }"),
        (Dtype::U64, 1, "if a < 0 || 0 > a || a >= 1 { 18446744073709551615 } else { a % 0 }"),
        (Dtype::I64, 1, "a + -9223372036854775808"),
        (Dtype::F16, 2, "max(a, -INFINITY) * sqrt(2 / PI) + 1e-45 + a / 0"),
        (Dtype::F64, 2, "if a != a { 1e308 } else { 5e-324 }"),
        (Dtype::Cf32, 3, "if a == 0 { sqrt(-1) } else { pow(2, a) / PI }"),
    ] {
        for (text, kinds) in &calls {
            let formula = formula(text, dtype);
            assert_eq!(formula.is_some(), kinds[column], "{text} for {dtype}");
            formulas.extend(formula);
        }
        formulas.push(formula(constants, dtype).expect(constants));
    }

    let mut source = String::from(
        "#include \"common/elements/complex.cuh\"\n#include \"common/elements/functor.cuh\"\n\
         namespace ks::fused {\n",
    );
    let mut uses = String::new();
    for (index, formula) in formulas.iter().enumerate() {
        let name = format!("F{index}");
        source += &fused::functor(formula, &name);
        let input = |position| format!("static_cast<{name}::Value*>(in)[{position}]");
        let inputs = (0..formula.inputs.len()).map(input).collect::<Vec<_>>().join(", ");
        uses += &format!("  *static_cast<{name}::Output*>(out[{index}]) = {name}()({inputs});\n");
    }
    source += &format!("__global__ void use_all(void* in, void** out) {{\n{uses}}}\n}}\n");

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("all.cu"), source).unwrap();
    let mut nvcc = Command::new(test_support::toolchain().nvcc);
    nvcc.args(["-std=c++17", "-arch=sm_80", "-Werror=all-warnings", "-c", "all.cu", "-I"]);
    test_support::expect_exit(
        0,
        nvcc.arg(test_support::root().join("templates/kernels")).current_dir(&folder),
    );
}
