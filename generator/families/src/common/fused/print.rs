//! Prints a formula as a C++ functor.

use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::descend;

use super::constant::{has_fractions, is_double};
use super::signature;
use crate::common::formula::{Formula, Function, Term};

/// A longer expression is split by naming its operands.
const LONGEST_EXPRESSION: usize = 76;

/// Prints a struct for the namespace `ks::fused`. Its body depends on nothing but the formula.
pub fn functor(formula: &Formula, struct_name: &str) -> String {
    let mut printer = Printer { dtype: formula.input, locals: Vec::new(), statements: Vec::new() };
    for local in &formula.locals {
        let code = printer.code(local);
        let named = printer.name(code);
        printer.locals.push(named);
    }
    let result = printer.code(&formula.result);

    let Formula { input, output, inputs, .. } = formula;
    let (input, output) = (input.cpp(), output.cpp());
    let parameters: Vec<_> = (0..*inputs).map(|index| format!("Value {}", letter(index))).collect();
    format!(
        "struct {struct_name} : ew::Functor<{input}, {inputs}, {output}> {{\n  \
           KS_INLINE {} operator()({}) const {{\n\
             {}    return {};\n  \
           }}\n\
         }};\n",
        result.cpp_type,
        parameters.join(", "),
        printer.statements.concat(),
        result.text,
    )
}

fn letter(input: usize) -> char {
    char::from(b'a' + input as u8)
}

#[derive(Clone)]
struct Code {
    text: String,
    cpp_type: &'static str,
    needs_parentheses: bool,
}

impl Code {
    fn atom(text: String, cpp_type: &'static str) -> Code {
        Code { text, cpp_type, needs_parentheses: false }
    }

    fn infix(text: String, cpp_type: &'static str) -> Code {
        Code { text, cpp_type, needs_parentheses: true }
    }

    fn operand(&self) -> String {
        if self.needs_parentheses { format!("({})", self.text) } else { self.text.clone() }
    }
}

struct Printer {
    dtype: Dtype,
    locals: Vec<Code>,
    statements: Vec<String>,
}

impl Printer {
    fn name(&mut self, code: Code) -> Code {
        let name = format!("t{}", self.statements.len());
        self.statements.push(format!("    const {} {name} = {};\n", code.cpp_type, code.text));
        Code::atom(name, code.cpp_type)
    }

    fn code(&mut self, term: &Term) -> Code {
        match term {
            Term::Input(index) => {
                let cpp_type = if self.dtype == Dtype::Bool { "bool" } else { "Value" };
                Code::atom(letter(*index).into(), cpp_type)
            }
            Term::Local(index) => self.locals[*index].clone(),
            Term::Alpha => unreachable!("only built-in operations take alpha"),
            Term::Int(integer) => Code::atom(integer_literal(*integer), "Value"),
            Term::Float(float) => Code::atom(self.float_literal(*float), "Value"),
            Term::Bool(truth) => Code::atom(truth.to_string(), "bool"),
            Term::Call(function, arguments) => descend(|| self.call(*function, arguments)),
        }
    }

    /// Rust prints the fewest digits that read back as the same number.
    fn float_literal(&self, float: f64) -> String {
        if float.is_infinite() {
            return format!("Value({}INFINITY)", if float < 0.0 { "-" } else { "" });
        }
        let digits = if is_double(self.dtype) {
            format!("{float:?}")
        } else {
            format!("{:?}f", float as f32)
        };
        if self.dtype.is_complex() { format!("Value({digits})") } else { digits }
    }

    fn call(&mut self, function: Function, arguments: &[Term]) -> Code {
        let mut operands: Vec<Code> = arguments.iter().map(|term| self.code(term)).collect();
        let mut longest_first: Vec<usize> = (0..arguments.len()).collect();
        longest_first.retain(|&index| matches!(arguments[index], Term::Call(..)));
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
        let on_truths = operands[0].cpp_type == "bool";
        let part = |index: usize| operands[index].operand();
        let truth = |symbol| Code::infix(format!("{} {symbol} {}", part(0), part(1)), "bool");
        // C++ promotes narrow integers to int.
        let bits = |symbol| Code::atom(format!("Value({} {symbol} {})", part(0), part(1)), "Value");
        match function {
            And if on_truths => truth("&&"),
            Or if on_truths => truth("||"),
            Xor if on_truths => truth("!="),
            Not if on_truths => Code::infix(format!("!{}", part(0)), "bool"),
            And => bits("&"),
            Or => bits("|"),
            Xor => bits("^"),
            Not => Code::atom(format!("Value(~{})", part(0)), "Value"),
            Eq => truth("=="),
            Ne => truth("!="),
            Lt => truth("<"),
            Le => truth("<="),
            Gt => truth(">"),
            Ge => truth(">="),
            Select => {
                let text = format!("{} ? {} : {}", part(0), part(1), part(2));
                Code::infix(text, operands[1].cpp_type)
            }
            Div if !has_fractions(self.dtype) => {
                let text = format!("float({}) / float({})", operands[0].text, operands[1].text);
                Code::infix(text, "float")
            }
            _ => {
                let texts: Vec<&str> = operands.iter().map(|code| code.text.as_str()).collect();
                let name = signature::of(function).name;
                Code::atom(format!("math::{name}({})", texts.join(", ")), "Value")
            }
        }
    }
}

fn integer_literal(integer: i128) -> String {
    match i64::try_from(integer) {
        // C++ reads a negative literal as a negated positive one, which would not fit here.
        Ok(i64::MIN) => "Value(INT64_MIN)".to_owned(),
        Ok(_) => format!("Value({integer})"),
        Err(_) => format!("Value({integer}u)"),
    }
}
