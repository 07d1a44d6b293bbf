//! Gives a row file's columns the letter case in which their kernel names them.

use std::collections::{BTreeMap, BTreeSet};

use crate::dtype::Dtype;
use crate::expr::{Expr, Kind, Value};
use crate::{
    ArgumentKind, AxisValues, Body, Kernel, Launch, Let, Listing, Piece, SettingValue, Template,
};

/// A set of axes' names, each with the names of its fields.
#[derive(Default)]
struct Names(BTreeMap<String, Names>);

/// The new name of each axis or field that changes, or that has a field which does.
#[derive(Default)]
struct Renames(BTreeMap<String, (String, Renames)>);

/// Renames the columns, except that a name which already means something keeps that meaning.
pub fn match_columns(kernel: &mut Kernel, lets: &[Let]) {
    let mut columns = Names::default();
    for (name, value) in cells(kernel) {
        columns.add_value(name, value);
    }
    let mut wanted = mentions(kernel);
    if !wanted.0.keys().all(|name| columns.0.contains_key(name)) {
        let mut bound = bound_names(kernel, lets);
        bound.extend(cells(kernel).flat_map(|(_, value)| value.words()));
        wanted.0.retain(|name, _| {
            columns.0.contains_key(name) || !bound.contains(&**name) && Dtype::parse(name).is_none()
        });
    }
    // A family's axes are in lower case, and it refuses a column that nothing uses.
    let is_family = matches!(kernel.body, Body::Family(_));
    let renames = Renames::new(&columns, &wanted, is_family, &bound_names(kernel, lets));
    if renames.0.is_empty() {
        return;
    }
    for axis in kernel.matrix.iter_mut().flat_map(|row| &mut row.axes) {
        if let AxisValues::Listed(values) = &mut axis.values {
            renames.apply(&mut axis.name.value, &mut values[0].value);
        }
    }
}

fn cells(kernel: &Kernel) -> impl Iterator<Item = (&str, &Value)> {
    kernel.axes().filter_map(|axis| match &axis.values {
        AxisValues::Listed(values) => Some((&*axis.name.value, &values.first()?.value)),
        AxisValues::Computed(_) => None,
    })
}

impl Renames {
    /// Matches columns to the `wanted` names. A column that matches none goes to lower case if
    /// `lowers` is set, or if all the matched columns do.
    fn new(columns: &Names, wanted: &Names, lowers: bool, bound: &BTreeSet<&str>) -> Renames {
        let mut matches = BTreeMap::new();
        for column in columns.0.keys() {
            let mut names = wanted.alike(column).filter(|name| !columns.0.contains_key(*name));
            if wanted.0.contains_key(column) {
                matches.insert(column, column);
            } else if let (Some(name), None) = (names.next(), names.next())
                && columns.alike(column).filter(|it| !wanted.0.contains_key(*it)).count() == 1
            {
                matches.insert(column, name);
            }
        }
        let is_lowered = |old: &str, new: &str| old != new && new == old.to_ascii_lowercase();
        let lowers =
            lowers || !matches.is_empty() && matches.iter().all(|(old, new)| is_lowered(old, new));

        let mut renames = Renames::default();
        for (column, fields) in &columns.0 {
            let lower = column.to_ascii_lowercase();
            let is_free = || columns.alike(column).count() == 1 && !bound.contains(&*lower);
            let name = match matches.get(column) {
                Some(name) => name,
                None if lowers && is_free() => &lower,
                None => column,
            };
            let none = Names::default();
            let wanted = wanted.0.get(name).unwrap_or(&none);
            let inner = Renames::new(fields, wanted, lowers, &BTreeSet::new());
            if name != column || !inner.0.is_empty() {
                renames.0.insert(column.clone(), (name.clone(), inner));
            }
        }
        renames
    }

    fn apply(&self, name: &mut String, value: &mut Value) {
        let Some((new, inner)) = self.0.get(name) else { return };
        name.clone_from(new);
        if let Value::Record(fields) = value {
            let mut renamed = fields.to_vec();
            renamed.iter_mut().for_each(|(name, value)| inner.apply(name, value));
            *fields = renamed.into();
        }
    }
}

