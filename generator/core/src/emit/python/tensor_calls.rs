//! Renders the Python functions of a kernel that takes tensors, as the families do.

use kernsmith_plan::{Arg, ArgKind, Entry, Extra, Output, Overload};

use super::arguments::{self, Argument};
use super::{Caller, Definition, Function, code, indented, list};

pub fn functions(entry: &Entry) -> Vec<Function> {
    let mut overloads = entry.signature.overloads.iter();
    let main = function(entry, entry.function.clone(), overloads.next());
    let others =
        overloads.map(|it| function(entry, format!("{}_{}", entry.kernel, it.word), Some(it)));
    let extras = entry.signature.extras.iter().map(|extra| extra_function(entry, extra));
    [main].into_iter().chain(others).chain(extras).collect()
}

fn caller(
    name: &str,
    symbol: &str,
    arguments: &[Argument],
    ending: &str,
    defaults: &str,
) -> Caller {
    let converters = list(arguments.iter().map(|it| &it.converter));
    Caller {
        name: format!("_ENTRY_{name}"),
        class: "_TensorFunction",
        arguments: vec![
            format!("{symbol:?}"),
            converters,
            format!("ending={ending:?}"),
            format!("defaults={{{defaults}}}"),
        ],
    }
}

/// Fills in the placeholders of `Handwritten::python_function`. The doc goes in last, since users'
/// text may look like a placeholder.
fn handwritten(text: &str, name: &str, doc: &[String]) -> Definition {
    let text = text.replace("$name", name).replace("$entry", &format!("_ENTRY_{name}"));
    Definition::Handwritten(text.replace("$doc", &indented(doc)))
}

fn extra_function(entry: &Entry, extra: &Extra) -> Function {
    let name = format!("{}_{}", entry.kernel, extra.name);
    let args: Vec<_> =
        extra.args.iter().map(|it| arguments::argument(entry, it, &it.name)).collect();
    Function {
        entry: Some(caller(&name, &entry.extra_symbol(extra), &args, "stream", "")),
        definition: handwritten(extra.python_function, &name, &[]),
    }
}

fn function(entry: &Entry, name: String, overload: Option<&Overload>) -> Function {
    let signature = &entry.signature;
    let (mut all, mut defaults) = (Vec::new(), Vec::new());
    for (index, param) in entry.params.iter().enumerate() {
        let mut argument = arguments::param(param, false);
        if let Some(Overload { word, .. }) = overload.filter(|it| it.param == param.name) {
            (argument.parameters, argument.given) = (Vec::new(), format!("{word:?}"));
        } else if let Some(default) =
            signature.param_defaults.iter().find(|it| it.param == param.name)
        {
            let special = default
                .by_dtype
                .iter()
                .map(|(dtype, word)| format!(", {}: {word:?}", code(*dtype)));
            defaults.push(format!(
                "{index}: {{0: {:?}{}}}",
                default.word,
                special.collect::<String>()
            ));
            argument = argument.defaulting_to_none();
        }
        all.push(argument);
    }
    for arg in &signature.args {
        let renamed = overload.and_then(|it| it.renamed).filter(|(old, _)| *old == arg.name);
        all.push(arguments::argument(entry, arg, renamed.map_or(&arg.name, |(_, new)| new)));
    }
    let ending = if signature.has_workspace { "workspace" } else { "no_workspace" };
    Function {
        entry: Some(caller(&name, &entry.symbol, &all, ending, &defaults.join(", "))),
        definition: match signature.handwritten.python_function {
            Some(text) => handwritten(text, &name, &entry.doc),
            None => generated(entry, name, &all, overload),
        },
    }
}

fn generated(
    entry: &Entry,
    name: String,
    all: &[Argument],
    overload: Option<&Overload>,
) -> Definition {
    let (mut positional, mut keywords) = arguments::parameters(all.iter());
    let outputs: Vec<&Arg> = entry.signature.args.iter().filter(|arg| arg.is_output()).collect();
    let main = &outputs[0].name;
    let mut doc = overload.and_then(|it| it.doc).map_or(entry.doc.clone(), |doc| vec![doc.into()]);
    let values: String = all.iter().map(|it| format!("            {},\n", it.given)).collect();
    let mut given = vec![format!("(\n{values}        )"), "stream".into()];

    doc.extend([String::new(), format!("Returns `{main}`, which is allocated if omitted.")]);
    if outputs[0].kind == ArgKind::Output(Output::ChosenDtype) {
        keywords.push("dtype: _py.object = None".into());
        given.push("dtype".into());
        doc.push("`dtype` picks among the outputs that were built.".into());
    }
    if overload.is_some_and(|it| it.takes_shape) {
        positional.push("shape: _typing.Sequence[_py.int]".into());
        given.push("shape=shape".into());
    }
    for Arg { name, kind, .. } in &outputs[1..] {
        doc.push(match kind {
            ArgKind::Output(Output::Optional) => {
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
    let body = format!("return _ENTRY_{name}.call(\n        {},\n    )", given.join(",\n        "));
    Definition::Generated { name, positional, keywords, returns, doc, body }
}
