//! `select` and `prefer`, as the C++ that sets the keys and finds a route.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::keys::{KeyAxis, Keys};
use super::per_row::PerRow;
use super::{Result, Subject, uses};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::runtime::{self, Residual, Variable, Want};
use crate::expr::{Expr, Value};
use crate::plan::KeyKind;
use crate::plan::lowering::Request;
use crate::spec::{Rule, Setting, SettingValue};

pub(super) struct Choices {
    /// One per `select` entry, with its key's position.
    pub selections: Vec<(usize, Staged)>,
    pub rules: Vec<StagedRule>,
}

pub(super) struct StagedRule {
    pub settings: Vec<(usize, Staged)>,
    /// For each request, whether the rule names it.
    pub names: Vec<bool>,
    /// Only for the requests that it names.
    pub when: Option<Staged>,
}

/// An expression in which each row has filled in its axes.
pub(super) struct Staged {
    by_request: Vec<Option<Rc<(Residual, String)>>>,
    /// Picks among the rows' versions by the keys that are already known.
    cpp: String,
}

impl Staged {
    pub fn of(&self, request: usize) -> Option<&Residual> {
        self.by_request[request].as_ref().map(|version| &version.0)
    }
}

struct Stager<'a> {
    subject: &'a Subject<'a, 'a>,
    keys: &'a Keys,
    requests: &'a [Request<'a>],
}

impl Choices {
    pub fn new(subject: &Subject, keys: &Keys, requests: &[Request]) -> Result<Choices> {
        let stager = Stager { subject, keys, requests };
        let select = |setting| stager.setting(setting, &subject.variables, keys.axes.len());
        Ok(Choices {
            selections: subject.template.select.iter().map(select).collect::<Result<_>>()?,
            rules: subject
                .template
                .prefer
                .iter()
                .map(|rule| stager.rule(rule))
                .collect::<Result<_>>()?,
        })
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
            lines.push(format!(
                "  ks_chosen = ::ks::find(ks_call.table, ks_keys, &ks_call.choice){when};"
            ));
            lines.push("}".into());
        }
        lines
    }
}

fn set(keys: &Keys, (key, value): &(usize, Staged)) -> String {
    format!("ks_keys[{key}] = {};  // {}", value.cpp, keys.axes[*key].key.name)
}

impl Stager<'_> {
    fn rule(&self, rule: &Rule) -> Result<StagedRule> {
        let stage = |setting| self.setting(setting, &[], self.keys.decisive);
        let settings = rule.settings.iter().map(stage).collect::<Result<Vec<_>>>()?;
        let names = |(index, request): (usize, &Request)| {
            settings.iter().all(|(key, staged)| {
                let value = staged.of(index).and_then(Residual::known);
                value.and_then(|value| self.keys.axes[*key].find(value))
                    == Some(&request.keys[*key])
            })
        };
        let names: Vec<bool> = self.requests.iter().enumerate().map(names).collect();
        let stage_when = |when| {
            let variables = uses::with_arch(self.subject);
            let print = |residual: &Residual| residual.print(Want::Bool);
            self.stage(when, &variables, self.keys.axes.len(), |index| names[index], print)
        };
        let when = rule.when.as_ref().map(stage_when).transpose()?;
        Ok(StagedRule { settings, names, when })
    }

    /// It may read the keys before its own, up to `limit`.
    fn setting(
        &self,
        setting: &Setting,
        variables: &[Variable],
        limit: usize,
    ) -> Result<(usize, Staged)> {
        let key = self.keys.position(&setting.axis.value).expect("every set axis is a key");
        let print = |residual: &Residual| print_key(residual, &self.keys.axes[key]);
        let staged = match &setting.value {
            SettingValue::Computed(expr) => {
                self.stage(expr, variables, key.min(limit), |_| true, print)?
            }
            SettingValue::Written(value) => {
                let residual = Residual::constant(value.clone());
                let cpp = print(&residual)?;
                let version = Some(Rc::new((residual, cpp.clone())));
                Staged { by_request: vec![version; self.requests.len()], cpp }
            }
        };
        Ok((key, staged))
    }

    fn stage(
        &self,
        expr: &Expr,
        variables: &[Variable],
        known_keys: usize,
        applies: impl Fn(usize) -> bool,
        print: impl Fn(&Residual) -> Result<String>,
    ) -> Result<Staged> {
        let rows = self.subject.rows;
        let mut versions = PerRow::new(rows, [expr].into_iter(), variables);
        let guards = self.guards(&versions.axes, known_keys, expr.span)?;
        let mut by_request = Vec::with_capacity(self.requests.len());
        let mut cases: BTreeMap<Vec<&str>, Rc<(Residual, String)>> = BTreeMap::new();
        for (index, Request { row, keys, .. }) in self.requests.iter().enumerate() {
            if !applies(index) {
                by_request.push(None);
                continue;
            }
            let version = versions.get(row, || {
                let residual = runtime::specialize(expr, &rows.vocabulary.of(row), variables)?;
                print(&residual).map(|cpp| Rc::new((residual, cpp)))
            })?;
            let case = guards.iter().map(|&key| &*keys[key].c).collect();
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
            by_request.push(Some(version));
        }
        Ok(Staged { by_request, cpp: pick(&guards, &cases) })
    }

    /// The keys that tell the rows' versions apart.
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
        Ok(direct.unwrap_or_else(|| (0..known_keys).collect()))
    }
}

fn print_key(residual: &Residual, axis: &KeyAxis) -> Result<String> {
    match axis.key.kind {
        KeyKind::Int => residual.print(Want::Int).map_err(|mut error| {
            if axis.declared.iter().all(|own| matches!(own.value, Value::Int(0 | 1))) {
                error.remedy =
                    format!("for a condition, write `{}` as `[false, true]`", axis.key.name);
            }
            error
        }),
        KeyKind::Bool => residual.print(Want::Bool),
        KeyKind::Dtype | KeyKind::Name => {
            residual.print(Want::Code(&|value, span| axis.code(value, span)))
        }
    }
}

/// Keys that no row has take the last version; no route will match them anyway.
fn pick(guards: &[usize], cases: &BTreeMap<Vec<&str>, Rc<(Residual, String)>>) -> String {
    let mut conditions: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (values, version) in cases {
        let tests =
            guards.iter().zip(values).map(|(key, value)| format!("ks_keys[{key}] == {value}"));
        conditions
            .entry(&version.1)
            .or_default()
            .push(format!("({})", tests.collect::<Vec<_>>().join(" && ")));
    }
    let Some((last, _)) = conditions.pop_last() else { return "0".into() };
    if conditions.is_empty() {
        return last.to_owned();
    }
    let arms = conditions.iter().map(|(cpp, tests)| format!("{} ? {cpp} : ", tests.join(" || ")));
    format!("({}{last})", arms.collect::<String>())
}
