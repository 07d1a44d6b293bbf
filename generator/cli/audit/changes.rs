//! Makes the tables of `--diff` and `--what-if`.

use kernsmith_audit::report::{Change, Diff, Sizes, WhatIf};

use super::content::note_omitted_rows;
use super::table::{Labels, Row, Table};
use super::text::{change, mark_estimate, size};
use crate::output::grouped;

pub fn diff(diff: &Diff, most: usize) -> Vec<Table> {
    let mut whole = totals("What changed", diff.before, diff.after, false);
    let lists = [("arch", &diff.archs), ("template", &diff.templates), ("kernel", &diff.kernels)];
    let lists = lists.into_iter().filter(|(_, changes)| !changes.is_empty());
    let lists: Vec<_> =
        lists.map(|(key, changes)| list(&format!("Change by {key}"), changes, most)).collect();
    if lists.is_empty() {
        whole.remark("No architecture, template or kernel changed in size.");
    }
    let mut parts = Table::new("Change by part", "name", &["bytes"]);
    parts.rows.extend(diff.parts.iter().take(most).map(|it| {
        let [old, new] = [it.before, it.after].map(|share| share.unwrap_or_default().stored_bytes);
        Row::new(&it.name, [change(old, new, size)])
    }));
    note_omitted_rows(&mut parts, diff.parts.len().saturating_sub(most), None);
    let parts = (!diff.parts.is_empty()).then_some(parts);
    [whole].into_iter().chain(parts).chain(lists).collect()
}

pub fn what_if(what_if: &WhatIf) -> Vec<Table> {
    let title = format!("What if `{}`", what_if.changes.join("`, `"));
    let mut whole = totals(&title, what_if.before, what_if.after, what_if.file_is_estimate);
    what_if.notes.iter().for_each(|note| whole.remark(note));
    what_if.slim.iter().for_each(|command| whole.remark(&format!("`{command}` writes this.")));
    let archs = (!what_if.archs.is_empty())
        .then(|| list("What would change, by arch", &what_if.archs, usize::MAX));
    [whole].into_iter().chain(archs).collect()
}

fn totals(title: &str, before: Sizes, after: Sizes, file_is_estimate: bool) -> Table {
    let row = |label, before: u64, after: u64, is_estimate| {
        let ratio = match before {
            0 => "-".to_owned(),
            _ if after == before => "0%".to_owned(),
            _ => format!("{:+.1}%", (after as f64 / before as f64 - 1.0) * 1e2),
        };
        let [after, by] = [grouped(after), change(before, after, size)];
        Row::new(
            label,
            [
                grouped(before),
                mark_estimate(after, is_estimate),
                mark_estimate(by, is_estimate),
                ratio,
            ],
        )
    };
    let rows = vec![
        row("file", before.file_bytes, after.file_bytes, file_is_estimate),
        row("stored device code", before.stored_bytes, after.stored_bytes, false),
        row("raw device code", before.raw_bytes, after.raw_bytes, false),
    ];
    let table = Table::new(title, "bytes of", &["before", "after", "change", "%"]);
    Table { rows, labels: Labels::Prose, ..table }
}

fn list(title: &str, changes: &[Change], most: usize) -> Table {
    let mut table = Table::new(title, "name", &["stored", "raw", "kernels", "state"]);
    table.rows.extend(changes.iter().take(most).map(|it| {
        let state = match (it.before, it.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let (old, new) = (it.before.unwrap_or_default(), it.after.unwrap_or_default());
        let stored =
            mark_estimate(change(old.stored_bytes, new.stored_bytes, size), it.stored_is_estimate);
        let kernels = change(old.kernels as u64, new.kernels as u64, grouped);
        let raw = change(old.raw_bytes, new.raw_bytes, size);
        Row::new(&it.name, [stored, raw, kernels, state.to_owned()])
    }));
    note_omitted_rows(&mut table, changes.len().saturating_sub(most), None);
    table
}
