//! Renders the Python functions of a kernel that takes tensors, as the families do.

use kernsmith_plan::{Arg, ArgKind, Entry, Extra, Output, Overload, PythonFunction, names};

use super::arguments::{self, Argument};
use super::{Definition, Function, indented, launching_body};

pub fn functions(entry: &Entry) -> Vec<Function> {
    let mut overloads = entry.signature.overloads.iter();
    let main = function(entry, entry.function.clone(), overloads.next());
    let others =
        overloads.map(|it| function(entry, format!("{}_{}", entry.kernel, it.word), Some(it)));
    let extras = entry.signature.extras.iter().map(|extra| extra_function(entry, extra));
    [main].into_iter().chain(others).chain(extras).collect()
}

/// Fills in the function's placeholders. The doc goes in last, since users' text may look like one.
fn handwritten(entry: &Entry, name: &str, all: &[Argument], written: PythonFunction) -> Function {
    let text = written.text.replace("$name", name).replace("$entry", &format!("_ENTRY_{name}"));
    let definition = Definition::Handwritten(text.replace("$doc", &indented(&entry.doc)));
    Function { class: written.class, ..Function::new(entry, name, all, definition) }
}

fn extra_function(entry: &Entry, extra: &Extra) -> Function {
    let name = format!("{}_{}", entry.kernel, extra.name);
    let args = extra.args.iter().map(|it| arguments::argument(entry, it, &it.name).converter);
    Function {
        packed: entry.packed_extra_symbol(extra),
        args: args.collect(),
        has_workspace: false,
        ..handwritten(entry, &name, &[], extra.python_function)
    }
}

fn function(entry: &Entry, name: String, overload: Option<&Overload>) -> Function {
    let mut all = Vec::new();
    for param in &entry.params {
        all.push(match overload.filter(|it| it.param == param.name) {
            Some(it) => {
                Argument::implied(format!("_Constant({:?}, {})", it.param, names::code(it.word)))
            }
            None => arguments::param(entry, param, false),
        });
    }
    for arg in &entry.signature.args {
        let renamed = overload.and_then(|it| it.renamed).filter(|(old, _)| *old == arg.name);
        all.push(arguments::argument(entry, arg, renamed.map_or(&arg.name, |(_, new)| new)));
    }
    match entry.signature.handwritten.python_function {
        Some(written) => handwritten(entry, &name, &all, written),
        None => Function::new(entry, &name, &all, generated(entry, &name, &all, overload)),
    }
}

fn generated(
    entry: &Entry,
    name: &str,
    all: &[Argument],
    overload: Option<&Overload>,
) -> Definition {
    let (mut positional, mut keywords) = arguments::parameters(all.iter());
    let outputs: Vec<&Arg> = entry.signature.args.iter().filter(|arg| arg.is_output()).collect();
    let main = &outputs[0].name;
    let mut doc = overload.and_then(|it| it.doc).map_or(entry.doc.clone(), |doc| vec![doc.into()]);

    let origin = if overload.is_some_and(|it| it.needs_output) {
        "must be given"
    } else {
        "is allocated if omitted"
    };
    doc.extend([String::new(), format!("Returns `{main}`, which {origin}.")]);
    if outputs[0].kind == ArgKind::Output(Output::ChosenDtype) {
        keywords.push("dtype: _py.object = None".into());
        doc.push("`dtype` picks among the outputs that were built.".into());
    }
    if overload.is_some_and(|it| it.takes_shape) {
        positional.push("shape: _typing.Sequence[_py.int]".into());
    }
    for Arg { name, kind, .. } in &outputs[1..] {
        doc.push(match kind {
            ArgKind::Output(Output::Optional | Output::Flag) => {
                format!("If `{name}` is a tensor or True, it follows in a tuple.")
            }
            _ => format!("`{name}` follows it in a tuple."),
        });
    }
    keywords.push("stream: _Stream | None = None".into());
    doc.push(
        "The kernel is queued on `stream`, or on the current stream of the tensors' framework."
            .into(),
    );
    let returns = if outputs.len() == 1 { "_Tensor" } else { "_typing.Any" };
    let body = launching_body(name, &positional, &keywords);
    Definition::Generated { positional, keywords, returns, doc, body }
}
