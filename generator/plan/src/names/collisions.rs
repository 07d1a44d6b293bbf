//! Refuses names that would collide.

use std::collections::HashMap;

use kernsmith_spec::Spec;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};

use super::*;
use crate::{Convention, Entry, Param, Signature};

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
    for Entry { kernel, function, symbol, signature, span, .. } in entries {
        let owner = format!("the kernel `{kernel}`");
        if function != kernel {
            claim(entry_symbol(library, function), owner.clone(), kernel, *span);
        }
        claim(symbol.clone(), owner, kernel, *span);
        let (second, owner) = match signature {
            Signature::Address { .. } => (function_symbol(library, kernel), "`CUfunction` getter"),
            _ => (workspace_symbol(library, kernel), "workspace function"),
        };
        claim(second, format!("the {owner} of `{kernel}`"), kernel, *span);
        let has =
            |convention| matches!(signature, Signature::Tensors(it) if it.convention == convention);
        for gradient in ["dgrad", "wgrad"].into_iter().filter(|_| has(Convention::Conv)) {
            let owner = format!("the `{gradient}` function of `{kernel}`");
            claim(entry_symbol(library, &format!("{kernel}_{gradient}")), owner, kernel, *span);
        }
        if has(Convention::Gemm) || has(Convention::Conv) {
            claim(
                pack_symbol(library, kernel),
                format!("the packing function of `{kernel}`"),
                kernel,
                *span,
            );
            if !std::mem::replace(&mut has_packed, true) {
                claim(
                    entry_symbol(library, "Packed"),
                    "the bindings' `Packed` type".into(),
                    "Packed",
                    *span,
                );
            }
        }
    }
}

/// A compiler, a linker and Python all search the user's folders before the system's.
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
    let Signature::Plain(plain) = &entry.signature else { return };
    let taken = entry.params.iter().filter_map(Param::enum_index);
    for Variant { name, c, .. } in taken.flat_map(|index| &enums[index].variants) {
        if plain.args.iter().any(|arg| arg.name == *c) {
            let message = format!("the argument `{c}` has the name of the constant for `{name}`");
            diagnostics.push(Diagnostic::error(entry.span, message, "rename the argument"));
        }
    }
}

pub fn check_unit(unit: &str, span: Span) -> Result<(), Diagnostic> {
    if has_reserved_prefix(unit) {
        let message = format!(
            "the unit `{unit}` would collide with Kernsmith's own `{RESERVED_PREFIX}` files"
        );
        return Err(Diagnostic::error(span, message, "start it with something else"));
    }
    Ok(())
}
