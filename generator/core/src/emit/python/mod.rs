//! Renders the Python module: the parts of the runtime that it needs, and then each kernel's
//! functions.

mod arguments;
mod buffer_calls;
mod build_note;
mod runtime;
mod tensor_calls;

use askama::Template;
use kernsmith_plan::{Entry, Plan};
use kernsmith_spec::dtype::Dtype;

use self::arguments::Argument;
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
    functions: Vec<Function>,
}

/// Describes a function, and the object of the runtime through which it calls the library.
struct Function {
    name: String,
    definition: Definition,
    class: &'static str,
    /// This is the symbol of the C function that takes a `ks::Packed`.
    packed: String,
    /// These expressions make the runtime's `_Parameter`s.
    params: Vec<String>,
    args: Vec<String>,
    has_workspace: bool,
}

impl Function {
    /// `all` has the entry's params, and then its args.
    fn new(entry: &Entry, name: &str, all: &[Argument], definition: Definition) -> Function {
        let mut params: Vec<String> = all.iter().map(|it| it.converter.clone()).collect();
        Function {
            name: name.into(),
            definition,
            class: "_Function",
            packed: entry.other_symbols.packed.clone(),
            args: params.split_off(entry.params.len().min(all.len())),
            params,
            has_workspace: entry.signature.has_workspace,
        }
    }
}

enum Definition {
    Generated {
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
    let functions = |entry: &Entry| match entry.signature.takes_tensors() {
        true => tensor_calls::functions(entry),
        false => buffer_calls::functions(entry),
    };
    let (runtime, functions) =
        (Runtime::of(plan), plan.entries.iter().flat_map(functions).collect());
    Module { marker: MARKER, build, runtime, plan, functions }.to_string()
}

fn code(dtype: Dtype) -> String {
    format!("0x{:04X}", dtype.code())
}

/// Prints the tuple of a function's arguments, given its parameters.
fn given(positional: &[String], keywords: &[String]) -> String {
    let parameters = positional.iter().chain(keywords);
    match Vec::from_iter(parameters.filter_map(|it| it.split(':').next()))[..] {
        [only] => format!("({only},)"),
        ref names if names.len() <= 6 => format!("({})", names.join(", ")),
        ref names => format!("(\n        {},\n    )", names.join(",\n        ")),
    }
}

/// Prints the body of a function that launches. torch.compile traces it, and so skips `direct`.
fn launching_body(name: &str, positional: &[String], keywords: &[String]) -> String {
    let given = given(positional, keywords);
    format!(
        "_given = {given}\n    \
         if _PYTORCH.is_compiling() or (_result := _ENTRY_{name}.direct(_given)) is _DECLINED:\n        \
         _result = _ENTRY_{name}.call(_given)\n    \
         return _result"
    )
}

/// Joins the lines of a docstring, and indents all but the first to a function's body.
fn indented(doc: &[String]) -> String {
    let line = |line: &String| if line.is_empty() { "\n".into() } else { format!("\n    {line}") };
    doc.iter().map(line).collect::<String>().trim_start().into()
}
