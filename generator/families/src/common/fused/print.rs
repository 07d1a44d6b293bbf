//! Prints a formula as a C++ functor.

use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::descend;

use super::constant::{has_fractions, is_double};
use super::signature;
use crate::common::formula::{Formula, Function, Term};
use crate::common::matrix::arithmetic_dtype;

/// A longer expression is split by naming its operands.
const LONGEST_EXPRESSION: usize = 76;

/// Prints a struct for the namespace `ks::fused`. Its body depends on nothing but the formula.
pub fn functor(formula: &Formula, struct_name: &str) -> String {
    let value = (!formula.is_mixed()).then(|| arithmetic_dtype(formula.dtype));
    let mut printer = Printer { formula, value, locals: Vec::new(), statements: Vec::new() };
    for local in &formula.locals {
        let code = printer.code(local);
        let named = printer.name(code);
        printer.locals.push(named);
    }
    let (base, head) = if value.is_some() { printer.uniform() } else { printer.mixed() };
    let body = printer.statements.concat();
    format!("struct {struct_name} : {base} {{\n  KS_INLINE {head} const {{\n{body}  }}\n}};\n")
}

fn letter(input: usize) -> char {
    char::from(b'a' + input as u8)
}

#[derive(Clone)]
struct Code {
    text: String,
    /// The code gives a value in this dtype's arithmetic, or a truth value for `Bool`.
    dtype: Dtype,
    needs_parentheses: bool,
}

impl Code {
    fn atom(text: String, dtype: Dtype) -> Code {
        Code { text, dtype: arithmetic_dtype(dtype), needs_parentheses: false }
    }

    fn infix(text: String, dtype: Dtype) -> Code {
        Code { text, dtype, needs_parentheses: true }
    }

    fn operand(&self) -> String {
        if self.needs_parentheses { format!("({})", self.text) } else { self.text.clone() }
    }
}

struct Printer<'a> {
    formula: &'a Formula,
    /// A functor that is not mixed calls this dtype `Value`.
    value: Option<Dtype>,
    locals: Vec<Code>,
    statements: Vec<String>,
}

