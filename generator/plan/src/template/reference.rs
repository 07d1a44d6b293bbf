//! Turns a template's `reference` into a kernel of its own, with one row for each request.
//!
//! That kernel is lowered like any other, so it gets the same checks and the same entry points.
//! Only the libraries that `verify` and `tune` build have it.

use std::collections::{BTreeSet, HashMap, HashSet};

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned, suggest};
use kernsmith_spec::expr::{Value, operators, runtime};
use kernsmith_spec::{
    ArgumentKind, Body, Form, Kernel, Reference, Setting, SettingValue, Template, keys,
};

use super::{Result, keys::default_params};
use crate::lowering::Lowered;
use crate::rows::{Row, Rows};
use crate::{KeyValue, names};

/// The kernel that stands for another kernel's `reference`.
pub(crate) struct ReferenceKernel<'a> {
    pub kernel: Kernel,
    pub rows: Rows<'a>,
    /// The other kernel's rows with these labels are the reference itself.
    own_rows: HashSet<String>,
    pub tolerance_factor: f64,
}

impl ReferenceKernel<'_> {
    /// Returns `Reference::own_keys`, given the kernel whose reference this is.
    pub fn own_keys(&self, checked: &Lowered) -> BTreeSet<Vec<KeyValue>> {
        let own = checked.lowered_rows.iter().filter(|it| self.own_rows.contains(&it.row.label));
        own.map(|it| it.keys.clone()).collect()
    }
}

/// Returns `None` if the kernel has no `reference`, or after an error.
pub(crate) fn derive<'a>(
    kernel: &Kernel,
    rows: &Rows<'a>,
    diagnostics: &mut Diagnostics,
) -> Option<ReferenceKernel<'a>> {
    let Body::Template(template) = &kernel.body else { return None };
    let reference = template.reference.as_ref().filter(|_| rows.is_complete)?;
    let settings = template.prefer.iter().flat_map(|rule| &rule.settings);
    let preferred: Vec<_> = settings.map(|setting| setting.axis.clone()).collect();
    let selected: Vec<_> = template.select.iter().map(|setting| setting.axis.clone()).collect();
    for setting in &reference.settings {
        diagnostics.take(check_setting(setting, &preferred, rows))?;
    }
    diagnostics.take(check_names_one_instance(reference, &preferred))?;

    // The kernel's own lowering reports any mistake in its params.
    let params = template.params.clone().unwrap_or_else(|| {
        let set = [&selected[..], &preferred].concat();
        Spanned { value: default_params(kernel, rows, &set, &mut Vec::new()), span: reference.span }
    });
    let request_axes = [&params.value[..], &selected].concat();
    let name = names::reference_kernel(&kernel.name.value);
    let (mut picked, unserved) = diagnostics.take(pick_rows(reference, rows, &request_axes))?;
    let labels = picked.kept.iter().map(|row| row.label.clone());
    let own_rows = labels.filter(|_| reference.function.is_none()).collect();
    for row in &mut picked.kept {
        row.label.replace_range(..kernel.name.value.len(), &name);
    }
    if let Some(row) = unserved {
        let message = format!("the `reference` names no instance to compare {} with", row.label);
        let remedy =
            "give values that `matrix` and `where` have for every request and architecture";
        diagnostics.push(Diagnostic::warning(reference.span, message, remedy));
    }
    let template = Template { params: Some(params), ..with_function(template, reference) };
    let kernel = Kernel {
        name: Spanned { value: name, span: reference.span },
        body: Body::Template(template.into()),
        problems: Vec::new(),
        ..kernel.clone()
    };
    Some(ReferenceKernel {
        kernel,
        rows: picked,
        own_rows,
        tolerance_factor: reference.tolerance_factor,
    })
}

fn with_function(own: &Template, reference: &Reference) -> Template {
    let mut template =
        Template { prefer: Vec::new(), reference: None, symbol: None, ..own.clone() };
    if let Some(function) = &reference.function {
        (template.form, template.cpp) = (function.form, function.cpp.clone());
        template.launch.clone_from(&function.launch);
        template.includes.extend(function.includes.iter().cloned());
    }
    if template.form == Form::Global {
        template.args.retain(|argument| !matches!(argument.kind, ArgumentKind::Stream));
    }
    template
}

