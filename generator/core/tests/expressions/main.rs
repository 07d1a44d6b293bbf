//! Expressions over a kernel's arguments: the printed C++ against planning, and the solver
//! against brute force.

mod compiled;
mod random;
mod residuals;
mod solver;

use std::ops::Range;

use kernsmith_spec::diagnostic::{Diagnostic, Span};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::runtime::{self, Residual, Variable};
use kernsmith_spec::expr::{Expr, Scope, Value};

const ARGUMENTS: [(&str, Dtype); 10] = [
    ("rows", Dtype::I64),
    ("cols", Dtype::I32),
    ("tiny", Dtype::I8),
    ("byte", Dtype::U8),
    ("count", Dtype::U32),
    ("size", Dtype::U64),
    ("flag", Dtype::Bool),
    ("eps", Dtype::F32),
    ("scale", Dtype::F64),
    ("planned", Dtype::F64),
];

/// One row, and the arguments of one call. An argument without a value is a u64 that overflows.
#[derive(Clone, Default)]
struct Call(Vec<(&'static str, Option<Value>)>);

impl Scope for Call {
    fn get(&self, name: &str) -> Option<Value> {
        if let Some((_, value)) = self.0.iter().find(|(known, _)| *known == name) {
            return value.clone();
        }
        Some(match name {
            "block" => Value::Int(256),
            "splits" => Value::Int(0),
            "wide" => Value::Bool(true),
            "dtype" => Value::word("f16"),
            "small" | "large" => Value::word(name),
            "tile" => Value::Record([("m".to_owned(), Value::Int(3))].into()),
            "sizes" => Value::List([1, 7, 64].map(Value::Int).into()),
            "window" => Value::Range(-1..3),
            _ => return None,
        })
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| (*name).to_owned()).collect()
    }
}

fn variables() -> [Variable; 10] {
    ARGUMENTS.map(|(name, dtype)| Variable { name: name.into(), cpp: name.into(), dtype })
}

fn parse(text: &str) -> Result<Expr, Diagnostic> {
    kernsmith_spec::expr::parse(text, &|range: Range<usize>| Span {
        start: range.start,
        end: range.end,
    })
}

fn specialize(text: &str) -> Result<Residual, Diagnostic> {
    let (expr, row, variables) = (parse(text)?, Call::default(), variables());
    match runtime::check(&expr, &row, &variables).into_iter().next() {
        Some(error) => Err(error),
        None => runtime::specialize(&expr, &row, &variables),
    }
}

/// The text that an error points at.
fn place<'a>(text: &'a str, error: &Diagnostic) -> &'a str {
    let marked = error.span.and_then(|span| text.get(span.start..span.end));
    marked.unwrap_or_else(|| panic!("{text}: {error:?} has no place"))
}