impl Printer<'_> {
    /// Returns the one result, and gives the functor's base and the head of its call operator.
    fn uniform(&mut self) -> (String, String) {
        let Formula { dtype, inputs, outputs, results, .. } = self.formula;
        let result = self.code(&results[0]);
        self.statements.push(format!("    return {};\n", result.text));
        let parameters: Vec<_> =
            (0..inputs.len()).map(|index| format!("Value {}", letter(index))).collect();
        (
            format!("ew::Functor<{}, {}, {}>", dtype.cpp(), inputs.len(), outputs[0].cpp()),
            format!("{} operator()({})", self.cpp_type(result.dtype), parameters.join(", ")),
        )
    }

    /// Works like `uniform`, but assigns each result to a reference of its output's type.
    fn mixed(&mut self) -> (String, String) {
        let Formula { inputs, outputs, coordinates, results, .. } = self.formula;
        let input = |(at, dtype): (usize, &Dtype)| {
            format!("{} {}", arithmetic_dtype(*dtype).cpp(), letter(at))
        };
        let mut parameters: Vec<String> = inputs.iter().enumerate().map(input).collect();
        parameters.extend((0..coordinates.len()).map(|at| format!("std::int64_t i{at}")));
        for (at, (result, output)) in results.iter().zip(outputs).enumerate() {
            // A last cast to the output's dtype is the same conversion as the store's.
            let value = match result {
                Term::Cast(dtype, operand) if dtype == output => self.code(operand),
                _ => self.code(result),
            };
            self.statements.push(format!("    out{at} = {};\n", converted(&value, *output)));
            parameters.push(format!("{}& out{at}", output.cpp()));
        }
        let [inputs, outputs] = [inputs, outputs]
            .map(|dtypes| dtypes.iter().map(|it| it.cpp()).collect::<Vec<_>>().join(", "));
        let count = coordinates.len();
        (
            format!("ew::MixedFunctor<ew::Types<{inputs}>, ew::Types<{outputs}>, {count}>"),
            format!("void operator()({})", parameters.join(", ")),
        )
    }

    fn cpp_type(&self, dtype: Dtype) -> &'static str {
        if dtype != Dtype::Bool && self.value == Some(dtype) { "Value" } else { dtype.cpp() }
    }

    /// Wraps `text` in a C++ conversion to the arithmetic `dtype`.
    fn typed(&self, text: &str, dtype: Dtype) -> Code {
        Code::atom(format!("{}({text})", self.cpp_type(dtype)), dtype)
    }

    fn name(&mut self, code: Code) -> Code {
        let (name, cpp_type) = (format!("t{}", self.statements.len()), self.cpp_type(code.dtype));
        self.statements.push(format!("    const {cpp_type} {name} = {};\n", code.text));
        Code::atom(name, code.dtype)
    }

    fn code(&mut self, term: &Term) -> Code {
        match term {
            Term::Input(index) => Code::atom(letter(*index).into(), self.formula.inputs[*index]),
            Term::Local(index) => self.locals[*index].clone(),
            Term::Coordinate(index) => Code::atom(format!("i{index}"), Dtype::I64),
            Term::Alpha => unreachable!("only built-in operations take alpha"),
            Term::Int(integer, dtype) => self.typed(&integer_literal(*integer), *dtype),
            Term::Float(float, dtype) => self.float_literal(*float, *dtype),
            Term::Bool(truth) => Code::atom(truth.to_string(), Dtype::Bool),
            Term::Cast(dtype, operand) => {
                let text = converted(&descend(|| self.code(operand)), *dtype);
                let is_narrow = arithmetic_dtype(*dtype) != *dtype;
                if is_narrow { self.typed(&text, Dtype::F32) } else { Code::atom(text, *dtype) }
            }
            Term::Call(function, arguments) => descend(|| self.call(*function, arguments)),
        }
    }

    /// Rust prints the fewest digits that read back as the same number.
    fn float_literal(&self, float: f64, dtype: Dtype) -> Code {
        if float.is_infinite() {
            return self.typed(if float < 0.0 { "-INFINITY" } else { "INFINITY" }, dtype);
        }
        let digits =
            if is_double(dtype) { format!("{float:?}") } else { format!("{:?}f", float as f32) };
        if dtype.is_complex() { self.typed(&digits, dtype) } else { Code::atom(digits, dtype) }
    }

    fn call(&mut self, function: Function, arguments: &[Term]) -> Code {
        let mut operands: Vec<Code> = arguments.iter().map(|term| self.code(term)).collect();
        let mut longest_first: Vec<usize> = (0..arguments.len()).collect();
        longest_first.retain(|&index| matches!(arguments[index], Term::Call(..) | Term::Cast(..)));
        longest_first.sort_by_key(|&index| std::cmp::Reverse(operands[index].text.len()));
        for index in longest_first {
            if self.join(function, &operands).text.len() > LONGEST_EXPRESSION {
                operands[index] = self.name(operands[index].clone());
            }
        }
        self.join(function, &operands)
    }

    fn join(&self, function: Function, operands: &[Code]) -> Code {
        use Function::*;
        let dtype = operands[0].dtype;
        let on_truths = dtype == Dtype::Bool;
        let part = |index: usize| operands[index].operand();
        let truth = |symbol| Code::infix(format!("{} {symbol} {}", part(0), part(1)), Dtype::Bool);
        // C++ promotes narrow integers to int.
        let bits = |symbol| self.typed(&format!("{} {symbol} {}", part(0), part(1)), dtype);
        match function {
            And if on_truths => truth("&&"),
            Or if on_truths => truth("||"),
            Xor if on_truths => truth("!="),
            Not if on_truths => Code::infix(format!("!{}", part(0)), Dtype::Bool),
            And => bits("&"),
            Or => bits("|"),
            Xor => bits("^"),
            Not => self.typed(&format!("~{}", part(0)), dtype),
            Eq => truth("=="),
            Ne => truth("!="),
            Lt => truth("<"),
            Le => truth("<="),
            Gt => truth(">"),
            Ge => truth(">="),
            Select => {
                let text = format!("{} ? {} : {}", part(0), part(1), part(2));
                Code::infix(text, operands[1].dtype)
            }
            Div if !has_fractions(dtype) => {
                let text = format!("float({}) / float({})", operands[0].text, operands[1].text);
                Code::infix(text, Dtype::F32)
            }
            _ => {
                let texts: Vec<&str> = operands.iter().map(|code| code.text.as_str()).collect();
                let name = signature::of(function).name;
                Code::atom(format!("math::{name}({})", texts.join(", ")), dtype)
            }
        }
    }
}

fn converted(value: &Code, dtype: Dtype) -> String {
    format!("ew::convert<{}>({})", dtype.cpp(), value.text)
}

fn integer_literal(integer: i128) -> String {
    match i64::try_from(integer) {
        // C++ reads a negative literal as a negated positive one, which would not fit here.
        Ok(i64::MIN) => "INT64_MIN".to_owned(),
        Ok(_) => integer.to_string(),
        Err(_) => format!("{integer}u"),
    }
}
