//! Finds the headers that a piece of C++ needs.

use std::collections::{BTreeSet, HashSet};

use kernsmith_spec::Requirement;
use kernsmith_spec::diagnostic::Diagnostic;

use super::instances::PendingInstance;
use super::lowering::Context;

/// Each entry is how a dtype's C++ name starts, the header that defines it, and its library.
const TYPES: [(&str, &str, Option<Requirement>); 11] = [
    ("std::", "<cstdint>", None),
    ("__half", "<cuda_fp16.h>", None),
    ("__nv_bfloat16", "<cuda_bf16.h>", None),
    ("__nv_fp8_", "<cuda_fp8.h>", None),
    ("cuda::std::complex", "<cuda/std/complex>", None),
    ("cutlass::half_t", "<cutlass/half.h>", Some(Requirement::Cutlass)),
    ("cutlass::bfloat16_t", "<cutlass/bfloat16.h>", Some(Requirement::Cutlass)),
    ("cutlass::float_e", "<cutlass/float8.h>", Some(Requirement::Cutlass)),
    ("cutlass::int4b_t", "<cutlass/integer_subbyte.h>", Some(Requirement::Cutlass)),
    ("cutlass::uint4b_t", "<cutlass/integer_subbyte.h>", Some(Requirement::Cutlass)),
    ("cutlass::uint1b_t", "<cutlass/integer_subbyte.h>", Some(Requirement::Cutlass)),
];

/// Returns the headers of the dtypes that `texts` name, then the user's own in the order written.
pub(super) fn gather<'a, 't>(
    contexts: impl Iterator<Item = &'a Context>,
    texts: impl Iterator<Item = &'t str> + Clone,
) -> (Vec<String>, BTreeSet<Requirement>) {
    let mut includes: Vec<&str> = Vec::new();
    let mut requires = BTreeSet::new();
    for (spelling, header, requirement) in TYPES {
        if texts.clone().any(|text| text.contains(spelling)) {
            includes.push(header);
            requires.extend(requirement);
        }
    }
    for context in contexts {
        includes.extend(context.includes.iter().map(String::as_str));
        requires.extend(&context.requires);
    }
    let mut seen = HashSet::new();
    includes.retain(|header| seen.insert(*header));
    (includes.into_iter().map(str::to_owned).collect(), requires)
}

/// Refuses a header named like a `generated` file, which a quoted `#include` would find first.
pub(super) fn check_not_shadowed<'a>(
    mut instances: impl Iterator<Item = &'a PendingInstance<'a>>,
    generated: &[String],
    named_after: &str,
) -> Result<(), Diagnostic> {
    let quoted: Vec<String> = generated.iter().map(|file| format!("\"{file}\"")).collect();
    instances.try_for_each(|instance| {
        let includes = &instance.instantiation.context.includes;
        let Some(header) = includes.iter().find(|header| quoted.contains(header)) else {
            return Ok(());
        };
        Err(Diagnostic::error(
            instance.span(),
            format!("the generated file {header} would hide the header of that name"),
            format!(
                "rename the {named_after}, or include the header with its folder, as in `cuda/{}`",
                header.trim_matches('"')
            ),
        ))
    })
}
