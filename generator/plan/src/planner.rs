//! Runs the passes of planning, in order.

use std::collections::BTreeSet;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Severity, suggest};
use kernsmith_spec::{Body, Export, Goal, Kernel, Spec, TemplateRuns};

use super::instances::{Instances, PendingInstance};
use super::lowering::{Lowered, LoweredRow, Lowering};
use super::modules::Wanted;
use super::rows::Rows;
use super::template::reference::{self, ReferenceKernel};
use super::{
    Code, Entry, KeyValue, Plan, Reference, entries, explain, exported, exports, listings, modules,
};
use crate::{Family, Outcome, Route, RowOutcome, names, narrow, rows, template, text, units};

/// A plan, with what its caller should also show or check.
#[derive(Debug)]
pub struct Planned {
    pub plan: Plan,
    pub warnings: String,
    /// These are the names that `--set` may give.
    pub lets: Vec<String>,
}

/// Holds what the kernels that were planned so far have added.
#[derive(Default)]
struct Gathered<'a> {
    instances: Instances<'a>,
    /// These instances were left out, but C++ may still refer to them.
    left_out: Instances<'a>,
    in_modules: Vec<Wanted<'a>>,
    helpers: BTreeSet<&'static str>,
    entries: Vec<Entry>,
    link_flags: Vec<String>,
    row_outcomes: Vec<RowOutcome>,
    known_requests: BTreeSet<String>,
}

/// Plans a spec. Returns `None` if `diagnostics` has any error, from here or from reading the spec.
pub fn plan(spec: &Spec, families: &[Family], diagnostics: &mut Diagnostics) -> Option<Plan> {
    let library = &spec.name.value;
    let rows = rows::expand(spec, diagnostics);
    let listings = listings::print(spec, &rows, diagnostics);

    let derive = |(kernel, rows)| reference::derive(kernel, rows, diagnostics);
    let references: Vec<_> = spec.kernels.iter().zip(&rows).map(derive).collect();

    let (mut lowering, mut gathered) = (Lowering::new(spec), Gathered::default());
    for ((kernel, rows), reference) in spec.kernels.iter().zip(&rows).zip(&references) {
        if let Some(lowered) = lower(&mut lowering, families, kernel, rows, diagnostics) {
            let own_keys = reference.as_ref().map(|it| it.own_keys(&lowered)).unwrap_or_default();
            gathered.add(&mut lowering, kernel, rows, lowered, diagnostics);
            if let Some(reference) = reference {
                gathered.add_reference(&mut lowering, reference, own_keys, diagnostics);
            }
        }
    }
    let Gathered { instances, entries, row_outcomes, .. } = gathered;
    let (left_out, pending) = (gathered.left_out.without(&instances), instances.pending);
    if !diagnostics.has_errors() {
        narrow::warn_of_unknown_names(spec, &entries, &gathered.known_requests, diagnostics);
    }
    names::check(spec, &lowering.enums, &entries, diagnostics);
    if spec.export == Export::C && !spec.goal.has_modules() {
        explain::warn_of_unreachable(&row_outcomes, pending.len(), diagnostics);
    }
    let extern_header =
        exports_cxx(spec).then(|| exports::preamble(library, &pending, diagnostics));
    if spec.export == Export::C {
        diagnostics.take(exports::check_relocatable(&pending));
    }
    let may_be_trimmed = exports_cxx(spec) && (spec.launches.is_some() || !left_out.is_empty());
    let all = pending.iter().chain(&left_out).filter(|_| may_be_trimmed);
    let exported = all.filter_map(exported::describe).collect();

    let mut modules = modules::group(&gathered.in_modules, &pending, diagnostics);
    let mut units = match spec.trial {
        Some(_) => units::one_per_instance(&pending),
        None if spec.goal == Goal::Modules => Vec::new(),
        None => units::group(&pending, diagnostics),
    };
    let every_unit = units.iter_mut().chain(modules.iter_mut().map(|module| &mut module.unit));
    units::declare_specialisations(&pending, &left_out, &mut Vec::from_iter(every_unit));
    if spec.goal == Goal::Modules {
        units.extend(modules.iter().map(|module| module.unit.clone()));
    }

    if !diagnostics.has_errors() {
        diagnostics.take(check_not_empty(spec, &pending, &left_out));
    }
    let archs: BTreeSet<_> = units.iter().flat_map(|unit| &unit.compilation.archs).collect();
    let archs = archs.into_iter().copied().collect();
    (!diagnostics.has_errors()).then(|| Plan {
        name: library.clone(),
        origin: text::comment_safe(&spec.origin),
        archs,
        cudart: spec.cudart,
        export: spec.export,
        goal: spec.goal,
        link_flags: gathered.link_flags,
        budget: spec.budget.clone(),
        search: spec.search.clone(),
        enums: lowering.enums,
        labels: lowering.labels,
        entries,
        is_for_tuning: spec.trial.is_some(),
        instances: units::placed(pending, &units),
        units,
        modules,
        listings,
        helpers: gathered.helpers.into_iter().chain([names::PYTHON_BINDING]).collect(),
        extern_header,
        exported,
        launches: spec.launches.clone(),
        stubs: Vec::new(),
        row_outcomes,
        sources: spec.sources.clone(),
    })
}

