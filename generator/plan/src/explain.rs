//! Records what became of each row, and explains why.

use std::collections::BTreeMap;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};
use wildmatch::WildMatch;

use super::Plan;
use super::rows::Row;

#[derive(Clone, Debug)]
pub struct RowOutcome {
    pub label: String,
    pub outcome: Outcome,
    pub archs: Vec<Arch>,
    /// If no call can reach the row, this says why.
    pub unreachable: Option<Spanned<String>>,
    /// The instance is one of several that a call runs in turn.
    pub(super) is_stage: bool,
    span: Span,
    rejections: Vec<(Arch, Span)>,
    repeats: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The row is the first that asks for this instance.
    Kept(usize),
    Merged(usize),
    /// This flag or file left the row out.
    Trimmed(&'static str),
    Dropped,
}

impl Outcome {
    pub fn instance(self) -> Option<usize> {
        match self {
            Outcome::Kept(instance) | Outcome::Merged(instance) => Some(instance),
            Outcome::Trimmed(_) | Outcome::Dropped => None,
        }
    }
}

impl RowOutcome {
    pub(super) fn new(row: &Row, outcome: Outcome, unreachable: Option<Spanned<String>>) -> Self {
        RowOutcome {
            label: row.label.clone(),
            outcome,
            archs: if outcome.instance().is_some() { row.archs.clone() } else { Vec::new() },
            unreachable,
            is_stage: false,
            span: row.span,
            rejections: row.rejections.clone(),
            repeats: row.repeats.clone(),
        }
    }

    pub(super) fn into_stage(self) -> Self {
        RowOutcome { is_stage: true, ..self }
    }

    fn kernel(&self) -> &str {
        kernsmith_spec::kernel_of(&self.label)
    }

    /// Returns a sentence for each thing that happened to the row.
    pub fn reasons(&self, plan: &Plan) -> Vec<String> {
        let place = |span| plan.sources.place(span);
        let mut reasons = Vec::new();
        match self.outcome {
            Outcome::Kept(_) => {
                reasons.push(format!("{} asks for it on {}", place(self.span), list(&self.archs)))
            }
            Outcome::Merged(instance) => {
                let first = &plan.instances[instance].requests[0];
                reasons.push(format!("it needs the same code as {first}"));
            }
            Outcome::Trimmed(flag) => reasons.push(format!("{flag} leaves it out")),
            Outcome::Dropped if self.rejections.is_empty() => {
                reasons.push("this build has none of the kernel's `archs`".into());
            }
            Outcome::Dropped => {}
        }
        if self.is_stage {
            reasons.push("it is one of the separate kernels that a call may run in turn".into());
        }
        let mut by_condition: BTreeMap<Span, Vec<Arch>> = BTreeMap::new();
        for &(arch, condition) in &self.rejections {
            by_condition.entry(condition).or_default().push(arch);
        }
        for (condition, archs) in by_condition {
            let words: Vec<&str> = plan.sources.text(condition).split_whitespace().collect();
            reasons.push(format!(
                "`{}` ({}) is false on {}",
                words.join(" "),
                place(condition),
                list(&archs)
            ));
        }
        reasons.extend(self.repeats.iter().map(|&span| format!("{} repeats it", place(span))));
        reasons.extend(
            self.unreachable.iter().map(|why| format!("no call reaches it: {}", why.value)),
        );
        reasons
    }
}

impl Plan {
    /// Returns the rows whose kernel's name or label matches the glob, as `--only` would match.
    pub fn row_outcomes_matching(&self, glob: &str) -> impl Iterator<Item = &RowOutcome> {
        let glob = WildMatch::new(glob);
        self.row_outcomes
            .iter()
            .filter(move |row| glob.matches(&row.label) || glob.matches(row.kernel()))
    }
}

fn list(archs: &[Arch]) -> String {
    archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(", ")
}

/// Warns of the instances that no call can reach through any row, once for each cause.
pub(super) fn warn_of_unreachable(
    row_outcomes: &[RowOutcome],
    instances: usize,
    diagnostics: &mut Diagnostics,
) {
    let mut is_reached = vec![false; instances];
    for row in row_outcomes.iter().filter(|row| row.unreachable.is_none()) {
        row.outcome.instance().into_iter().for_each(|instance| is_reached[instance] = true);
    }
    let mut by_cause: BTreeMap<(&str, &str), (Span, &str, usize)> = BTreeMap::new();
    for row in row_outcomes {
        if let (Outcome::Kept(instance), Some(why)) = (row.outcome, &row.unreachable)
            && !is_reached[instance]
        {
            by_cause.entry((row.kernel(), &why.value)).or_insert((why.span, &row.label, 0)).2 += 1;
        }
    }
    for ((_, why), (span, label, count)) in by_cause {
        let which = match count {
            1 => format!("the instance {label}"),
            _ => format!("{count} instances, such as {label}"),
        };
        let help = if why.contains("`prefer`") {
            "let `kernsmith tune` choose, leave it out of the matrix, or change the rule"
        } else {
            "that is dead weight: leave it out of the matrix, or change the rule"
        };
        diagnostics.push(Diagnostic::warning(
            span,
            format!("no call can reach {which}: {why}"),
            help,
        ));
    }
}
