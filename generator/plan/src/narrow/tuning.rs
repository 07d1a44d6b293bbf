//! Applies a tuning file, and warns where the spec has changed since it was tuned.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span};
use kernsmith_spec::{Body, Kernel, Spec, Tuned, kernel_of, sorted_label};

use super::{Choices, Rivals, Target, usage};
use crate::Entry;
use crate::lowering::Interface;

/// The choice that the tuning file made for one problem.
pub(crate) struct Followed {
    pub request: String,
    pub choice: String,
    /// Devices with these compute capabilities run the architecture that the choice was tuned for.
    pub sms: Range<u16>,
    pub coordinates: Vec<i64>,
}

/// How a tuning is out of date, the gravest first. Each kind has its own warning, so that a mild
/// one hides no other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    Dropped,
    Untuned,
    Incomplete,
}

pub(super) struct Follower<'a> {
    spec: &'a Spec,
    kernel: &'a Kernel,
    interface: &'a Interface,
    /// This indexes the kernel's requests in the file by architecture and sorted label.
    by_sorted_label: BTreeMap<(u16, String), &'a Tuned>,
    followed: Vec<Followed>,
    /// This lists, by architecture and kind, each way in which the tuning is out of date.
    gaps: BTreeMap<(u16, Gap), Vec<(Span, String)>>,
    /// The file had some request of the kernel for each of these architectures.
    consulted: BTreeSet<u16>,
}

impl<'a> Follower<'a> {
    pub fn new(spec: &'a Spec, kernel: &'a Kernel, interface: &'a Interface) -> Self {
        let all = spec
            .tuning
            .0
            .iter()
            .flat_map(|(sm, requests)| requests.iter().map(move |it| (*sm, it)));
        let own = all.filter(|(_, (request, _))| kernel_of(request) == kernel.name.value);
        Follower {
            by_sorted_label: own
                .map(|(sm, (request, tuned))| ((sm, sorted_label(request)), tuned))
                .collect(),
            spec,
            kernel,
            interface,
            followed: Vec::new(),
            gaps: BTreeMap::new(),
            consulted: BTreeSet::new(),
        }
    }

