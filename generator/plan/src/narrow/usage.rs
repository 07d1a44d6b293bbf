//! Decides which requests and choices `--usage` keeps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, nearest_name};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{Axis, Body, Kernel, Setting, Spec, Used, kernel_of, sorted_label};

use super::{Alternatives, Choices, Target};
use crate::lowering::{Interface, LoweredRow};
use crate::planner::exports_cxx;
use crate::{Code, Entry, Problem};

pub(super) fn used<'a>(spec: &'a Spec, request: &str) -> Option<&'a Used> {
    spec.usage.as_ref()?.get(&sorted_label(request))
}

/// Returns whether `kernsmith record` shows, or cannot rule out, that the row ran by a way other
/// than an entry point: through C++, or from a module.
pub(super) fn was_launched(spec: &Spec, lowered: &LoweredRow) -> bool {
    let Some(recorded) = spec.launches.as_ref() else { return false };
    let in_module =
        lowered.name_in_module.as_ref().map_or(!spec.goal.has_library(), |name| recorded.has(name));
    let through_cxx = exports_cxx(spec) && !spec.unused.rows.contains(&lowered.row.label);
    lowered.instantiation.code != Code::Family
        && (spec.goal.has_modules() && in_module || through_cxx)
}

/// Returns whether `--usage` leaves out a row that has no entry point.
pub(super) fn is_unused_by_others(spec: &Spec, lowered: &LoweredRow) -> bool {
    spec.launches.is_some()
        && !was_launched(spec, lowered)
        && used(spec, &lowered.row.label).is_none()
}

/// Makes the recorded problems name their requests as the kernel does.
pub(super) fn respell_requests<'a>(
    interface: &mut Interface,
    requests: impl Iterator<Item = &'a String>,
) {
    let spellings: BTreeMap<String, &String> = requests.map(|it| (sorted_label(it), it)).collect();
    let respell = |(label, count): (String, u64)| {
        (spellings.get(&label).map_or(label, |it| (*it).clone()), count)
    };
    for Problem { written, .. } in &mut interface.problems {
        written.calls = std::mem::take(&mut written.calls).into_iter().map(respell).collect();
    }
}

/// Returns the choices to build for each target, or `None` if the request was never recorded.
pub(super) fn kept(
    spec: &Spec,
    kernel: &Kernel,
    request: &str,
    alternatives: &Alternatives,
) -> Option<BTreeMap<Target, Choices>> {
    let mut kept = alternatives.usual.clone();
    if spec.usage.is_none() {
        return Some(kept);
    }
    let Used { choices: recorded, has_open_choice, has_tuned_choice, .. } = used(spec, request)?;
    // Any tile runs any call, but a template's rules need the instance that they name.
    if *has_open_choice || *has_tuned_choice && matches!(kernel.body, Body::Template(_)) {
        return Some(kept);
    }
    let build_for =
        |device: u16| alternatives.all.keys().map(|(sm, _)| *sm).filter(|sm| *sm <= device).max();
    for (target @ (sm, _), choices) in &mut kept {
        let here = recorded.keys().filter(|(_, device)| build_for(*device) == Some(*sm));
        let mut taken: Choices = here.map(|(choice, _)| alternatives.spelling(choice)).collect();
        // On a target with no recording, the same rules would have made the same choices.
        if taken.is_empty() && !choice_depends_on_arch(kernel) {
            taken = recorded.keys().map(|(choice, _)| alternatives.spelling(choice)).collect();
        }
        if !taken.is_empty() && taken.is_subset(&alternatives.all[target]) {
            *choices = taken;
        }
    }
    Some(kept)
}

/// Recorded choices that the spec lacks.
#[derive(Default)]
pub(super) struct MissingChoices(Vec<(Span, String)>);

impl MissingChoices {
    pub fn look_for(&mut self, spec: &Spec, request: &str, alternatives: &Alternatives) {
        let Some(used) = used(spec, request) else { return };
        for ((choice, device), span) in &used.choices {
            let choice = &alternatives.spelling(choice);
            // Another generation of GPUs is expected to have other tiles.
            let is_built_for = |(sm, _): &Target| *device == 0 || sm / 10 == device / 10;
            if alternatives.all.keys().any(is_built_for)
                && !alternatives.all.values().any(|choices| choices.contains(choice))
            {
                self.0.push((*span, format!("`{choice}` was recorded for `{request}`")));
            }
        }
    }