/// Returns whether a program links to the user's instantiations.
pub(super) fn exports_cxx(spec: &Spec) -> bool {
    spec.export == Export::Cxx && spec.goal != Goal::Modules
}

fn lower<'r>(
    lowering: &mut Lowering,
    families: &[Family],
    kernel: &Kernel,
    rows: &'r Rows<'r>,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let name = match &kernel.body {
        Body::Template(own) => return template::lower(own, lowering, kernel, rows, diagnostics),
        Body::Family(name) => name,
    };
    let has_library = lowering.spec.goal.has_library();
    let (message, remedy) = match families.iter().find(|it| it.name == name.value) {
        Some(family) if has_library => return (family.lower)(lowering, kernel, rows, diagnostics),
        Some(_) if rows.kept.iter().all(|row| row.trimmed.is_some()) => return None,
        Some(_) => (
            "a family runs only through its entry points, which this output does not have".into(),
            format!("build it as a library, and here use `--skip {}`", kernel.name.value),
        ),
        None if name.value.is_empty() && kernel.damaged => return None,
        None => (
            format!("there is no family `{}`", name.value),
            match families.iter().find(|it| it.known_as.contains(&&*name.value.to_lowercase())) {
                Some(meant) => format!("did you mean `{}`?", meant.name),
                None => suggest(&name.value, families.iter().map(|it| it.name)),
            },
        ),
    };
    diagnostics.push(Diagnostic::error(name.span, message, remedy));
    None
}

impl<'a> Gathered<'a> {
    fn add(
        &mut self,
        lowering: &mut Lowering<'a>,
        kernel: &'a Kernel,
        rows: &'a Rows<'a>,
        lowered: Lowered<'a>,
        diagnostics: &mut Diagnostics,
    ) {
        let spec = lowering.spec;
        diagnostics.take(entries::check_distinct(kernel, &lowered));
        let Lowered { mut interface, lowered_rows } = lowered;
        if spec.usage.is_some() {
            self.known_requests.extend(lowered_rows.iter().map(|lowered| match &interface {
                Some(interface) => interface.dispatch.names(&kernel.name.value, &lowered.keys).0,
                None => lowered.row.label.clone(),
            }));
        }
        let output_dtypes =
            interface.iter().flat_map(|it| entries::output_dtypes(it, &lowered_rows)).collect();
        let narrowed =
            narrow::narrow(lowering, kernel, interface.as_mut(), lowered_rows, diagnostics);
        let mut routes = Vec::new();
        for (lowered, cause) in narrowed.lowered_rows.into_iter().zip(narrowed.causes) {
            match cause {
                Some(cause) => self.leave_out(spec, kernel, lowered, cause),
                None => routes.push(self.build(spec, kernel, lowered)),
            }
        }
        let flags = &kernel.link_flags;
        if !routes.is_empty() && !self.link_flags.windows(flags.len().max(1)).any(|it| it == flags)
        {
            self.link_flags.extend_from_slice(flags);
        }
        let dropped = rows.dropped.iter().map(|row| RowOutcome::new(row, Outcome::Dropped, None));
        self.row_outcomes.extend(dropped);

        let Some(mut interface) = interface else { return };
        self.helpers.extend(&interface.helpers);
        let served = if narrowed.is_used { &rows.kept[..] } else { &[] };
        let add = |it| self.instances.add_companion(&spec.name.value, kernel, served, it);
        let companions = interface.companions.drain(..).map(add).collect();
        let entry =
            entries::entry(spec, kernel, interface, routes, companions, &narrowed.tuned_choices);
        self.entries.push(Entry { output_dtypes, ..entry });
    }