fn check_setting(setting: &Setting, preferred: &[Spanned<String>], rows: &Rows) -> Result<()> {
    let Spanned { value: axis, span } = &setting.axis;
    if preferred.iter().any(|it| it.value == *axis) {
        let scope = rows.vocabulary.without_row();
        let errors = setting.expr().map(|expr| runtime::check(expr, &scope, &[]));
        return errors.into_iter().flatten().next().map_or(Ok(()), Err);
    }
    Err(match rows.vocabulary.is_axis(axis) {
        true => Diagnostic::error(
            *span,
            format!("the `reference` cannot set `{axis}`, because `prefer` does not"),
            "remove it: each request is compared with the reference for that same request",
        ),
        false => {
            let known = preferred.iter().map(|it| it.value.as_str()).chain(keys::REFERENCE);
            let message = format!("`{axis}` is neither a key of `reference` nor an axis");
            Diagnostic::error(*span, message, suggest(axis, known))
        }
    })
}

/// Another function need not read the axes that change only speed, so it may leave them open.
fn check_names_one_instance(reference: &Reference, preferred: &[Spanned<String>]) -> Result<()> {
    let is_set =
        |axis: &&Spanned<String>| reference.settings.iter().any(|it| it.axis.value == axis.value);
    match preferred.iter().find(|axis| !is_set(axis)).filter(|_| reference.function.is_none()) {
        Some(Spanned { value: axis, .. }) => Err(Diagnostic::error(
            reference.span,
            format!("this `reference` does not set `{axis}`, so it could be several instances"),
            "set every axis that `prefer` sets",
        )),
        None => Ok(()),
    }
}

/// Takes the first row that the reference names, for each request and architecture. Also returns a
/// row that is left with no reference, if there is one.
fn pick_rows<'a, 'r>(
    reference: &Reference,
    rows: &'r Rows<'a>,
    request_axes: &[Spanned<String>],
) -> Result<(Rows<'a>, Option<&'r Row>)> {
    let request = |row: &'r Row| -> Vec<Option<&'r Value>> {
        request_axes.iter().map(|axis| row.get(&axis.value).map(|it| &it.value)).collect()
    };
    let mut served: HashMap<_, HashSet<Arch>> = HashMap::new();
    let (mut kept, mut dropped) = (Vec::new(), rows.dropped.clone());
    for row in &rows.kept {
        let mut archs = Vec::new();
        if is_named(row, &reference.settings, rows, reference.span)? {
            let served = served.entry(request(row)).or_default();
            archs.extend(row.archs.iter().filter(|arch| served.insert(**arch)));
        }
        // The other rows still shape the signature. `--only` must not take the reference away.
        let list = if archs.is_empty() { &mut dropped } else { &mut kept };
        list.push(Row { archs, trimmed: None, unit: None, ..row.clone() });
    }
    let is_served = |row: &&'r Row| {
        served.get(&request(row)).is_some_and(|all| row.archs.iter().all(|it| all.contains(it)))
    };
    let own = Rows { kept, dropped, is_complete: true, vocabulary: rows.vocabulary.clone() };
    Ok((own, rows.kept.iter().find(|row| !is_served(row))))
}

fn is_named(row: &Row, settings: &[Setting], rows: &Rows, span: Span) -> Result<bool> {
    for Setting { axis, value } in settings {
        let wanted = match value {
            SettingValue::Written(value) => Some(value.value.clone()),
            SettingValue::Computed(expr) => {
                let residual = runtime::specialize(expr, &rows.vocabulary.of(row), &[])?;
                residual.known().cloned()
            }
        };
        let is_equal = |(own, wanted): (&Spanned<Value>, Value)| {
            own.value == wanted || operators::equals(&own.value, &wanted, span).unwrap_or(false)
        };
        if !row.get(&axis.value).zip(wanted).is_some_and(is_equal) {
            return Ok(false);
        }
    }
    Ok(true)
}