    /// Returns the file's choices for a request, on each target that has all of them.
    pub fn follow(
        &mut self,
        request: &str,
        rivals: &Rivals,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Target, Choices> {
        let mut kept = BTreeMap::new();
        let sms: BTreeSet<u16> = rivals.all.keys().map(|(sm, _)| *sm).collect();
        for &sm in &sms {
            let Some(requests) = self.spec.tuning.0.get(&sm) else { continue };
            let targets = || rivals.all.iter().filter(|(target, _)| target.0 == sm);
            // A file may list a request's axes in two orders. The spec's own order was tuned last.
            let reordered = || self.by_sorted_label.get(&(sm, sorted_label(request))).copied();
            let Some(tuned) = requests.get(request).or_else(reordered) else {
                let has_problems = self.interface.problems.iter().any(|it| it.is_for(request));
                if has_problems && self.interface.tunable.is_ok() {
                    self.note(
                        sm,
                        Gap::Untuned,
                        self.kernel.name.span,
                        format!("`{request}` was not tuned"),
                    );
                }
                continue;
            };
            self.consulted.insert(sm);
            let chosen: Choices = tuned.chosen.keys().map(|it| rivals.spelling(it)).collect();
            let able: Vec<_> = targets().filter(|(_, all)| chosen.is_subset(all)).collect();
            let Some((_, candidates)) = able.first() else {
                let is_gone = |choice: &&String| targets().any(|(_, all)| !all.contains(*choice));
                let gone = chosen.iter().find(is_gone).map_or("", String::as_str);
                self.note(
                    sm,
                    Gap::Dropped,
                    tuned.span,
                    format!(
                        "this build of `{request}` lacks `{gone}`, so its tuning is not followed"
                    ),
                );
                continue;
            };
            let until = sms.range(sm + 1..).next().copied().unwrap_or(u16::MAX);
            if chosen.is_empty() || !self.take(request, rivals, tuned, sm..until, diagnostics) {
                continue;
            }
            let tried: Choices = tuned.tried.iter().map(|it| rivals.spelling(it)).collect();
            if let Some(new) = candidates.difference(&tried).next() {
                self.note(
                    sm,
                    Gap::Incomplete,
                    tuned.span,
                    format!("`{new}` was not tried for `{request}`"),
                );
            }
            kept.extend(able.iter().map(|(target, _)| (**target, chosen.clone())));
        }
        kept
    }

    /// Returns whether a usage file has calls of `request` with sizes that were not tuned for this
    /// architecture. `request` must be the one last passed to `follow`.
    pub fn misses_recorded_calls(&self, request: &str, sm: u16) -> bool {
        let Some(used) = usage::used(self.spec, request) else { return false };
        let own = self.followed.iter().rev().take_while(|it| it.request == request);
        let tuned: BTreeSet<&[i64]> =
            own.filter(|it| it.sms.start == sm).map(|it| &it.coordinates[..]).collect();
        let mut recorded = self.interface.problems.iter().filter(|it| it.is_for(request));
        used.has_other_sizes || recorded.any(|it| !tuned.contains(&it.coordinates[..]))
    }

    /// Records the choice for each tuned problem. Returns false if a problem no longer fits the
    /// kernel.
    fn take(
        &mut self,
        request: &str,
        rivals: &Rivals,
        tuned: &Tuned,
        sms: Range<u16>,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let read = match &self.interface.tunable {
            Ok(read) => read,
            Err(why) => {
                self.note(
                    sms.start,
                    Gap::Dropped,
                    tuned.span,
                    format!("the tuning of `{request}` is not followed, as {why}"),
                );
                return false;
            }
        };
        let mut followed = Vec::new();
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
                        let gap =
                            format!("{message}, so the tuning of `{request}` is not followed");
                        self.note(sms.start, Gap::Dropped, span.unwrap_or(tuned.span), gap);
                        return false;
                    }
                };
                followed.push(Followed {
                    request: request.into(),
                    choice: rivals.spelling(choice),
                    sms: sms.clone(),
                    coordinates,
                });
            }
        }
        self.followed.append(&mut followed);
        true
    }

    fn note(&mut self, sm: u16, kind: Gap, span: Span, gap: String) {
        self.gaps.entry((sm, kind)).or_default().push((span, gap));
    }

    pub fn finish(mut self, diagnostics: &mut Diagnostics) -> Vec<Followed> {
        // A trimmed build may lack the only request that `select` gives a problem to.
        let is_whole =
            self.spec.only.is_empty() && self.spec.skip.is_empty() && self.spec.usage.is_none();
        for sm in std::mem::take(&mut self.consulted) {
            let own = self.followed.iter().filter(|it| it.sms.start == sm);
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
                self.note(
                    sm,
                    Gap::Incomplete,
                    problem.written.span,
                    format!("{} was not timed", problem.written),
                );
            }
        }
        for ((sm, _), gaps) in &self.gaps {
            let ((span, first), kernel) = (&gaps[0], &self.kernel.name.value);
            let others = if gaps.len() > 1 {
                format!(" (and {} more)", gaps.len() - 1)
            } else {
                String::new()
            };
            diagnostics.push(Diagnostic::warning(
                *span,
                format!("`{kernel}` has outgrown its tuning for sm_{sm}: {first}{others}"),
                "run `kernsmith tune` again, with this build's flags",
            ));
        }
        self.followed
    }
}

/// Warns of tuned kernels that the spec lacks. A missing request may only be switched off, so it
/// gets no warning.
pub(super) fn warn_of_strangers(spec: &Spec, entries: &[Entry], diagnostics: &mut Diagnostics) {
    let mut seen: BTreeSet<&str> = entries.iter().map(|entry| entry.kernel.as_str()).collect();
    for (request, tuned) in spec.tuning.0.values().flatten() {
        let kernel = kernel_of(request);
        if seen.insert(kernel) {
            let message =
                format!("the spec has outgrown its tuning file: it has no kernel `{kernel}`");
            diagnostics.push(Diagnostic::warning(
                tuned.span,
                message,
                "run `kernsmith tune` again, with this build's flags",
            ));
        }
    }
}
