//! Finds the keys, which are the axes that choose an instance: `params`, `select`, then `prefer`.

use std::collections::{BTreeSet, HashMap};

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned, example, suggest};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Value, operators};
use kernsmith_spec::{Kernel, unordered_params, wording};

use super::{Result, Subject};
use crate::lowering::Lowering;
use crate::rows::{Row, Rows};
use crate::{Key, KeyKind, KeyValue, Param, ParamKind, names};

pub(super) struct Keys {
    pub axes: Vec<KeyAxis>,
    pub params: Vec<Param>,
    /// This many leading axes decide the request. The rest are `prefer`'s, and form the choice.
    pub decisive: usize,
}

pub(super) struct KeyAxis {
    pub key: Key,
    pub declared: Vec<Spanned<Value>>,
    codes: HashMap<Value, KeyValue>,
}

impl Keys {
    pub fn new(subject: &Subject, lowering: &mut Lowering, errors: &mut Vec<Diagnostic>) -> Keys {
        let template = subject.template;
        let selected: Vec<_> = template.select.iter().map(|setting| setting.axis.clone()).collect();
        let preferred = preferred(subject, errors);
        let passed = match &template.params {
            Some(written) => written.value.clone(),
            None => {
                let set = [&selected[..], &preferred].concat();
                let passed = default_params(subject.kernel, subject.rows, &set, errors);
                errors.extend(unordered_params(&subject.spec.sources, &passed));
                passed
            }
        };

        let mut keys =
            Keys { axes: Vec::new(), params: Vec::new(), decisive: passed.len() + selected.len() };
        let mut owners = HashMap::new();
        for (owner, axes) in [("params", &passed), ("select", &selected), ("prefer", &preferred)] {
            for Spanned { value: name, span } in axes {
                if !subject.rows.vocabulary.is_axis(name) {
                    errors.push(no_such_axis(subject, owner, name, *span));
                } else if let Some(earlier) = owners.insert(name, owner) {
                    let message = format!("both `{earlier}` and `{owner}` set `{name}`");
                    errors.push(Diagnostic::error(*span, message, "set each axis in one place"));
                } else if let Err(error) = keys.add(subject, lowering, name, owner == "params") {
                    errors.push(error);
                }
            }
        }
        keys
    }

    fn add(
        &mut self,
        subject: &Subject,
        lowering: &mut Lowering,
        name: &str,
        is_passed: bool,
    ) -> Result<()> {
        let declared = subject.rows.declared(subject.kernel, name);
        let all = |is: fn(&Value) -> bool| declared.iter().all(|own| is(&own.value));
        let kind = if all(|value| matches!(value, Value::Int(_))) {
            KeyKind::Int
        } else if all(|value| matches!(value, Value::Bool(_))) {
            KeyKind::Bool
        } else if all(|value| matches!(value, Value::Dtype(..))) {
            KeyKind::Dtype
        } else {
            KeyKind::Name
        };
        let mut codes = HashMap::new();
        let mut words: HashMap<String, &Value> = HashMap::new();
        for Spanned { value, span } in &declared {
            let mut code = key_value(kind, value);
            if kind == KeyKind::Name {
                lowering.label(&code.name, *span)?;
                if let Some(other) = words.insert(code.name.to_string(), value) {
                    let message =
                        format!("`{other}` and `{value}` would both be called `{}`", code.name);
                    return Err(Diagnostic::error(
                        *span,
                        message,
                        "use names, and derive the text from them",
                    ));
                }
                if is_passed {
                    code = names::name_key(&lowering.spec.name.value, name, &code.name);
                }
            }
            codes.insert(value.clone(), code);
        }
        if is_passed {
            let param =
                |kind| Param { name: names::own_argument(name), kind, words: Default::default() };
            self.params.push(match kind {
                KeyKind::Int => param(ParamKind::Int),
                KeyKind::Bool => param(ParamKind::Bool),
                KeyKind::Dtype => param(ParamKind::Dtype {
                    generic: names::rust_type(name),
                    declared: dtypes(&declared),
                }),
                KeyKind::Name => lowering.param(name, words.keys().map(String::as_str)),
            });
        }
        self.axes.push(KeyAxis { key: Key { name: name.into(), kind }, declared, codes });
        Ok(())
    }

    pub fn position(&self, axis: &str) -> Option<usize> {
        self.axes.iter().position(|known| known.key.name == axis)
    }

    pub fn of(&self, row: &Row) -> Result<Vec<KeyValue>> {
        let mut codes = Vec::with_capacity(self.axes.len());
        for axis in &self.axes {
            let name = &axis.key.name;
            let own = row.get(name).ok_or_else(|| {
                let message = format!("calls choose by `{name}`, but {} has none", row.label);
                Diagnostic::error(row.span, message, format!("give every row a `{name}`"))
            })?;
            codes.push(axis.codes[&own.value].clone());
        }
        Ok(codes)
    }
}

