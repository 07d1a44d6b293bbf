//! Prints rows into the files that the kernels' `files` describe.
//!
//! A row that `--usage`, `--only` or `--skip` leaves out is still listed. A call then reaches its
//! stub, and never falls through to another row.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Value, names, operators, print_cpp};
use kernsmith_spec::{Listing, Spec, Text};

use super::rows::Rows;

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
    let fixed = |text: &Option<Text>| {
        let scope = rows.vocabulary.without_row();
        text.as_ref().map(|text| print_cpp(&text.value, &scope)).transpose()
    };
    let (before, after) = (fixed(&listing.before)?, fixed(&listing.after)?);
    let items = items(listing, rows)?;
    let parts: Vec<String> = match fixed(&listing.between)? {
        Some(between) => {
            vec![before.into_iter().chain([items.join(&between)]).chain(after).collect()]
        }
        None => before.into_iter().chain(items).chain(after).collect(),
    };
    Ok(parts
        .into_iter()
        .map(|part| if part.ends_with('\n') { part } else { part + "\n" })
        .collect())
}

/// Rows that print the same text are listed once.
fn items(listing: &Listing, rows: &Rows) -> Result<Vec<String>> {
    let mut sorted: Vec<(Vec<Value>, String)> = Vec::new();
    'rows: for row in &rows.kept {
        let scope = &rows.vocabulary.of(row);
        for condition in &listing.conditions {
            if !operators::truth(&eval_checked(condition, scope)?, condition.span)? {
                continue 'rows;
            }
        }
        let keys = listing.order.iter().map(|key| eval_checked(key, scope));
        sorted.push((keys.collect::<Result<_>>()?, print_cpp(&listing.each.value, scope)?));
    }
    sorted.sort_by(|(one, _), (other, _)| {
        let mut orders = one.iter().zip(other).map(|(one, other)| compare(one, other));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    let mut seen = HashSet::new();
    Ok(sorted.into_iter().map(|(_, text)| text).filter(|text| seen.insert(text.clone())).collect())
}

/// Numbers go by their values, and come before everything else, which goes by its text.
fn compare(one: &Value, other: &Value) -> Ordering {
    match (one.as_float(), other.as_float()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        (None, None) => one.to_string().cmp(&other.to_string()),
        (one, other) => one.is_none().cmp(&other.is_none()),
    }
}
