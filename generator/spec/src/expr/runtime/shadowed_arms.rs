//! Finds the arms of a `match` that can never be taken.

use crate::diagnostic::Span;
use crate::expr::{Expr, Kind, Pattern};

/// Returns the spans of the arms whose values are all matched by earlier arms, in any row.
pub fn shadowed_arms(expr: &Expr) -> Vec<Span> {
    let mut shadowed = Vec::new();
    for part in expr.descendants() {
        let Kind::Match(_, arms) = &part.kind else { continue };
        let mut taken = Matched::default();
        for arm in arms {
            if arm.alternatives.iter().all(|pattern| taken.covers(pattern)) {
                shadowed.push(arm.span);
            }
            arm.alternatives.iter().for_each(|pattern| taken.add(pattern));
        }
    }
    shadowed.sort();
    shadowed
}

/// The values that earlier arms match.
#[derive(Default)]
struct Matched<'a> {
    everything: bool,
    /// The ranges are sorted, and include both ends.
    integers: Vec<(i128, i128)>,
    others: Vec<&'a Kind>,
}

impl<'a> Matched<'a> {
    fn add(&mut self, pattern: &'a Pattern) {
        match (integers(pattern), pattern) {
            (Some(range), _) => {
                self.integers.insert(self.integers.partition_point(|other| *other < range), range);
            }
            (None, Pattern::Equal(expected)) => self.others.push(&expected.kind),
            (None, _) => self.everything = true,
        }
        self.everything |= self.has_integers((i64::MIN.into(), i64::MAX.into()))
            || [false, true].into_iter().all(|truth| self.others.contains(&&Kind::Bool(truth)));
    }

    fn covers(&self, pattern: &Pattern) -> bool {
        self.everything
            || integers(pattern).is_some_and(|range| self.has_integers(range))
            || matches!(pattern, Pattern::Equal(expected) if self.others.contains(&&expected.kind))
    }

    fn has_integers(&self, (low, high): (i128, i128)) -> bool {
        let first_missing = self.integers.iter().fold(low, |missing, &(start, end)| {
            if start <= missing { missing.max(end.saturating_add(1)) } else { missing }
        });
        first_missing > high
    }
}

fn integers(pattern: &Pattern) -> Option<(i128, i128)> {
    match *pattern {
        Pattern::Between(low, high) => Some((low.into(), high.into())),
        Pattern::Equal(Expr { kind: Kind::Int(value), .. }) => Some((value, value)),
        _ => None,
    }
}
