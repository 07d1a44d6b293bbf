//! Plans the `extern template` header of `export: cxx`, and enforces C++'s one-definition rule.

use std::collections::HashMap;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};

use super::instances::PendingInstance;
use super::{Code, Preamble, includes};

pub(super) fn preamble(
    library: &str,
    pending: &[PendingInstance],
    diagnostics: &mut Diagnostics,
) -> Preamble {
    let exported: Vec<&PendingInstance> =
        pending.iter().filter(|each| each.instantiation.code != Code::Family).collect();
    diagnostics.take(check_one_definition(&exported));
    let beside = [format!("{library}.cuh"), format!("{library}.h")];
    diagnostics.take(includes::check_not_shadowed(exported.iter().copied(), &beside, "library"));
    let mut defines = exported.first().map_or(Vec::new(), |first| first.row.defines.clone());
    defines.retain(|define| exported.iter().all(|each| each.row.defines.contains(define)));
    let declarations = exported.iter().filter_map(|each| each.instantiation.declaration.as_deref());
    let contexts = exported.iter().map(|each| &*each.instantiation.context);
    Preamble { defines, includes: includes::gather(contexts, declarations).0 }
}

/// Exported instances share one namespace of symbols, whatever their flags.
fn check_one_definition(exported: &[&PendingInstance]) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for each in exported.iter().filter(|each| each.instantiation.declaration.is_some()) {
        let name = (&each.instantiation.context.namespace, &each.instantiation.declaration);
        if let Some(earlier) = seen.insert(name, each) {
            return Err(Diagnostic::error(
                each.span(),
                format!(
                    "{} and {} would export the same C++ symbol, built in different ways",
                    earlier.requests[0], each.requests[0]
                ),
                "give them the same `include`, `flags` and `defines`, or different namespaces",
            ));
        }
    }
    Ok(())
}

/// The device linker keeps one copy of each kernel, whatever flags its units had.
pub(super) fn check_relocatable(pending: &[PendingInstance]) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for each in pending.iter().filter(|each| each.kernel.is_relocatable()) {
        let name = (&each.instantiation.context.namespace, &each.instantiation.cpp);
        if let Some(earlier) =
            seen.insert(name, each).filter(|_| each.instantiation.address.is_some())
        {
            return Err(Diagnostic::error(
                each.span(),
                format!(
                    "{} and {} are one kernel to the device linker, but are built in different ways",
                    earlier.requests[0], each.requests[0]
                ),
                "make the difference a template argument, or remove `-rdc`",
            ));
        }
    }
    Ok(())
}
