//! Turns `select` and `prefer` into the C++ that sets a call's keys and finds its route.

use std::collections::BTreeMap;
use std::rc::Rc;

use kernsmith_spec::diagnostic::{Diagnostic, Span};
use kernsmith_spec::expr::runtime::{self, CppWithHoles, Residual, Variable, Want};
use kernsmith_spec::expr::{Expr, Value};
use kernsmith_spec::{Rule, Setting, SettingValue};

use super::keys::{KeyAxis, Keys};
use super::per_row::PerRow;
use super::tables::Tables;
use super::{Result, Subject, expressions};
use crate::lowering::LoweredRow;
use crate::{KeyKind, KeyValue};

pub(super) struct Choices {
    /// Each `select` entry is paired with the position of the key that it sets.
    pub selections: Vec<(usize, Specialized)>,
    pub rules: Vec<SpecializedRule>,
}

pub(super) struct SpecializedRule {
    pub settings: Vec<(usize, Specialized)>,
    /// Each row has a flag that says whether the rule names it.
    pub names: Vec<bool>,
    /// The condition is specialized only for the rows that the rule names.
    pub when: Option<Specialized>,
}

/// An expression that has been specialized for each row.
pub(super) struct Specialized {
    by_row: Vec<Option<Rc<(Residual, CppWithHoles)>>>,
    /// This C++ picks among the rows' versions by the keys that are already known.
    cpp: String,
}

impl Specialized {
    pub fn of(&self, row: usize) -> Option<&Residual> {
        self.by_row[row].as_ref().map(|version| &version.0)
    }
}

struct Specializer<'a> {
    subject: &'a Subject<'a, 'a>,
    keys: &'a Keys,
    lowered_rows: &'a [LoweredRow<'a>],
    tables: &'a mut Tables,
}

impl Choices {
    pub fn new(
        subject: &Subject,
        keys: &Keys,
        lowered_rows: &[LoweredRow],
        tables: &mut Tables,
    ) -> Result<Choices> {
        let mut specializer = Specializer { subject, keys, lowered_rows, tables };
        let select = |setting| specializer.setting(setting, &subject.variables, keys.axes.len());
        let selections = subject.template.select.iter().map(select).collect::<Result<_>>()?;
        let rules = subject.template.prefer.iter().map(|rule| specializer.rule(rule));
        Ok(Choices { selections, rules: rules.collect::<Result<_>>()? })
    }

    pub fn selection(&self, keys: &Keys) -> Vec<String> {
        let passed: Vec<&str> = keys.params.iter().map(|param| param.name.as_str()).collect();
        let count = keys.axes.len().max(1);
        let mut lines = vec![format!("std::int64_t ks_keys[{count}] = {{{}}};", passed.join(", "))];
        for selection in &self.selections {
            lines.push(set(keys, selection));
            lines.push(format!("KS_TRY(::ks::check_selection(ks_call, {}));", selection.0));
        }
        lines
    }

    pub fn preference(&self, keys: &Keys) -> Vec<String> {
        let mut lines = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.names.contains(&true)) {
            lines.push("if (!ks_chosen) {".into());
            lines.extend(rule.settings.iter().map(|setting| format!("  {}", set(keys, setting))));
            let when = rule.when.as_ref().map_or(String::new(), |when| format!(" && {}", when.cpp));
            lines.push(format!("  ks_chosen = ::ks::find_by_rule(ks_call, ks_keys){when};"));
            lines.push("}".into());
        }
        lines
    }
}

fn set(keys: &Keys, (key, value): &(usize, Specialized)) -> String {
    format!("ks_keys[{key}] = {};  // {}", value.cpp, keys.axes[*key].key.name)
}

