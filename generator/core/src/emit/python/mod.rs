//! Renders the Python module: the parts of the runtime that it needs, and then each kernel's
//! functions.

mod arguments;
mod buffer_calls;
mod build_note;
mod runtime;
mod tensor_calls;

use askama::Template;
use kernsmith_plan::{Entry, ParamKind, Plan};
use kernsmith_spec::dtype::Dtype;

pub(super) use self::build_note::stamp;
use self::runtime::Runtime;
use super::MARKER;

#[derive(Template)]
#[template(path = "python/module.py.j2", escape = "none")]
struct Module<'a> {
    marker: &'a str,
    build: &'a str,
    runtime: Runtime,
    plan: &'a Plan,
    has_dtype_params: bool,
    functions: Vec<Function>,
}

struct Function {
    /// This is `None` if the function shares the previous function's `Caller`.
    entry: Option<Caller>,
    definition: Definition,
}

/// Describes the object of the runtime through which a function calls the library.
struct Caller {
    name: String,
    class: &'static str,
    arguments: Vec<String>,
}

enum Definition {
    Generated {
        name: String,
        positional: Vec<String>,
        keywords: Vec<String>,
        returns: &'static str,
        doc: Vec<String>,
        body: String,
    },
    Handwritten(String),
}

/// `build` is the digest that `stamp` returned.
pub(super) fn render(plan: &Plan, build: &str) -> String {
    let mut params = plan.entries.iter().flat_map(|entry| &entry.params);
    let has_dtype_params = params.any(|param| matches!(param.kind, ParamKind::Dtype { .. }));
    let functions = |entry: &Entry| match entry.signature.takes_tensors() {
        true => tensor_calls::functions(entry),
        false => buffer_calls::functions(entry),
    };
    let (runtime, functions) =
        (Runtime::of(plan), plan.entries.iter().flat_map(functions).collect());
    Module { marker: MARKER, build, runtime, plan, has_dtype_params, functions }.to_string()
}

fn code(dtype: Dtype) -> String {
    format!("0x{:04X}", dtype.code())
}

fn tuple(items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>().as_slice() {
        [only] => format!("({only},)"),
        items => format!("({})", items.join(", ")),
    }
}

/// Formats a Python list with an item on each line, as an argument of a `Caller`.
fn list<'a>(items: impl Iterator<Item = &'a String>) -> String {
    format!("[{}\n    ]", items.map(|item| format!("\n        {item},")).collect::<String>())
}

/// Joins the lines of a docstring, and indents all but the first to a function's body.
fn indented(doc: &[String]) -> String {
    let line = |line: &String| if line.is_empty() { "\n".into() } else { format!("\n    {line}") };
    doc.iter().map(line).collect::<String>().trim_start().into()
}