    /// Adds the reference of the kernel that was added last. Every plan lowers it, so that a mistake
    /// in it shows at once, but only a plan that checks results builds it.
    fn add_reference(
        &mut self,
        lowering: &mut Lowering<'a>,
        ReferenceKernel { kernel, rows, tolerance_factor, .. }: &'a ReferenceKernel<'a>,
        own_keys: BTreeSet<Vec<KeyValue>>,
        diagnostics: &mut Diagnostics,
    ) {
        // Its warnings would repeat those of the kernel, whose matrix it has.
        let (spec, mut found) = (lowering.spec, Diagnostics::default());
        let lowered = lower(lowering, &[], kernel, rows, &mut found);
        let errors = found.iter().filter(|it| it.severity == Severity::Error);
        errors.for_each(|error| diagnostics.push_once(error.clone()));
        let Some(Lowered { interface: Some(interface), lowered_rows }) = lowered else { return };

        let index = self.entries.len();
        let Some(checked) = self.entries.last_mut() else { return };
        let is_run = checked.other_symbols.trial.is_some() && !checked.problems.is_empty();
        if spec.template_runs != TemplateRuns::Checked || !is_run || checked.routes.is_empty() {
            return;
        }
        checked.reference =
            Some(Reference { entry: index, own_keys, tolerance_factor: *tolerance_factor });
        let decisive = checked.dispatch.decisive();
        let requests: BTreeSet<_> = checked.routes.iter().map(|it| &it.keys[..decisive]).collect();
        let wanted = lowered_rows.into_iter().filter(|it| requests.contains(&it.keys[..]));
        let routes = wanted.map(|lowered| self.instances.serve(spec, kernel, lowered).1).collect();
        let entry = entries::entry(spec, kernel, interface, routes, Vec::new(), &[]);
        self.entries.push(Entry { is_reference: true, ..entry });
    }

    fn build(&mut self, spec: &'a Spec, kernel: &'a Kernel, mut lowered: LoweredRow<'a>) -> Route {
        let (row, name) = (lowered.row, lowered.name_in_module.take());
        let is_in_module = spec.goal.has_modules() && lowered.instantiation.code != Code::Family;
        let (outcomes, route) = self.instances.serve(spec, kernel, lowered);
        self.row_outcomes.extend(outcomes);
        self.in_modules.extend(is_in_module.then_some(Wanted {
            kernel,
            row,
            instance: route.instance,
            name,
        }));
        route
    }

    fn leave_out(
        &mut self,
        spec: &'a Spec,
        kernel: &'a Kernel,
        lowered: LoweredRow<'a>,
        cause: &'static str,
    ) {
        self.row_outcomes.push(RowOutcome::new(lowered.row, Outcome::Trimmed(cause), None));
        if exports_cxx(spec) && spec.trial.is_none() && lowered.instantiation.code != Code::Family {
            let (_, route) = self.left_out.serve(spec, kernel, lowered);
            self.left_out.pending[route.instance].left_out_by = Some(cause);
        }
    }
}

fn check_not_empty(
    spec: &Spec,
    pending: &[PendingInstance],
    left_out: &[PendingInstance],
) -> Result<(), Diagnostic> {
    // A workload may need none of a project's instances, and the project then links only stubs.
    let has_stubs = spec.launches.is_some() && !left_out.is_empty();
    if !pending.is_empty() || spec.may_be_empty || has_stubs {
        return Ok(());
    }
    let message = format!("nothing is left to build in `{}`", spec.name.value);
    let remedy = "check `where` and `archs` against --arch, --set, --only, --skip and --usage";
    Err(Diagnostic::error(spec.name.span, message, remedy))
}
