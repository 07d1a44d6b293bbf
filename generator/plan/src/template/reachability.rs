//! Finds rules that can never fire, and rows that no call reaches.

use std::collections::HashMap;

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::expr::runtime::{self, Condition};
use kernsmith_spec::expr::{Expr, Value};
use kernsmith_spec::{Setting, SettingValue};

use super::choices::{Choices, Specialized, SpecializedRule};
use super::keys::Keys;
use super::{Result, Subject, expressions};
use crate::KeyValue;
use crate::lowering::LoweredRow;

/// Refuses a rule only if it could not fire under any `--set`, architecture or trimming.
pub(super) fn check_rules(subject: &Subject, keys: &Keys, choices: &Choices) -> Result<()> {
    let template = subject.template;
    if let Some(arm) =
        expressions::computed(&template.select).flat_map(runtime::shadowed_arms).next()
    {
        let message = "this arm can never fire: earlier ones take all its values";
        return Err(Diagnostic::error(arm, message, "move it up, or remove it"));
    }
    for (setting, specialized) in template.select.iter().zip(&choices.selections) {
        check_values(subject, keys, "select", setting, specialized)?;
    }
    for (rule, specialized) in template.prefer.iter().zip(&choices.rules) {
        for (setting, specialized) in rule.settings.iter().zip(&specialized.settings) {
            check_values(subject, keys, "prefer", setting, specialized)?;
        }
        let named = specialized.names.iter().position(|&is_named| is_named);
        let condition = named.and_then(|row| specialized.when.as_ref()?.of(row));
        if let (Some(when), Some(condition)) = (&rule.when, condition)
            && is_the_same_in_every_build(subject, when)
            && !condition.holds().is_possible()
        {
            let message = "this `prefer` rule can never fire: its `when` is always false";
            return Err(Diagnostic::error(
                when.span,
                message,
                "correct the condition, or remove the rule",
            ));
        }
    }
    Ok(())
}

fn is_the_same_in_every_build(subject: &Subject, expr: &Expr) -> bool {
    let vocabulary = &subject.rows.vocabulary;
    expr.free_names().iter().all(|Spanned { value: name, .. }| {
        subject.later_variables.iter().any(|variable| variable.name == *name)
            || (!vocabulary.is_axis(name) && vocabulary.binding(name).is_none())
    })
}

fn check_values(
    subject: &Subject,
    keys: &Keys,
    owner: &str,
    setting: &Setting,
    (key, specialized): &(usize, Specialized),
) -> Result<()> {
    let axis = &keys.axes[*key];
    let name = &axis.key.name;
    let (span, is_fixed) = match &setting.value {
        SettingValue::Computed(expr) => (expr.span, is_the_same_in_every_build(subject, expr)),
        SettingValue::Written(value) => (value.span, true),
    };
    if !is_fixed || subject.rows.kept.is_empty() || !subject.rows.is_closed(subject.kernel, name) {
        return Ok(());
    }
    let results = specialized.of(0).and_then(|residual| residual.results());
    if results.is_none_or(|results| results.iter().any(|result| axis.find(&result.value).is_some()))
    {
        return Ok(());
    }
    let values: Vec<String> =
        axis.declared.iter().take(12).map(|own| own.value.to_string()).collect();
    Err(Diagnostic::error(
        span,
        format!("this `{owner}` rule can never fire: it gives no value that `{name}` has"),
        format!("give one of the axis's values, such as {}", values.join(", ")),
    ))
}

