//! Renders the Python functions of a kernel that takes plain buffers and scalars, as users'
//! templates do.

use kernsmith_plan::{ArgKind, Element, Entry};

use super::arguments::{self, Argument};
use super::{Caller, Definition, Function, list, tuple};

pub fn functions(entry: &Entry) -> Vec<Function> {
    let Entry { kernel, function, symbol, signature, other_symbols, .. } = entry;
    let is_inferred = |index: usize| {
        let shows = |kind: &ArgKind| matches!(kind, ArgKind::Buffer { element, .. } if *element == Element::Param(index));
        signature.args.iter().any(|arg| shows(&arg.kind))
    };
    let params = || {
        let indexed = entry.params.iter().enumerate();
        indexed.map(|(index, it)| (arguments::param(it, is_inferred(index)), is_inferred(index)))
    };
    let required: Vec<Argument> = params().map(|(param, _)| param).collect();
    if let Some(driver_symbol) = &other_symbols.driver_function {
        let note =
            "Returns the address of the instance for the current device, and launches nothing.";
        let driver_doc =
            format!("The CUfunction of `{function}` on the current device, for cuLaunchKernel.");
        return vec![
            finder(
                function,
                symbol,
                &required,
                [&entry.doc[..], &[String::new(), note.into()]].concat(),
            ),
            finder(&format!("{kernel}_function"), driver_symbol, &required, vec![driver_doc]),
        ];
    }

    let optional =
        params().map(|(it, is_inferred)| if is_inferred { it.defaulting_to_none() } else { it });
    let params: Vec<Argument> = optional.collect();
    let args: Vec<_> =
        signature.args.iter().map(|it| arguments::argument(entry, it, &it.name)).collect();
    let caller = Caller {
        name: format!("_ENTRY_{function}"),
        class: "_Template",
        arguments: vec![
            format!("{symbol:?}"),
            format!("{:?}", other_symbols.checked.as_deref().unwrap_or_default()),
            format!("params={}", list(params.iter().map(|it| &it.converter))),
            format!("args={}", list(args.iter().map(|it| &it.converter))),
            format!("has_workspace={}", arguments::truth(signature.has_workspace)),
        ],
    };
    let mut functions =
        vec![Function { entry: Some(caller), definition: launcher(entry, &params, &args) }];
    if signature.has_workspace {
        functions.push(Function { entry: None, definition: sizer(entry, &required, &args) });
    }
    functions
}

fn finder(name: &str, symbol: &str, params: &[Argument], doc: Vec<String>) -> Function {
    let arguments = vec![format!("{symbol:?}"), list(params.iter().map(|it| &it.converter))];
    let (positional, keywords) = arguments::parameters(params.iter());
    let body =
        format!("return _ENTRY_{name}.call({})", tuple(params.iter().map(|it| it.given.clone())));
    Function {
        entry: Some(Caller { name: format!("_ENTRY_{name}"), class: "_Address", arguments }),
        definition: Definition::Generated {
            name: name.into(),
            positional,
            keywords,
            returns: "_py.int",
            doc,
            body,
        },
    }
}

fn launcher(entry: &Entry, params: &[Argument], args: &[Argument]) -> Definition {
    let Entry { kernel, function, signature, .. } = entry;
    let (positional, mut keywords) = arguments::parameters(params.iter().chain(args));
    let length = |it: &Argument| Some(format!("{}: {}", it.given, it.declared.as_ref()?));
    let lengths: Vec<String> = args.iter().filter_map(length).collect();
    let mut doc = [&entry.doc[..], &[String::new()], &lengths].concat();
    if !lengths.is_empty() {
        let note =
            "A buffer is a contiguous tensor of at least that length, or None if it is empty.";
        doc.extend([String::new(), note.into()]);
    }
    if signature.has_workspace {
        keywords.push("workspace: _Tensor | None = None".into());
        doc.push(format!(
            "`workspace` is allocated if omitted; `{kernel}_workspace` gives its size."
        ));
    }
    keywords.push("stream: _Stream | None = None".into());
    doc.push("The kernel is queued on `stream`, or on the framework's current stream.".into());
    let given = tuple(params.iter().chain(args).map(|it| it.given.clone()));
    let workspace = if signature.has_workspace { "workspace" } else { "None" };
    let body = format!("_ENTRY_{function}.call({given}, {workspace}, stream)");
    Definition::Generated {
        name: function.clone(),
        positional,
        keywords,
        returns: "None",
        doc,
        body,
    }
}

/// Makes the function that sizes the workspace. It takes no buffers, so it cannot infer a dtype.
fn sizer(
    Entry { kernel, function, .. }: &Entry,
    params: &[Argument],
    args: &[Argument],
) -> Definition {
    let all = || params.iter().chain(args);
    let (positional, keywords) = arguments::parameters(all().filter(|it| it.declared.is_none()));
    let given =
        tuple(all().map(|it| if it.declared.is_some() { "None".into() } else { it.given.clone() }));
    Definition::Generated {
        name: format!("{kernel}_workspace"),
        positional,
        keywords,
        returns: "_py.int",
        doc: vec![format!(
            "The bytes of workspace that `{function}` needs, on the current device."
        )],
        body: format!("return _ENTRY_{function}.workspace_bytes({given})"),
    }
}
