//! Renders the Python functions of a kernel that takes plain buffers and scalars, as users'
//! templates do.

use kernsmith_plan::{Arg, ArgKind, Element, Entry, GivenExtent};
use kernsmith_spec::dtype::Dtype;

use super::arguments::{self, Argument};
use super::{Definition, Function, code, given, launching_body};

pub fn functions(entry: &Entry) -> Vec<Function> {
    let Entry { kernel, function, signature, .. } = entry;
    if signature.gives_address {
        let note =
            "Returns the address of the instance for the current device, and launches nothing.";
        let doc = [&entry.doc[..], &[String::new(), note.into()]].concat();
        let driver_doc =
            format!("The CUfunction of `{function}` on the current device, for cuLaunchKernel.");
        return vec![
            question(entry, function, "_FIND_ADDRESS", doc),
            question(entry, &format!("{kernel}_function"), "_FIND_FUNCTION", vec![driver_doc]),
        ];
    }
    let doc = format!("The bytes of workspace that `{function}` needs, on the current device.");
    let sizer = || question(entry, &format!("{kernel}_workspace"), "_SIZE_WORKSPACE", vec![doc]);
    [launcher(entry)].into_iter().chain(signature.has_workspace.then(sizer)).collect()
}

fn all_arguments(entry: &Entry, infers_dtypes: bool) -> Vec<Argument> {
    let args = &entry.signature.args;
    let is_inferred = |index: usize| {
        let shows = |arg: &Arg| matches!(&arg.kind, ArgKind::Buffer { element, .. } if *element == Element::Param(index));
        infers_dtypes && args.iter().any(shows)
    };
    let params = entry.params.iter().enumerate();
    let params = params.map(|(index, param)| arguments::param(entry, param, is_inferred(index)));
    params.chain(args.iter().map(|arg| arguments::argument(entry, arg, &arg.name))).collect()
}

/// Makes a function that gives a size or an address. It takes no buffers, so it infers nothing.
fn question(entry: &Entry, name: &str, action: &str, doc: Vec<String>) -> Function {
    let all = all_arguments(entry, false);
    let (positional, keywords) =
        arguments::parameters(all.iter().filter(|it| it.declared.is_none()));
    let body = format!("return _ENTRY_{name}.ask({action}, {})", given(&positional, &keywords));
    let definition = Definition::Generated { positional, keywords, returns: "_py.int", doc, body };
    Function { class: "_Entry", ..Function::new(entry, name, &all, definition) }
}

fn launcher(entry: &Entry) -> Function {
    let Entry { kernel, function, signature, params, .. } = entry;
    let mut all = all_arguments(entry, true);
    for &GivenExtent { integer, buffer, axis } in &signature.given_extents {
        let (name, dtype) = match integer.checked_sub(params.len()).map(|it| &signature.args[it]) {
            Some(Arg { name, kind: ArgKind::Value(dtype), .. }) => (name, *dtype),
            _ => (&params[integer].name, Dtype::I64),
        };
        let dtype = code(dtype);
        all[integer] =
            Argument::implied(format!("_Extent({name:?}, {dtype}, source={buffer}, axis={axis})"));
    }
    let (positional, mut keywords) = arguments::parameters(all.iter());

    let mut doc = [&entry.doc[..], &[String::new()]].concat();
    doc.extend(all.iter().filter_map(|it| it.declared.clone()));
    let has_length = |arg: &Arg| matches!(arg.kind, ArgKind::Buffer { shape: None, .. });
    let outputs = signature.args.iter().filter(|arg| arg.is_output()).count();
    let notes = [
        (all.iter().any(|it| it.declared.is_some()), ""),
        (
            signature.args.iter().any(has_length),
            "A buffer is a contiguous tensor of at least that length, or None if it is empty.",
        ),
        (
            signature.args.iter().any(|arg| arg.shape().is_some()),
            "A buffer with a shape is a contiguous tensor of just that shape.",
        ),
        (outputs > 0, "Returns what is marked `out`, which is allocated if omitted."),
    ];
    doc.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()));
    if signature.has_workspace {
        keywords.push("workspace: _Tensor | None = None".into());
        doc.push(format!(
            "`workspace` is allocated if omitted; `{kernel}_workspace` gives its size."
        ));
    }
    keywords.push("stream: _Stream | None = None".into());
    doc.push("The kernel is queued on `stream`, or on the framework's current stream.".into());

    // With JAX's arrays, even a function without outputs returns what it writes.
    let returns = if outputs == 1 { "_Tensor" } else { "_typing.Any" };
    let body = launching_body(function, &positional, &keywords);
    Function::new(
        entry,
        function,
        &all,
        Definition::Generated { positional, keywords, returns, doc, body },
    )
}
