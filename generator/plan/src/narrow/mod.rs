//! Decides which requests and choices are built, given a usage file, a tuning file or `tune`.

mod tuning;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::{Kernel, Spec, Trial, sorted_label};

pub(super) use self::tuning::TunedChoice;
use super::lowering::{Interface, LoweredRow, Lowering};
use super::{Entry, LeftOut, Steps};

const BY_USAGE: &str = "--usage";
const BY_TUNE: &str = "tune";
const BY_TUNING: &str = "the tuning file";

/// An architecture without its suffix, which a family may add: its number, and whether it is PTX.
type Target = (u16, bool);
type Choices = BTreeSet<String>;

/// The routes that answer one request, and differ only in speed.
#[derive(Default)]
struct Alternatives {
    /// Each pair is a route's index among the kernel's lowered rows, and its choice.
    members: Vec<(usize, String)>,
    all: BTreeMap<Target, Choices>,
    /// These choices are built when nothing is tuned.
    usual: BTreeMap<Target, Choices>,
    /// This maps each choice's label with sorted axes to its label in the spec's order.
    spellings: BTreeMap<String, String>,
}

impl Alternatives {
    /// Returns a file's choice with its axes in the spec's order, if the spec has that choice.
    fn spelling(&self, choice: &str) -> String {
        self.spellings.get(&sorted_label(choice)).map_or(choice, String::as_str).to_owned()
    }
}

/// Which choices of one request are built.
struct Verdict {
    kept: BTreeMap<Target, Choices>,
    /// This flag or file leaves the other choices out.
    cause: &'static str,
    /// Timings choose among what is kept, so a choice that no rule names is still reachable.
    is_measured: bool,
}

pub(super) struct Narrowed<'a> {
    pub lowered_rows: Vec<LoweredRow<'a>>,
    /// Each lowered row has the flag or file that leaves it out, if any does.
    pub causes: Vec<Option<&'static str>>,
    pub tuned_choices: Vec<TunedChoice>,
    /// This is false if the build needs no route and no other function of the kernel.
    pub is_used: bool,
}

fn target(arch: &Arch) -> Target {
    (arch.sm, arch.ptx)
}

pub(super) fn narrow<'a>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    interface: Option<&mut Interface>,
    mut lowered_rows: Vec<LoweredRow<'a>>,
    diagnostics: &mut Diagnostics,
) -> Narrowed<'a> {
    let spec = lowering.spec;
    let Some(interface) = interface.filter(|_| spec.wants_tuning_candidates()) else {
        let cause = |lowered: &LoweredRow| match spec.trial {
            Some(_) => Some(BY_TUNE),
            None => usage::is_unused_by_others(spec, lowered).then_some(BY_USAGE),
        };
        let causes = lowered_rows.iter().map(|it| it.row.trimmed.or_else(|| cause(it))).collect();
        return Narrowed { lowered_rows, causes, tuned_choices: Vec::new(), is_used: true };
    };

    let mut causes: Vec<_> = lowered_rows.iter().map(|lowered| lowered.row.trimmed).collect();

    let by_request = alternatives(kernel, interface, &lowered_rows);
    usage::respell_requests(interface, by_request.keys());
    let is_guarded = interface.dispatch.is_guarded();
    let mut left_out = Vec::new();
    let mut lookup = tuning::TuningLookup::new(spec, kernel, interface);
    let mut missing = usage::MissingChoices::default();
    let (mut is_used, mut needs_rules) = (usage::has_other_calls(spec, kernel, interface), false);
    for (name, alternatives) in &by_request {
        let verdict = match (&spec.trial, usage::kept(spec, kernel, name, alternatives)) {
            (_, None) => Verdict { kept: BTreeMap::new(), cause: BY_USAGE, is_measured: false },
            (Some(trial), _) => candidates(trial, interface, name, alternatives),
            (None, Some(mut kept)) => {
                let tuned = lookup.follow(name, alternatives, diagnostics);
                if tuned.len() < kept.len() {
                    needs_rules = true;
                    missing.look_for(spec, name, alternatives);
                }
                let is_measured = !tuned.is_empty();
                for (target, choices) in tuned {
                    let kept = kept.entry(target).or_default();
                    let members = alternatives.members.iter();
                    let general = members.filter(|(index, choice)| {
                        !lowered_rows[*index].stages.is_empty() && kept.contains(choice)
                    });
                    let general: Vec<&String> = general.map(|(_, choice)| choice).collect();
                    // Guarded rules decide at other sizes, and every recorded call must still run.
                    if !(is_guarded && lookup.misses_recorded_calls(name, target.0)) {
                        kept.clear();
                    }
                    kept.extend(choices);
                    kept.extend(general.iter().map(|it| (*it).clone()));
                }
                Verdict { kept, cause: if is_measured { BY_TUNING } else { BY_USAGE }, is_measured }
            }
        };
        for (index, choice) in &alternatives.members {
            let lowered = &mut lowered_rows[*index];
            if spec.trial.is_none() && usage::was_launched(spec, lowered) {
                is_used = true;
                continue;
            }
            let mut archs = lowered.archs.clone();
            causes[*index] = verdict.apply(choice, lowered);
            is_used |= causes[*index].is_none();
            archs.retain(|arch| causes[*index].is_some() || !lowered.archs.contains(arch));
            // A request that keeps no choice has no other instance for a call to fall through to.
            if is_guarded && !archs.is_empty() && !verdict.kept.is_empty() {
                left_out.push((lowered.keys.clone(), archs));
            }
        }
    }
    missing.warn(diagnostics);
    let tuned_choices = lookup.finish(diagnostics);
    if let Steps::Scripted { preference: Some(preference), .. } = &mut interface.dispatch.steps {
        if !tuned_choices.is_empty() && !needs_rules && !is_guarded {
            preference.rules.clear();
        }
        left_out.sort();
        preference.left_out = LeftOut { routes: left_out, remedy: remedy(spec, &tuned_choices) };
    }

    // A row that keeps one of its tiles is not reported as left out.
    let kept = lowered_rows.iter().zip(&causes).filter(|(_, cause)| cause.is_none());
    let kept: BTreeSet<&str> = kept.map(|(lowered, _)| lowered.row.label.as_str()).collect();
    let is_reported = |(lowered, cause): &(LoweredRow, Option<_>)| {
        cause.is_none() || !lowered.is_only_for_tuning && !kept.contains(&*lowered.row.label)
    };
    let (lowered_rows, causes): (Vec<_>, Vec<_>) =
        lowered_rows.into_iter().zip(causes).filter(is_reported).unzip();
    for tile in
        lowered_rows.iter().filter(|it| it.is_only_for_tuning).filter_map(|it| it.keys.last())
    {
        diagnostics.take(lowering.label(&tile.name, kernel.name.span));
    }
    Narrowed { lowered_rows, causes, tuned_choices, is_used }
}