pub(super) fn mark_unreachable(keys: &Keys, choices: &Choices, lowered_rows: &mut [LoweredRow]) {
    if choices.selections.is_empty() && choices.rules.is_empty() {
        return;
    }
    // This maps a request's keys and a rule to the rows of that request which the rule names.
    let mut alternatives: HashMap<(&[KeyValue], usize), Vec<usize>> = HashMap::new();
    for (index, lowered) in
        lowered_rows.iter().enumerate().filter(|(_, lowered)| lowered.row.trimmed.is_none())
    {
        for (rule, _) in choices.rules.iter().enumerate().filter(|(_, rule)| rule.names[index]) {
            alternatives.entry((&lowered.keys[..keys.decisive], rule)).or_default().push(index);
        }
    }
    let search = Search { keys, choices, lowered_rows, alternatives };
    let verdicts: Vec<_> =
        (0..search.lowered_rows.len()).map(|index| search.why_unreachable(index)).collect();
    for (lowered, verdict) in lowered_rows.iter_mut().zip(verdicts) {
        lowered.unreachable = verdict;
    }
}

struct Search<'a> {
    keys: &'a Keys,
    choices: &'a Choices,
    lowered_rows: &'a [LoweredRow<'a>],
    alternatives: HashMap<(&'a [KeyValue], usize), Vec<usize>>,
}

impl Search<'_> {
    fn why_unreachable(&self, index: usize) -> Option<Spanned<String>> {
        let mut conditions = Vec::new();
        for (key, specialized) in &self.choices.selections {
            conditions.push(specialized.of(index)?.gives(&self.value(index, *key)?.value));
        }
        let rules = &self.choices.rules;
        if !rules.is_empty() {
            let named = (0..rules.len()).filter(|&rule| rules[rule].names[index]);
            conditions.push(Condition::any(named.map(|rule| self.fires(rule, index))));
        }
        if Condition::all(conditions.iter().cloned()).is_possible() {
            return None;
        }
        // The message blames a single `select` entry, or `prefer`, if that alone is the cause.
        let selected: Vec<usize> = self.choices.selections.iter().map(|(key, _)| *key).collect();
        let preferred: Vec<usize> = (self.keys.decisive..self.keys.axes.len()).collect();
        let (verdict, keys) = match conditions.iter().position(|condition| !condition.is_possible())
        {
            Some(one) if one < selected.len() => ("`select` never gives", vec![selected[one]]),
            Some(_) if rules.iter().any(|rule| rule.names[index]) => {
                ("an earlier `prefer` rule always wins over", preferred)
            }
            Some(_) => ("no `prefer` rule names", preferred),
            None => ("no arguments give all of", [selected, preferred].concat()),
        };
        let values: Vec<&Spanned<Value>> =
            keys.iter().filter_map(|&key| self.value(index, key)).collect();
        let named = keys
            .iter()
            .zip(&values)
            .map(|(&key, own)| format!("{}={}", self.keys.axes[key].key.name, own.value));
        let span: Span = values.first()?.span;
        Some(Spanned { value: format!("{verdict} {}", named.collect::<Vec<_>>().join(" ")), span })
    }

    fn value(&self, index: usize, key: usize) -> Option<&Spanned<Value>> {
        self.lowered_rows[index].row.get(&self.keys.axes[key].key.name)
    }

    /// Returns the condition under which a rule picks this row: its `when` holds, and so does that
    /// of no earlier rule whose instance runs wherever this one does.
    fn fires(&self, rule: usize, index: usize) -> Condition {
        let lowered = &self.lowered_rows[index];
        let covers = |other: &&usize| {
            lowered.row.archs.iter().all(|arch| self.lowered_rows[**other].row.archs.contains(arch))
        };
        let earlier = (0..rule).filter_map(|earlier| {
            let alternatives =
                self.alternatives.get(&(&lowered.keys[..self.keys.decisive], earlier))?;
            Some(holds(&self.choices.rules[earlier], *alternatives.iter().find(covers)?).negated())
        });
        Condition::all(earlier.chain([holds(&self.choices.rules[rule], index)]))
    }
}

fn holds(rule: &SpecializedRule, index: usize) -> Condition {
    Condition::all(rule.when.as_ref().and_then(|when| when.of(index)).map(|when| when.holds()))
}