impl Names {
    fn add(&mut self, name: &str) -> &mut Names {
        // This avoids `entry`, which would copy the name again for every row.
        if !self.0.contains_key(name) {
            self.0.insert(name.to_owned(), Names::default());
        }
        self.0.get_mut(name).expect("it was just added")
    }

    fn add_value(&mut self, name: &str, value: &Value) {
        let own = self.add(name);
        if let Value::Record(fields) = value {
            fields.iter().for_each(|(name, value)| own.add_value(name, value));
        }
    }

    /// Adds the fields that `tile.warp.m` reads, if `tile` is one of these names.
    fn add_fields(&mut self, expr: &Expr) -> Option<&mut Names> {
        match &expr.kind {
            Kind::Name(name) => self.0.get_mut(name),
            Kind::Field(base, field) => Some(self.add_fields(base)?.add(&field.value)),
            _ => None,
        }
    }

    fn alike<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a String> {
        self.0.keys().filter(move |own| own.eq_ignore_ascii_case(name))
    }
}

fn template(kernel: &Kernel) -> Option<&Template> {
    match &kernel.body {
        Body::Template(template) => Some(template),
        Body::Family(_) => None,
    }
}

/// Collects every name that the kernel uses in a place where an axis could stand.
fn mentions(kernel: &Kernel) -> Names {
    let mut names = Names::default();
    let mut texts: Vec<_> =
        kernel.defines.iter().map(|(_, text)| text).chain(&kernel.unit).collect();
    let mut exprs: Vec<&Expr> = kernel.conditions.iter().chain(kernel.family_exprs()).collect();
    exprs.extend(kernel.files.iter().flat_map(Listing::exprs));
    if let Some(template) = template(kernel) {
        texts.extend(&template.symbol);
        texts.extend(template.includes.iter().chain(&template.declare).chain([&template.cpp]));
        for argument in &template.args {
            match &argument.kind {
                ArgumentKind::Scalar(element) => exprs.push(element),
                ArgumentKind::Buffer { element, length, .. } => exprs.extend([element, length]),
                ArgumentKind::Struct { cpp, .. } => texts.push(cpp),
                ArgumentKind::Workspace(bytes) => exprs.extend(bytes),
                ArgumentKind::Stream => {}
            }
        }
        exprs.extend(template.launch.iter().flat_map(Launch::exprs));
        exprs.extend(template.prefer.iter().filter_map(|rule| rule.when.as_ref()));
        let preferred = template.prefer.iter().flat_map(|rule| &rule.settings);
        for setting in template.select.iter().chain(preferred) {
            names.add(&setting.axis.value);
            match &setting.value {
                SettingValue::Computed(expr) => exprs.push(expr),
                SettingValue::Written(own) => names.add_value(&setting.axis.value, &own.value),
            }
        }
        for param in template.params.iter().flat_map(|params| &params.value) {
            names.add(&param.value);
        }
    }
    exprs.extend(texts.iter().flat_map(|text| &text.value).filter_map(Piece::expr));
    for expr in exprs {
        for name in expr.free_names() {
            names.add(name.value);
        }
        for part in expr.descendants().filter(|part| matches!(part.kind, Kind::Field(..))) {
            names.add_fields(part);
        }
    }
    names
}

/// Collects the names that have a meaning without the row file.
fn bound_names<'a>(kernel: &'a Kernel, lets: &'a [Let]) -> BTreeSet<&'a str> {
    let args = template(kernel).into_iter().flat_map(|it| &it.args).map(|it| &it.name);
    let inputs = kernel.inputs.iter().flat_map(|inputs| &inputs.value);
    let names = args.chain(inputs).chain(lets.iter().map(|binding| &binding.name));
    let words = lets.iter().flat_map(|binding| binding.value.words());
    names.map(|name| &*name.value).chain(["arch"]).chain(words).collect()
}
