//! Prints rows into the files that the kernels' `files` describe.
//!
//! A row that `--usage`, `--only` or `--skip` leaves out is still listed. A call then reaches its
//! stub, and never falls through to another row.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Scope, Value, names, operators, print_cpp};
use kernsmith_spec::{Each, Layout, Listing, Spec, Text};

use super::rows::{Row, Rows};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Returns each file's text by its path. Kernels that name one file write it in the spec's order.
pub(super) fn print(
    spec: &Spec,
    all_rows: &[Rows],
    diagnostics: &mut Diagnostics,
) -> BTreeMap<String, String> {
    let mut files: BTreeMap<String, String> = BTreeMap::new();
    let own = ["h", "cuh"].map(|extension| format!("{}.{extension}", spec.name.value));
    for (kernel, rows) in spec.kernels.iter().zip(all_rows).filter(|(_, rows)| rows.is_complete) {
        for listing in &kernel.files {
            let (path, scope) = (&listing.path.value, rows.vocabulary.without_row());
            let mut errors: Vec<_> =
                listing.exprs().flat_map(|it| names::check(it, &scope)).collect();
            let is_within = |inner: &str, outer: &str| inner.starts_with(&format!("{outer}/"));
            let nests = |other: &&String| is_within(path, other) || is_within(other, path);
            if let Some(other) =
                own.iter().find(|it| *it == path).or(files.keys().chain(&own).find(nests))
            {
                let message = format!("`{path}` would be in the way of `{other}`");
                errors.push(Diagnostic::error(listing.path.span, message, "choose another name"));
            }
            if errors.is_empty() {
                let text = diagnostics.take(part(listing, rows)).unwrap_or_default();
                files.entry(path.clone()).or_default().push_str(&text);
            }
            errors.into_iter().for_each(|error| diagnostics.push_once(error));
        }
    }
    files
}

fn part(listing: &Listing, rows: &Rows) -> Result<String> {
    let frame = frame(&listing.layout, &rows.vocabulary.without_row())?;
    let text = framed(frame, &listing.layout.each, &listed_rows(listing, rows)?, rows)?;
    Ok(if text.is_empty() { text } else { as_line(text) })
}

/// The texts of `before`, `between` and `after`.
type Frame = [Option<String>; 3];

fn frame(layout: &Layout, scope: &dyn Scope) -> Result<Frame> {
    let print = |text: Option<&Text>| text.map(|text| print_cpp(&text.value, scope)).transpose();
    let [before, between, after] = layout.frame().map(print);
    Ok([before?, between?, after?])
}

fn framed(frame: Frame, each: &Each, listed: &[&Row], rows: &Rows) -> Result<String> {
    let ([before, between, after], items) = (frame, items(each, listed, rows)?);
    Ok(match between {
        Some(between) => before.into_iter().chain([items.join(&between)]).chain(after).collect(),
        None => before.into_iter().chain(items).chain(after).map(as_line).collect(),
    })
}

fn as_line(text: String) -> String {
    if text.ends_with('\n') { text } else { text + "\n" }
}

/// Rows that print the same text are listed once. A group stands where its first row would.
fn items(each: &Each, listed: &[&Row], rows: &Rows) -> Result<Vec<String>> {
    match each {
        Each::Row(text) => {
            let texts = listed.iter().map(|row| print_cpp(&text.value, &rows.vocabulary.of(row)));
            Ok(texts.collect::<Result<IndexSet<_>>>()?.into_iter().collect())
        }
        Each::Group(layout) => {
            let mut groups: IndexMap<Frame, Vec<&Row>> = IndexMap::new();
            for row in listed {
                groups.entry(frame(layout, &rows.vocabulary.of(row))?).or_default().push(row);
            }
            let print = |(frame, group): (_, Vec<_>)| framed(frame, &layout.each, &group, rows);
            groups.into_iter().map(print).collect()
        }
    }
}

fn listed_rows<'a>(listing: &Listing, rows: &'a Rows) -> Result<Vec<&'a Row>> {
    let mut sorted: Vec<(Vec<Value>, &Row)> = Vec::new();
    'rows: for row in &rows.kept {
        let scope = &rows.vocabulary.of(row);
        for condition in &listing.conditions {
            if !operators::truth(&eval_checked(condition, scope)?, condition.span)? {
                continue 'rows;
            }
        }
        let keys = listing.order.iter().map(|key| eval_checked(key, scope));
        sorted.push((keys.collect::<Result<_>>()?, row));
    }
    sorted.sort_by(|(one, _), (other, _)| {
        let mut orders = one.iter().zip(other).map(|(one, other)| compare(one, other));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    Ok(sorted.into_iter().map(|(_, row)| row).collect())
}

/// Numbers go by their values, and come before everything else, which goes by its text.
fn compare(one: &Value, other: &Value) -> Ordering {
    match (one.as_float(), other.as_float()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        (None, None) => one.to_string().cmp(&other.to_string()),
        (one, other) => one.is_none().cmp(&other.is_none()),
    }
}
