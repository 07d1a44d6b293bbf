//! Renders the Rust functions of a kernel that takes tensors, as the families do.

use kernsmith_plan::{Entry, Extra, Plan, RustOptions};

use super::RUNTIME;
use super::arguments::{self, Argument};
use super::bounds::Bound;
use super::function::{Function, Import, passed, signature};

const SAFETY: &str = "\
    // SAFETY: each tensor, and any workspace, lies within a buffer that stays acquired until this\n\
    // function returns. The library checks dtypes and shapes before it launches.";

/// `bounds` are the traits of the dtypes that the inputs may have.
pub fn functions(plan: &Plan, entry: &Entry, bounds: &[Bound]) -> Vec<Function> {
    let extras = entry.signature.extras.iter().map(|extra| extra_function(entry, extra));
    [main_function(plan, entry, bounds)].into_iter().chain(extras).collect()
}

fn main_function(plan: &Plan, entry: &Entry, bounds: &[Bound]) -> Function {
    let arguments = arguments::of(plan, entry, bounds);
    let (symbols, handwritten) = (&entry.other_symbols, &entry.signature.handwritten);
    let import = |name, symbol: &Option<String>, last| {
        Import::new(name, symbol.as_deref().unwrap_or_default(), &arguments, last)
    };
    let last = ["_workspace: VOID", "_workspace_bytes: usize", "stream: VOID"];
    let mut imports = vec![Import::new("_entry", &entry.symbol, &arguments, &last)];
    if entry.signature.has_workspace {
        imports.push(import("_size", &symbols.workspace, &["_workspace_bytes: &mut usize"]));
    }
    let passed = passed(&arguments);
    let (signature, body) = if let Some(own) = &handwritten.rust_function {
        let last =
            &["_wanted: i32", "_shapes: *mut _abi::Shape", "_text: *mut u8", "_bytes: usize"];
        imports.push(import("_outputs", &symbols.outputs, last));
        (own.signature.replace("$bound", &bounds[0].name), own.body.to_owned())
    } else if entry.signature.has_workspace {
        let call = format!(
            "_abi::with_workspace(stream, workspace, &|_step| unsafe {{\n    \
             let _status = match _step {{\n        \
             _abi::Step::Size(_bytes) => _size({passed}_bytes),\n        \
             _abi::Step::Launch(_data, _bytes, stream) => _entry({passed}_data, _bytes, stream),\n    \
             }};\n    _abi::check(_status, _last_error)\n}})"
        );
        let workspace = ("workspace", format!("workspace: impl {RUNTIME}::Workspace<S>"));
        generated(&arguments, Some(workspace), &handwritten.rust_options, &call)
    } else {
        let call = checked(&format!("{passed}::core::ptr::null_mut(), 0, "));
        generated(&arguments, None, &handwritten.rust_options, &call)
    };
    let (doc, name) = (entry.doc.clone(), entry.function.clone());
    Function { doc, is_unsafe: false, name, signature, imports, body }
}

fn extra_function(entry: &Entry, extra: &Extra) -> Function {
    let arguments = arguments::of_extra(entry, extra);
    let (signature, body) = generated(&arguments, None, &[], &checked(&passed(&arguments)));
    Function {
        doc: vec![extra.doc.into()],
        is_unsafe: false,
        name: format!("{}_{}", entry.kernel, extra.name),
        signature,
        imports: vec![Import::new(
            "_entry",
            &entry.extra_symbol(extra),
            &arguments,
            &["stream: VOID"],
        )],
        body,
    }
}

fn checked(passed: &str) -> String {
    format!("unsafe {{ _abi::check(_entry({passed}stream.handle()), _last_error) }}")
}

/// Gives the signature and the body of a function that acquires its tensors and ends with `call`.
fn generated(
    arguments: &[Argument],
    workspace: Option<(&str, String)>,
    options: &[RustOptions],
    call: &str,
) -> (String, String) {
    let own = arguments.iter().filter_map(|it| Some((&*it.name, it.parameter()?))).chain(workspace);
    let own = own.filter(|(name, _)| options.iter().all(|it| !it.replaces.contains(name)));
    let mut parameters = vec!["stream: &S".to_owned()];
    parameters.extend(own.map(|(_, parameter)| parameter));
    parameters.extend(options.iter().map(|it| format!("{}: {}", it.name, it.rust_type)));
    let mut generics = vec![format!("S: {RUNTIME}::Stream")];
    if arguments.iter().any(|it| it.rust_type.as_deref() == Some("O")) {
        generics.push(format!("O: {RUNTIME}::Output<S>"));
    }

    let unpack = |it: &RustOptions| match it.replaces {
        [only] => format!("let {only} = {};\n", it.unpack),
        several => format!("let ({}) = {};\n", several.join(", "), it.unpack),
    };
    let unpacked: String = options.iter().map(unpack).collect();
    let acquired: String = arguments.iter().map(Argument::acquisition).collect();
    let body = format!("{unpacked}stream.bind()?;\n{acquired}{SAFETY}\n{call}");
    (signature(&generics, &parameters, "()"), body)
}