    pub fn warn(self, diagnostics: &mut Diagnostics) {
        let Some(((span, first), rest)) = self.0.split_first() else { return };
        let others = match rest.len() {
            0 => String::new(),
            count => format!(", nor {count} more of the choices"),
        };
        diagnostics.push(Diagnostic::warning(
            *span,
            format!("{first}, but this build of the spec does not have it{others}"),
            "record again; until then, the request keeps the choices that the spec gives it",
        ));
    }
}

fn choice_depends_on_arch(kernel: &Kernel) -> bool {
    let Body::Template(template) = &kernel.body else { return false };
    // A rule that fell through on the recorded GPU may have its instance on another, and a guarded
    // rule does not fall through for want of what `--usage` left out.
    let computed = kernel.axes().filter_map(Axis::expr);
    if template.is_guarded() && computed.chain(&kernel.conditions).any(|it| it.mentions("arch")) {
        return true;
    }
    template.prefer.iter().any(|rule| {
        let values = rule.settings.iter().filter_map(Setting::expr);
        rule.when.iter().chain(values).any(|expr| expr.mentions("arch"))
    })
}

/// Returns whether one of the kernel's other functions, such as `pack`, was recorded.
pub(super) fn has_other_calls(spec: &Spec, kernel: &Kernel, interface: &Interface) -> bool {
    let mut names =
        interface.signature.extras.iter().map(|it| format!("{}/{}", kernel.name.value, it.name));
    spec.trial.is_none()
        && names.any(|name| spec.usage.as_ref().is_some_and(|usage| usage.contains_key(&name)))
}

/// Finds the known request with the most values in common, among those of the nearest kernel name.
fn nearest<'k>(written: &str, known: &'k BTreeSet<String>) -> Option<&'k String> {
    let usual_spelling = |part: &str| match part.split_once('=') {
        Some((axis, value)) => {
            format!("{axis}={}", Dtype::parse(value).map_or(value, |it| it.name()))
        }
        None => part.to_owned(),
    };
    let parts: Vec<String> = written.split('/').map(usual_spelling).collect();
    let kernels: BTreeSet<&str> = known.iter().map(|request| kernel_of(request)).collect();
    let kernel = nearest_name(kernel_of(written), kernels)?;
    known.iter().filter(|it| kernel_of(it) == kernel).min_by_key(|other| {
        let shared = other.split('/').filter(|part| parts.iter().any(|own| own == part));
        (Reverse(shared.count()), strsim::osa_distance(written, other))
    })
}

pub(super) fn warn_of_unknown_names(
    spec: &Spec,
    entries: &[Entry],
    known: &BTreeSet<String>,
    diagnostics: &mut Diagnostics,
) {
    let Some(usage) = &spec.usage else { return };
    let extras = entries.iter().flat_map(|entry| {
        entry.signature.extras.iter().map(|extra| format!("{}/{}", entry.kernel, extra.name))
    });
    let sorted: BTreeSet<String> = known.iter().map(|it| sorted_label(it)).chain(extras).collect();
    let mut unknown = usage.iter().filter(|(name, _)| !sorted.contains(*name));
    if let Some((_, used @ Used { written: name, .. })) = unknown.next() {
        let others = match unknown.count() {
            0 => String::new(),
            count => format!(", nor {count} more of the requests"),
        };
        let nearest = nearest(name, known)
            .map(|it| format!("; the nearest that it has is `{it}`"))
            .unwrap_or_default();
        diagnostics.push(Diagnostic::warning(
            used.span,
            format!("`{name}` was recorded, but this build of the spec does not have it{others}"),
            format!("add it to the spec, or record again{nearest}"),
        ));
    }
    if exports_cxx(spec) && spec.launches.is_none() && !entries.is_empty() {
        diagnostics.push(Diagnostic::warning(
            spec.name.span,
            "only calls through the C functions are recorded, so `--usage` leaves out what C++ \
             launches itself",
            "run the program under `kernsmith record`, which sees those launches too",
        ));
    }
}