impl Specializer<'_> {
    fn rule(&mut self, rule: &Rule) -> Result<SpecializedRule> {
        let decisive = self.keys.decisive;
        let specialize = |setting| self.setting(setting, &[], decisive);
        let settings = rule.settings.iter().map(specialize).collect::<Result<Vec<_>>>()?;
        let names = |(index, lowered): (usize, &LoweredRow)| {
            settings.iter().all(|(key, specialized)| {
                let value = specialized.of(index).and_then(Residual::known);
                value.and_then(|value| self.keys.axes[*key].find(value))
                    == Some(&lowered.keys[*key])
            })
        };
        let names: Vec<bool> = self.lowered_rows.iter().enumerate().map(names).collect();
        let specialize_when = |when| {
            let variables = expressions::with_arch(self.subject);
            let print = |residual: &Residual| residual.cpp_with_holes(Want::Bool);
            self.specialize(when, &variables, self.keys.axes.len(), |index| names[index], print)
        };
        let when = rule.when.as_ref().map(specialize_when).transpose()?;
        Ok(SpecializedRule { settings, names, when })
    }

    /// Specializes a setting, which may read the keys before its own and before `limit`.
    fn setting(
        &mut self,
        setting: &Setting,
        variables: &[Variable],
        limit: usize,
    ) -> Result<(usize, Specialized)> {
        let key = self.keys.position(&setting.axis.value).expect("every set axis is a key");
        let axis = &self.keys.axes[key];
        let print = |residual: &Residual| print_key(residual, axis);
        let specialized = match &setting.value {
            SettingValue::Computed(expr) => {
                self.specialize(expr, variables, key.min(limit), |_| true, print)?
            }
            SettingValue::Written(value) => {
                let residual = Residual::constant(value.clone());
                let pattern = print(&residual)?;
                let cpp = pattern.to_string();
                let version = Some(Rc::new((residual, pattern)));
                Specialized { by_row: vec![version; self.lowered_rows.len()], cpp }
            }
        };
        Ok((key, specialized))
    }

    fn specialize(
        &mut self,
        expr: &Expr,
        variables: &[Variable],
        known_keys: usize,
        applies: impl Fn(usize) -> bool,
        print: impl Fn(&Residual) -> Result<CppWithHoles>,
    ) -> Result<Specialized> {
        let rows = self.subject.rows;
        let mut versions = PerRow::new(rows, [expr].into_iter(), variables);
        let guards = self.guards(&versions.axes, known_keys, expr.span)?;
        let mut by_row = Vec::with_capacity(self.lowered_rows.len());
        let mut cases: BTreeMap<Vec<&KeyValue>, Rc<(Residual, CppWithHoles)>> = BTreeMap::new();
        for (index, LoweredRow { row, keys, .. }) in self.lowered_rows.iter().enumerate() {
            if !applies(index) {
                by_row.push(None);
                continue;
            }
            let version = versions.get(row, || {
                let residual = runtime::specialize(expr, &rows.vocabulary.of(row), variables)?;
                print(&residual).map(|cpp| Rc::new((residual, cpp)))
            })?;
            let case = guards.iter().map(|&key| &keys[key]).collect();
            if cases.entry(case).or_insert_with(|| version.clone()).1 != version.1 {
                let derived =
                    versions.axes.iter().filter(|axis| self.keys.position(axis).is_none());
                let derived: Vec<&str> = derived.copied().collect();
                return Err(Diagnostic::error(
                    expr.span,
                    format!("`{}` is not settled when this is evaluated", derived.join("`, `")),
                    "use only axes that follow from `params` and earlier `select` entries",
                ));
            }
            by_row.push(Some(version));
        }
        let cases = cases.iter().map(|(case, version)| (case.clone(), &version.1)).collect();
        Ok(Specialized { by_row, cpp: self.tables.by_keys(&guards, &cases) })
    }

    /// Returns the positions of the keys that tell the rows' versions apart, in ascending order.
    fn guards(&self, axes: &[&str], known_keys: usize, span: Span) -> Result<Vec<usize>> {
        let positions: Vec<Option<usize>> =
            axes.iter().map(|axis| self.keys.position(axis)).collect();
        if let Some(late) = positions.iter().flatten().find(|&&key| key >= known_keys) {
            return Err(Diagnostic::error(
                span,
                format!(
                    "`{}` is not chosen yet when this is evaluated",
                    self.keys.axes[*late].key.name
                ),
                "a call takes `params` first, then each `select` entry in order, then `prefer`",
            ));
        }
        let direct: Option<Vec<usize>> = positions.into_iter().collect();
        let mut guards = direct.unwrap_or_else(|| (0..known_keys).collect());
        guards.sort_unstable();
        Ok(guards)
    }
}

fn print_key(residual: &Residual, axis: &KeyAxis) -> Result<CppWithHoles> {
    match axis.key.kind {
        KeyKind::Int => residual.cpp_with_holes(Want::Int).map_err(|mut error| {
            if axis.declared.iter().all(|own| matches!(own.value, Value::Int(0 | 1))) {
                error.remedy =
                    format!("for a condition, write `{}` as `[false, true]`", axis.key.name).into();
            }
            error
        }),
        KeyKind::Bool => residual.cpp_with_holes(Want::Bool),
        KeyKind::Dtype | KeyKind::Name => {
            residual.cpp_with_holes(Want::Code(&|value, span| axis.code(value, span)))
        }
    }
}
