//! Runs the passes of planning, in order.

use std::collections::BTreeSet;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, suggest};
use kernsmith_spec::{Body, Export, Spec};

use super::instances::Instances;
use super::lowering::{Lowered, LoweredRow, Lowering};
use super::{Entry, Plan, entries, explain, exports, names, narrow, rows, template, text, units};
use crate::{Family, Outcome, RowOutcome};

/// A plan, with what its caller should also show or check.
#[derive(Debug)]
pub struct Planned {
    pub plan: Plan,
    pub warnings: String,
    /// These are the names that `--set` may give.
    pub lets: Vec<String>,
}

/// Plans a spec. Returns `None` if `diagnostics` has any error, from here or from reading the spec.
pub fn plan(spec: &Spec, families: &[Family], diagnostics: &mut Diagnostics) -> Option<Plan> {
    let library = &spec.name.value;
    let rows = rows::expand(spec, diagnostics);

    let mut lowering = Lowering::new(spec);
    let mut instances = Instances::default();
    let mut helpers = BTreeSet::new();
    let mut entries = Vec::new();
    let mut row_outcomes = Vec::new();
    let mut known_requests = BTreeSet::new();
    for (kernel, rows) in spec.kernels.iter().zip(&rows) {
        let lowered = match &kernel.body {
            Body::Family(name) => match families.iter().find(|it| it.name == name.value) {
                Some(family) => (family.lower)(&mut lowering, kernel, rows, diagnostics),
                None if name.value.is_empty() && kernel.damaged => None,
                None => {
                    let message = format!("there is no family `{}`", name.value);
                    let remedy = suggest(&name.value, families.iter().map(|it| it.name));
                    diagnostics.push(Diagnostic::error(name.span, message, remedy));
                    None
                }
            },
            Body::Template(own) => template::lower(own, &mut lowering, kernel, rows, diagnostics),
        };
        let Some(lowered) = lowered else { continue };
        diagnostics.take(entries::check_distinct(kernel, &lowered));
        let Lowered { mut interface, lowered_rows } = lowered;
        if let (Some(interface), Some(_)) = (&interface, &spec.usage) {
            let name = |it: &LoweredRow| interface.dispatch.names(&kernel.name.value, &it.keys).0;
            known_requests.extend(lowered_rows.iter().map(name));
        }
        let output_dtypes =
            interface.iter().flat_map(|it| entries::output_dtypes(it, &lowered_rows)).collect();
        let narrowed =
            narrow::narrow(&mut lowering, kernel, interface.as_mut(), lowered_rows, diagnostics);
        let mut routes = Vec::new();
        for (lowered, cause) in narrowed.lowered_rows.into_iter().zip(narrowed.causes) {
            let (row_outcome, route) = instances.serve(library, kernel, lowered, cause);
            row_outcomes.push(row_outcome);
            routes.extend(route);
        }
        row_outcomes
            .extend(rows.dropped.iter().map(|row| RowOutcome::new(row, Outcome::Dropped, None)));
        if let Some(mut interface) = interface {
            helpers.extend(&interface.helpers);
            let served = if narrowed.is_used { &rows.kept[..] } else { &[] };
            let companions = interface.companions.drain(..);
            let companions =
                companions.map(|it| instances.add_companion(library, kernel, served, it)).collect();
            let entry = entries::entry(
                spec,
                kernel,
                interface,
                routes,
                companions,
                &narrowed.tuned_choices,
            );
            entries.push(Entry { output_dtypes, ..entry });
        }
    }
    if !diagnostics.has_errors() {
        narrow::warn_of_unknown_names(spec, &entries, &known_requests, diagnostics);
    }
    names::check(spec, &lowering.enums, &entries, diagnostics);
    if spec.export == Export::C {
        explain::warn_of_unreachable(&row_outcomes, instances.pending.len(), diagnostics);
    }
    let extern_header = (spec.export == Export::Cxx)
        .then(|| exports::preamble(library, &instances.pending, diagnostics));
    let (instances, units) = match spec.trial {
        Some(_) => units::one_per_instance(instances.pending),
        None => units::group(instances.pending, diagnostics),
    };

    if instances.is_empty() && !spec.may_be_empty && !diagnostics.has_errors() {
        let message = format!("nothing is left to build in `{library}`");
        let remedy = "check `where` and `archs` against --arch, --set, --only, --skip and --usage";
        diagnostics.push(Diagnostic::error(spec.name.span, message, remedy));
    }
    let archs: BTreeSet<_> = units.iter().flat_map(|unit| &unit.compilation.archs).collect();
    let archs = archs.into_iter().copied().collect();
    (!diagnostics.has_errors()).then(|| Plan {
        name: library.clone(),
        origin: text::comment_safe(&spec.origin),
        archs,
        cudart: spec.cudart,
        export: spec.export,
        budget: spec.budget.clone(),
        search: spec.search.clone(),
        enums: lowering.enums,
        labels: lowering.labels,
        entries,
        instances,
        units,
        helpers,
        extern_header,
        row_outcomes,
        sources: spec.sources.clone(),
    })
}