impl KeyAxis {
    /// Finds the declared value that an expression's result stands for.
    pub fn find(&self, value: &Value) -> Option<&KeyValue> {
        self.codes.get(value).or_else(|| {
            let is_equal = |own: &&Spanned<Value>| {
                operators::equals(&own.value, value, own.span).is_ok_and(|is_equal| is_equal)
            };
            self.declared.iter().find(is_equal).map(|own| &self.codes[&own.value])
        })
    }

    /// Prints a result's code as C++. A value that the axis lacks is allowed, but has no route.
    pub fn code(&self, value: &Value, span: Span) -> Result<String> {
        match (self.find(value), self.key.kind, value) {
            (Some(known), ..) => Ok(known.c.to_string()),
            (None, KeyKind::Dtype, Value::Dtype(..)) | (None, KeyKind::Name, _) => {
                Ok(key_value(self.key.kind, value).c.to_string())
            }
            _ => {
                let message = format!("`{}` is a dtype, not {}", self.key.name, value.describe());
                Err(Diagnostic::error(span, message, "give one of the axis's values"))
            }
        }
    }
}

pub(super) fn dtypes(values: &[Spanned<Value>]) -> Vec<Dtype> {
    let dtype = |own: &Spanned<Value>| match own.value {
        Value::Dtype(dtype, _) => Some(dtype),
        _ => None,
    };
    values.iter().filter_map(dtype).collect::<BTreeSet<_>>().into_iter().collect()
}

fn key_value(kind: KeyKind, value: &Value) -> KeyValue {
    let (code, name, c) = match (kind, value) {
        (KeyKind::Dtype, Value::Dtype(dtype, _)) => return names::dtype_key(*dtype),
        (KeyKind::Int, Value::Int(i64::MIN)) => (i64::MIN, value.to_string(), "INT64_MIN".into()),
        (KeyKind::Int, Value::Int(number)) => (*number, number.to_string(), number.to_string()),
        (KeyKind::Bool, Value::Bool(truth)) => {
            ((*truth).into(), truth.to_string(), truth.to_string())
        }
        _ => {
            let word = names::word(value);
            let code = names::code(&word);
            (code.into(), word.clone(), format!("{code:#x} /* {word} */"))
        }
    };
    KeyValue { code, name: name.into(), c: c.into() }
}

fn no_such_axis(subject: &Subject, owner: &str, name: &str, span: Span) -> Diagnostic {
    let axes: Vec<&str> = subject.rows.vocabulary.axes().collect();
    let remedy = if axes.is_empty() { "add it to a `matrix`".into() } else { suggest(name, axes) };
    Diagnostic::error(span, format!("`{owner}` names `{name}`, which is not an axis"), remedy)
}

/// Returns the axes that `prefer` sets. Every rule must set them all, to name one instance.
fn preferred(subject: &Subject, errors: &mut Vec<Diagnostic>) -> Vec<Spanned<String>> {
    let rules = &subject.template.prefer;
    let mut axes: Vec<Spanned<String>> = Vec::new();
    for setting in rules.iter().flat_map(|rule| &rule.settings) {
        if axes.iter().all(|axis| axis.value != setting.axis.value) {
            axes.push(setting.axis.clone());
        }
    }
    // A misspelt axis has its own error.
    if axes.iter().all(|axis| subject.rows.vocabulary.is_axis(&axis.value)) {
        for rule in rules {
            let is_set = |axis: &&Spanned<String>| {
                rule.settings.iter().any(|own| own.axis.value == axis.value)
            };
            if let Some(Spanned { value: axis, .. }) = axes.iter().find(|axis| !is_set(axis)) {
                let message = format!("this rule does not set `{axis}`, as another does");
                errors.push(Diagnostic::error(
                    rule.span,
                    message,
                    "set the same axes in every rule",
                ));
            }
        }
    }
    axes
}

/// Returns the list axes that no rule sets. Every map of the matrix must have them in one order.
pub(super) fn default_params(
    kernel: &Kernel,
    rows: &Rows,
    set: &[Spanned<String>],
    errors: &mut Vec<Diagnostic>,
) -> Vec<Spanned<String>> {
    let is_free =
        |axis: &&str| set.iter().all(|name| name.value != *axis) && rows.is_list(kernel, axis);
    let free: Vec<&str> = rows.vocabulary.axes().filter(is_free).collect();
    let mut params: Vec<Spanned<String>> = Vec::new();
    for product in &kernel.matrix {
        let mut previous = None;
        for axis in product.axes.iter().filter(|axis| free.contains(&axis.name.value.as_str())) {
            let position = params.iter().position(|known| known.value == axis.name.value);
            let position = position.unwrap_or_else(|| {
                params.push(axis.name.clone());
                params.len() - 1
            });
            if previous.replace(position) > Some(position) {
                let names: Vec<&str> = params.iter().map(|name| name.value.as_str()).collect();
                let message = "the axes come in another order here, so the order of the \
                               parameters is unclear";
                let line = example(&format!("params: [{}]", names.join(", ")));
                let remedy = wording!("use one order throughout, or add {}", line);
                errors.push(Diagnostic::error(axis.name.span, message, remedy));
                return params;
            }
        }
    }
    params
}
