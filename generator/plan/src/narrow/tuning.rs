//! Applies a tuning file, and warns where the spec has changed since it was tuned.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span};
use kernsmith_spec::{Body, Kernel, Spec, Tuned, kernel_of, sorted_label};

use super::{Alternatives, Choices, Target, usage};
use crate::Entry;
use crate::lowering::Interface;

const RETUNE: &str = "run `kernsmith tune` again, with this build's flags";

/// The choice that the tuning file made for one problem.
pub(crate) struct TunedChoice {
    pub request: String,
    pub choice: String,
    /// Devices with these compute capabilities run the architecture that the choice was tuned for.
    pub sms: Range<u16>,
    pub coordinates: Vec<i64>,
}

/// How a tuning is out of date, the gravest first. Each kind has its own warning, so that a mild
/// one hides no other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Staleness {
    Dropped,
    Untuned,
    Incomplete,
}

pub(super) struct TuningLookup<'a> {
    spec: &'a Spec,
    kernel: &'a Kernel,
    interface: &'a Interface,
    /// This indexes the kernel's requests in the file by architecture and sorted label.
    by_sorted_label: BTreeMap<(u16, String), &'a Tuned>,
    tuned_choices: Vec<TunedChoice>,
    /// This lists, by architecture and kind, each way in which the tuning is out of date.
    stale: BTreeMap<(u16, Staleness), Vec<(Span, String)>>,
    /// The file had some request of the kernel for each of these architectures.
    consulted: BTreeSet<u16>,
}

impl<'a> TuningLookup<'a> {
    pub fn new(spec: &'a Spec, kernel: &'a Kernel, interface: &'a Interface) -> Self {
        let all = spec
            .tuning
            .0
            .iter()
            .flat_map(|(sm, requests)| requests.iter().map(move |it| (*sm, it)));
        let own = all.filter(|(_, (request, _))| kernel_of(request) == kernel.name.value);
        TuningLookup {
            by_sorted_label: own
                .map(|(sm, (request, tuned))| ((sm, sorted_label(request)), tuned))
                .collect(),
            spec,
            kernel,
            interface,
            tuned_choices: Vec::new(),
            stale: BTreeMap::new(),
            consulted: BTreeSet::new(),
        }
    }

