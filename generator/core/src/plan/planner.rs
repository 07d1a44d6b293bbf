//! The passes of planning, in order.

use std::collections::BTreeSet;

use super::instances::Instances;
use super::{Plan, entries, names, rows, units};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::family::Lowering;
use crate::spec::Spec;

/// Gives `None` if `diagnostics` has any error, from here or from reading the spec.
pub fn plan(spec: &Spec, diagnostics: &mut Diagnostics) -> Option<Plan> {
    let library = &spec.name.value;
    let rows = rows::expand(spec, diagnostics);

    let mut lowering = Lowering::new(spec);
    let mut instances = Instances::default();
    let mut helpers = BTreeSet::new();
    let mut entries = Vec::new();
    for (kernel, rows) in spec.kernels.iter().zip(&rows) {
        let Some(lowered) = lowering.lower(kernel, rows, diagnostics) else { continue };
        entries::check_distinct(&lowered, diagnostics);
        helpers.insert(lowered.helper);
        entries.push(entries::entry(library, kernel, lowered, &mut instances));
    }
    names::check(spec, &lowering.enums, diagnostics);
    let (instances, units) = units::group(instances.wanted, diagnostics);

    if instances.is_empty() && !diagnostics.has_errors() {
        diagnostics.push(Diagnostic::error(
            spec.name.span,
            format!("nothing is left to build in `{library}`"),
            "check `where` and `archs` against --arch, --set, --only and --skip",
        ));
    }
    (!diagnostics.has_errors()).then(|| Plan {
        name: library.clone(),
        origin: names::comment_safe(&spec.origin),
        archs: units
            .iter()
            .flat_map(|unit| &unit.compilation.archs)
            .copied()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        cudart: spec.cudart,
        export: spec.export,
        search: spec.search.clone(),
        sources: spec.sources.clone(),
        enums: lowering.enums,
        entries,
        instances,
        units,
        helpers,
    })
}
