//! Refuses names that would collide.

use std::collections::HashMap;

use kernsmith_spec::Spec;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};

use super::*;
use crate::{Arg, Entry, Param};

/// Refuses names that would give two things one symbol, macro or function.
pub fn check(spec: &Spec, enums: &[Enum], entries: &[Entry], diagnostics: &mut Diagnostics) {
    let library = &spec.name.value;
    for Spanned { value, span } in
        spec.kernels.iter().map(|kernel| &kernel.name).chain([&spec.name])
    {
        if has_reserved_prefix(value) {
            let message =
                format!("`{value}` would collide with Kernsmith's own `{RESERVED_PREFIX}` names");
            diagnostics.push(Diagnostic::error(*span, message, "choose another name"));
        }
    }

    for Spanned { value: kernel, span } in spec.kernels.iter().map(|kernel| &kernel.name) {
        let symbol = entry_symbol(library, kernel);
        if is_reserved_in_c(&symbol) {
            let message = format!("C and C++ reserve the name `{symbol}`");
            diagnostics.push(Diagnostic::error(*span, message, format!("rename `{kernel}`")));
        }
    }
    if let Some(hidden) = hidden_by(library) {
        let message = format!("a library named `{library}` would hide {hidden}");
        let remedy = format!("if that matters, choose another name, such as `{library}_kernels`");
        diagnostics.push(Diagnostic::warning(spec.name.span, message, remedy));
    } else if RUST_AND_PYTHON_KEYWORDS.has(library) {
        let message = format!("`{library}` is a keyword");
        let remedy = "choose another name if you will import or include the bindings under it";
        diagnostics.push(Diagnostic::warning(spec.name.span, message, remedy));
    }

    entries.iter().for_each(|entry| check_arguments(entry, enums, diagnostics));

    let mut owners: HashMap<String, String> = HashMap::new();
    for function in ["prepare", "last_error"] {
        owners.insert(
            entry_symbol(library, function),
            format!("the library's `{function}` function"),
        );
    }
    owners.insert(entry_symbol(library, "Error"), "the bindings' `Error` type".into());
    let mut claim = |symbol: String, owner: String, name: &str, span: Span| {
        if let Some(earlier) = owners.insert(symbol, owner.clone()) {
            let message = format!("{owner} would have the same name as {earlier}");
            diagnostics.push_once(Diagnostic::error(span, message, format!("rename `{name}`")));
        }
    };
    for (index, Enum { name: axis, rust, variants }) in enums.iter().enumerate() {
        let takes_it =
            |entry: &&Entry| entry.params.iter().any(|param| param.enum_index() == Some(index));
        let span = entries.iter().find(takes_it).map_or(spec.name.span, |entry| entry.span);
        claim(
            entry_symbol(library, rust),
            format!("the type `{rust}` of the axis `{axis}`"),
            axis,
            span,
        );
        for Variant { name, c, rust: variant, .. } in variants {
            claim(c.clone(), format!("the constant `{c}` for `{name}`"), name, span);
            claim(
                format!("{rust}::{variant}"),
                format!("`{rust}::{variant}` for `{name}`"),
                name,
                span,
            );
        }
    }
    let mut has_packed = false;
    for entry @ Entry { kernel, function, symbol, signature, other_symbols, span, .. } in entries {
        let owner = format!("the kernel `{kernel}`");
        if function != kernel {
            claim(entry_symbol(library, function), owner.clone(), kernel, *span);
        }
        claim(symbol.clone(), owner, kernel, *span);
        let mut claim_function = |symbol: String, what: &str| {
            claim(symbol, format!("the {what} of `{kernel}`"), kernel, *span);
        };
        for (symbol, what) in [
            (&other_symbols.workspace, "workspace function"),
            (&other_symbols.outputs, "`outputs` function"),
            (&other_symbols.driver_function, "`CUfunction` getter"),
        ] {
            symbol.iter().for_each(|symbol| claim_function(symbol.clone(), what));
        }
        for word in signature.overloads.iter().skip(1).map(|overload| overload.word) {
            claim_function(format!("{symbol}_{word}"), &format!("`{word}` function"));
        }
        for extra in &signature.extras {
            let (name, symbol) = (extra.name, entry.extra_symbol(extra));
            claim_function(outputs_symbol(&symbol), &format!("`{name}_outputs` function"));
            claim_function(symbol, &format!("`{name}` function"));
        }
        if signature.args.iter().any(Arg::takes_packed) && !has_packed {
            has_packed = true;
            let owner = "the bindings' `Packed` type".into();
            claim(entry_symbol(library, "Packed"), owner, "Packed", *span);
        }
    }
}

/// Describes the system's file that a library of this name would hide. A compiler, a linker and
/// Python all search the user's folders first.
fn hidden_by(library: &str) -> Option<String> {
    [
        (&OTHER_HEADERS, format!("the compiler's header <{library}.h> from C and C++ callers")),
        (&SYSTEM_LIBRARIES, format!("the system's lib{library} from the linker")),
        (&PYTHON_MODULES, format!("the Python module `{library}`")),
    ]
    .into_iter()
    .find_map(|(names, hidden)| names.has(library).then_some(hidden))
}

/// An entry point undefines any macro that is named like an argument, but it needs its constants.
fn check_arguments(entry: &Entry, enums: &[Enum], diagnostics: &mut Diagnostics) {
    let taken = entry.params.iter().filter_map(Param::enum_index);
    for Variant { name, c, .. } in taken.flat_map(|index| &enums[index].variants) {
        if entry.signature.args.iter().any(|arg| arg.name == *c) {
            let message = format!("the argument `{c}` has the name of the constant for `{name}`");
            diagnostics.push(Diagnostic::error(entry.span, message, "rename the argument"));
        }
    }
}

pub fn check_unit(unit: &str, span: Span) -> Result<(), Diagnostic> {
    if has_reserved_prefix(unit) || unit == super::STUBS {
        let message = format!(
            "the unit `{unit}` would collide with Kernsmith's own `{RESERVED_PREFIX}` files"
        );
        return Err(Diagnostic::error(span, message, "start it with something else"));
    }
    Ok(())
}