    /// Returns the file's choices for a request, on each target that has all of them.
    pub fn follow(
        &mut self,
        request: &str,
        alternatives: &Alternatives,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Target, Choices> {
        let mut kept = BTreeMap::new();
        let sms: BTreeSet<u16> = alternatives.all.keys().map(|(sm, _)| *sm).collect();
        for &sm in &sms {
            let Some(requests) = self.spec.tuning.0.get(&sm) else { continue };
            let targets = || alternatives.all.iter().filter(|(target, _)| target.0 == sm);
            // A file may list a request's axes in two orders. The spec's own order was tuned last.
            let reordered = || self.by_sorted_label.get(&(sm, sorted_label(request))).copied();
            let Some(tuned) = requests.get(request).or_else(reordered) else {
                let has_problems = self.interface.problems.iter().any(|it| it.is_for(request));
                if has_problems && self.interface.tunable.is_ok() {
                    let reason = format!("`{request}` was not tuned");
                    self.note(sm, Staleness::Untuned, self.kernel.name.span, reason);
                }
                continue;
            };
            self.consulted.insert(sm);
            let chosen: Choices = tuned.chosen.keys().map(|it| alternatives.spelling(it)).collect();
            let able: Vec<_> = targets().filter(|(_, all)| chosen.is_subset(all)).collect();
            let Some((_, candidates)) = able.first() else {
                let is_gone = |choice: &&String| targets().any(|(_, all)| !all.contains(*choice));
                let gone = chosen.iter().find(is_gone).map_or("", String::as_str);
                let reason = format!(
                    "this build of `{request}` lacks `{gone}`, so its tuning is not followed"
                );
                self.note(sm, Staleness::Dropped, tuned.span, reason);
                continue;
            };
            let until = sms.range(sm + 1..).next().copied().unwrap_or(u16::MAX);
            if chosen.is_empty() || !self.take(request, alternatives, tuned, sm..until, diagnostics)
            {
                continue;
            }
            let tried: Choices = tuned.tried.iter().map(|it| alternatives.spelling(it)).collect();
            if let Some(new) = candidates.difference(&tried).next() {
                let reason = format!("`{new}` was not tried for `{request}`");
                self.note(sm, Staleness::Incomplete, tuned.span, reason);
            }
            kept.extend(able.iter().map(|(target, _)| (**target, chosen.clone())));
        }
        kept
    }

    /// Returns whether a usage file has calls of `request` with sizes that were not tuned for this
    /// architecture. `request` must be the one last passed to `follow`.
    pub fn misses_recorded_calls(&self, request: &str, sm: u16) -> bool {
        let Some(used) = usage::used(self.spec, request) else { return false };
        let own = self.tuned_choices.iter().rev().take_while(|it| it.request == request);
        let tuned: BTreeSet<&[i64]> =
            own.filter(|it| it.sms.start == sm).map(|it| &it.coordinates[..]).collect();
        let mut recorded = self.interface.problems.iter().filter(|it| it.is_for(request));
        used.has_other_sizes || recorded.any(|it| !tuned.contains(&it.coordinates[..]))
    }

    /// Records each tuned problem's choice. Returns false if one no longer fits the kernel.
    fn take(
        &mut self,
        request: &str,
        alternatives: &Alternatives,
        tuned: &Tuned,
        sms: Range<u16>,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let read = match &self.interface.tunable {
            Ok(read) => read,
            Err(why) => {
                let reason = format!("the tuning of `{request}` is not followed, as {why}");
                self.note(sms.start, Staleness::Dropped, tuned.span, reason);
                return false;
            }
        };
        let mut tuned_choices = Vec::new();
        for (choice, problems) in &tuned.chosen {
            for problem in problems.iter().map(read) {
                let coordinates = match problem {
                    Ok(problem) => problem.coordinates,
                    // A family's sizes never change, so the file is damaged.
                    Err(error) if matches!(self.kernel.body, Body::Family(_)) => {
                        diagnostics.push(error);
                        return false;
                    }
                    Err(Diagnostic { span, message, .. }) => {
                        let reason =
                            format!("{message}, so the tuning of `{request}` is not followed");
                        self.note(
                            sms.start,
                            Staleness::Dropped,
                            span.unwrap_or(tuned.span),
                            reason,
                        );
                        return false;
                    }
                };
                tuned_choices.push(TunedChoice {
                    request: request.into(),
                    choice: alternatives.spelling(choice),
                    sms: sms.clone(),
                    coordinates,
                });
            }
        }
        self.tuned_choices.append(&mut tuned_choices);
        true
    }

    fn note(&mut self, sm: u16, kind: Staleness, span: Span, reason: String) {
        self.stale.entry((sm, kind)).or_default().push((span, reason));
    }

    pub fn finish(mut self, diagnostics: &mut Diagnostics) -> Vec<TunedChoice> {
        // A trimmed build may lack the only request that `select` gives a problem to.
        let is_whole =
            self.spec.only.is_empty() && self.spec.skip.is_empty() && self.spec.usage.is_none();
        for sm in std::mem::take(&mut self.consulted) {
            let own = self.tuned_choices.iter().filter(|it| it.sms.start == sm);
            let timed: BTreeSet<&[i64]> = own.map(|it| &it.coordinates[..]).collect();
            let problems = self.interface.problems.iter();
            let expected = problems.filter(|it| is_whole || !it.written.calls.is_empty());
            let new: Vec<_> = expected
                .filter(|it| {
                    !timed.is_empty()
                        && !timed.contains(&it.coordinates[..])
                        && !it.shape.contains(&0)
                })
                .collect();
            for problem in new {
                let reason = format!("{} was not timed", problem.written);
                self.note(sm, Staleness::Incomplete, problem.written.span, reason);
            }
        }
        for ((sm, _), stale) in &self.stale {
            let ((span, first), kernel) = (&stale[0], &self.kernel.name.value);
            let others = if stale.len() > 1 {
                format!(" (and {} more)", stale.len() - 1)
            } else {
                String::new()
            };
            diagnostics.push(Diagnostic::warning(
                *span,
                format!("`{kernel}` has outgrown its tuning for sm_{sm}: {first}{others}"),
                RETUNE,
            ));
        }
        self.tuned_choices
    }
}

/// Warns of tuned kernels that the spec lacks. A missing request may just be switched off.
pub(super) fn warn_of_unknown_names(spec: &Spec, entries: &[Entry], diagnostics: &mut Diagnostics) {
    let mut seen: BTreeSet<&str> = entries.iter().map(|entry| entry.kernel.as_str()).collect();
    for (request, tuned) in spec.tuning.0.values().flatten() {
        let kernel = kernel_of(request);
        if seen.insert(kernel) {
            let message =
                format!("the spec has outgrown its tuning file: it has no kernel `{kernel}`");
            diagnostics.push(Diagnostic::warning(tuned.span, message, RETUNE));
        }
    }
}