/// Tells the caller how to get a left-out instance that a guarded `prefer` rule names.
fn remedy(spec: &Spec, tuned_choices: &[TunedChoice]) -> &'static str {
    match (&spec.trial, &spec.usage, tuned_choices) {
        (Some(_), ..) => "it is not among the candidates that compile for this GPU",
        (_, Some(_), []) => super::entries::USAGE_REMEDY,
        (_, Some(_), _) => {
            "this library has only what was recorded or tuned. Build it without --usage and with \
             --no-tuning; then, to trim it again, run this call with KERNSMITH_RECORD set to the \
             usage file"
        }
        _ => {
            "the tuning file keeps only its own choices, and they were not checked on these \
             sizes. Add the sizes to `problems` and tune again, or build with --no-tuning; or, if \
             every candidate is right at every size, add `interchangeable: true` to the spec"
        }
    }
}

/// Warns of the requests and kernels that a usage or tuning file names, but the spec lacks.
pub(super) fn warn_of_unknown_names(
    spec: &Spec,
    entries: &[Entry],
    known: &BTreeSet<String>,
    diagnostics: &mut Diagnostics,
) {
    usage::warn_of_unknown_names(spec, entries, known, diagnostics);
    tuning::warn_of_unknown_names(spec, entries, diagnostics);
}

fn alternatives(
    kernel: &Kernel,
    interface: &Interface,
    lowered_rows: &[LoweredRow],
) -> BTreeMap<String, Alternatives> {
    let mut all: BTreeMap<String, Alternatives> = BTreeMap::new();
    for (index, lowered) in
        lowered_rows.iter().enumerate().filter(|(_, it)| it.row.trimmed.is_none())
    {
        let (name, choice) = interface.dispatch.names(&kernel.name.value, &lowered.keys);
        let alternatives = all.entry(name).or_default();
        for target in lowered.archs.iter().map(target) {
            alternatives.all.entry(target).or_default().insert(choice.clone());
            alternatives
                .usual
                .entry(target)
                .or_default()
                .extend((!lowered.is_only_for_tuning).then(|| choice.clone()));
        }
        alternatives.spellings.insert(sorted_label(&choice), choice.clone());
        alternatives.members.push((index, choice));
    }
    all
}

fn candidates(
    trial: &Trial,
    interface: &Interface,
    name: &str,
    alternatives: &Alternatives,
) -> Verdict {
    let has_problems = interface.problems.iter().any(|problem| problem.is_for(name));
    // `tune` times the newest target that the device can run, and prefers machine code to PTX.
    let older = alternatives.all.keys().filter(|(sm, _)| *sm <= trial.device);
    let taken = older.max_by_key(|(sm, is_ptx)| (*sm, !is_ptx));
    let mut kept = alternatives.all.clone();
    kept.retain(|target, choices| {
        choices.retain(|choice| !trial.without.contains(&format!("{name}/{choice}")));
        has_problems && interface.tunable.is_ok() && Some(target) == taken
    });
    Verdict { kept, cause: BY_TUNE, is_measured: true }
}

impl Verdict {
    /// Removes the architectures that do not keep this choice. If none keeps it, returns the cause.
    fn apply(&self, choice: &str, lowered: &mut LoweredRow) -> Option<&'static str> {
        let is_wanted =
            |arch: &Arch| self.kept.get(&target(arch)).is_some_and(|it| it.contains(choice));
        if self.is_measured {
            lowered.unreachable = None;
        }
        if !lowered.archs.iter().any(is_wanted) {
            return Some(self.cause);
        }
        // The instances of a named unit must share their architectures.
        if lowered.row.unit.is_none() || self.cause == BY_TUNE {
            lowered.archs.retain(is_wanted);
        }
        None
    }
}
