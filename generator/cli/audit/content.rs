//! Chooses what a report's tables say.

use kernsmith_audit::report::{ArchResources, Finding, Group, Grouping, Report, Used};
use kernsmith_binary::model::{Part, Unread};

use super::table::{Document, Labels, NoteKind, Priority, Row, Table};
use super::text::{escape_hidden, mark_estimate, shell_word, size};
use super::{budget, changes};
use crate::output::{counted, grouped};

const EXAMPLES: usize = 2;

/// The most rows that a list, or the table of findings, may show.
#[derive(Clone, Copy)]
pub struct Lengths {
    pub rows: usize,
    pub findings: usize,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub lengths: Lengths,
    /// The overview shows these templates and the findings. Flags that ask a question turn it off.
    pub templates: Option<&'a Grouping>,
    /// If this is set, the tables that would crowd a terminal are added.
    pub is_complete: bool,
}

pub fn document(report: &Report, view: View) -> Document {
    let Lengths { rows, findings } = view.lengths;
    let is_brief = !view.is_complete && rows != usize::MAX;
    let breakdown = |title, all: &[Part]| match is_brief {
        true => parts(title, &with_small_parts_merged(all)),
        false => parts(title, all),
    };
    let mut tables = vec![breakdown("Where the bytes are", &report.breakdown)];
    if !report.unpacked_breakdown.is_empty() {
        tables.push(breakdown("With packages unpacked", &report.unpacked_breakdown));
    }
    if report.files.len() > 1 && view.is_complete {
        tables.push(files(report, rows));
    }
    if !report.archs.is_empty() {
        tables.push(archs(report));
        if view.is_complete {
            tables.push(parts("Inside the raw device code", &report.raw_breakdown));
        }
    }
    if view.templates.is_none() {
        tables.iter_mut().for_each(|table| table.priority = Priority::Background);
    }
    if !report.archs.is_empty() {
        let is_new = |it: &&Grouping| report.by.iter().all(|asked| asked.key != it.key);
        let groupings = view.templates.filter(is_new).into_iter().chain(&report.by);
        tables.extend(groupings.map(|grouping| groups(grouping, report, rows)));
        if view.is_complete && !report.duplicates.is_empty() {
            tables.push(duplicates(report, rows));
        }
        tables.extend(view.templates.map(|_| findings_table(report, findings)));
    }
    tables.extend(unread("Not read", &report.unread, rows));
    if let Some(diff) = &report.diff {
        tables.extend(unread("Not read in the old files", &diff.unread, rows));
    }
    tables.extend(report.diff.iter().flat_map(|diff| changes::diff(diff, rows)));
    tables.extend(report.what_if.iter().flat_map(changes::what_if));
    tables.extend(report.budgets.iter().map(budget::table));
    let mut summary = summary(report);
    if let Some(Used { used_bytes, unused_bytes }) = report.device.used {
        let (used, unused) = (size(used_bytes), size(unused_bytes));
        summary.push(format!(
            "The recorded runs used {used} of the stored device code, and left {unused} unused."
        ));
    }
    if let Some(first) = report.unmapped.first() {
        let (files, first) = (counted(report.unmapped.len(), "file"), escape_hidden(first));
        summary.push(format!(
            "Mapped by no recorded process, and so all unused: {files}, such as {first}."
        ));
    }
    if !report.unread.is_empty() {
        let files = counted(report.unread.len(), "file");
        summary.push(format!("Not read, and so not counted as device code: {files}."));
    }
    Document { subject: subject(report), summary, tables }
}

fn subject(report: &Report) -> String {
    match &report.files[..] {
        [only] => escape_hidden(only.name.rsplit('/').next().unwrap_or_default()),
        files => counted(files.len(), "file"),
    }
}

fn summary(report: &Report) -> Vec<String> {
    let whole = format!("{} ({} bytes)", size(report.file_bytes), grouped(report.file_bytes));
    if report.archs.is_empty() {
        let scope = if report.unread.is_empty() { "" } else { " in what was read" };
        return vec![format!("{whole}, with no device code{scope}.")];
    }
    let device = &report.device;
    let kinds = [(device.cubins, "cubin"), (device.ptx, "PTX module"), (device.lto, "LTO module")];
    let mut counts = vec![counted(device.containers, "container")];
    counts.extend(kinds.iter().filter(|it| it.0 > 0).map(|&(count, noun)| counted(count, noun)));
    let (stored, raw) = (size(device.stored_bytes), size(device.raw_bytes));
    let counts = counts[usize::from(device.containers == 0)..].join(", ");
    let device = format!("{stored} stored, {raw} raw; {counts}.");
    match report.unpacked_breakdown.iter().map(|part| part.bytes).sum() {
        0 => vec![format!("{whole} in all."), format!("Device code: {device}")],
        unpacked => vec![
            format!("{whole} in all, and {} unpacked.", size(unpacked)),
            format!("Device code in the unpacked files: {device}"),
        ],
    }
}

fn parts(title: &str, parts: &[Part]) -> Table {
    let total = parts.iter().map(|part| part.bytes).sum();
    let row =
        |part: &Part| Row::new(&part.name, [grouped(part.bytes)]).with_share(part.bytes, total);
    let rows = parts.iter().filter(|part| part.bytes > 0).map(row).collect();
    Table { rows, labels: Labels::Prose, ..Table::new(title, "part", &["bytes"]) }
}

/// Merges the parts below a thousandth of the total into one, so that the sum stays exact.
fn with_small_parts_merged(parts: &[Part]) -> Vec<Part> {
    let total: u64 = parts.iter().map(|part| part.bytes).sum();
    let (small, mut large): (Vec<_>, _) =
        parts.iter().cloned().partition(|it| it.bytes < total / 1000);
    if small.len() < 2 {
        return parts.to_vec();
    }
    let bytes = small.iter().map(|part| part.bytes).sum();
    large.push(Part::new(counted(small.len(), "smaller part"), bytes));
    large
}

fn files(report: &Report, most: usize) -> Table {
    let mut files = report.files.clone();
    files.sort_by_key(|file| std::cmp::Reverse(file.bytes));
    let mut table =
        Table { labels: Labels::Names, label_heading: "file", ..parts("Files", &files) };
    let left_out = table.rows.len().saturating_sub(most);
    table.rows.truncate(most);
    note_omitted_rows(&mut table, left_out, None);
    table
}

fn unread(title: &str, all: &[Unread], most: usize) -> Option<Table> {
    let mut table = Table::new(title, "file", &["bytes"]);
    let row = |it: &Unread| Row::new(&format!("{}: {}", it.name, it.what), [grouped(it.bytes)]);
    table.rows.extend(all.iter().take(most).map(row));
    note_omitted_rows(&mut table, all.len().saturating_sub(most), None);
    table.remark("These may hold device code. Unpack them, and audit the folder.");
    (!all.is_empty()).then_some(table)
}

fn archs(report: &Report) -> Table {
    let headings = ["stored", "raw", "modules", "kernels"];
    let mut table = Table::new("Architectures", "architecture", &headings);
    table.headings.extend(usage_headings(report));
    table.rows.extend(report.archs.iter().map(|arch| {
        let figures = [arch.stored_bytes, arch.raw_bytes, arch.count as u64, arch.kernels as u64];
        let used = arch.used.iter().flat_map(|it| [it.used_bytes, it.unused_bytes]);
        let figures: Vec<_> = figures.into_iter().chain(used).map(grouped).collect();
        let row = Row::new(&format!("{} {}", arch.arch, arch.kind), figures);
        row.with_share(arch.stored_bytes, report.device.stored_bytes)
    }));
    table
}

fn usage_headings(report: &Report) -> impl Iterator<Item = &'static str> {
    report.device.used.into_iter().flat_map(|_| ["used", "unused"])
}

pub fn stored(group: &Group) -> String {
    mark_estimate(size(group.stored_bytes), group.stored_is_estimate)
}

fn groups(grouping: &Grouping, report: &Report, most: usize) -> Table {
    let (shown, rest) = grouping.groups.split_at(most.min(grouping.groups.len()));
    let mut table =
        Table::new(&format!("By {}", grouping.key), "name", &["stored", "raw", "kernels"]);
    table.headings.extend(usage_headings(report));
    let has_resources = shown.iter().any(|group| !group.resources.is_empty());
    if has_resources {
        table.headings.extend(["regs", "shared", "stack"]);
    }
    for group in shown {
        let mut figures = vec![stored(group), size(group.raw_bytes), grouped(group.kernels as u64)];
        if report.device.used.is_some() {
            let Used { used_bytes, unused_bytes } = group.used.unwrap_or_default();
            figures.extend([used_bytes, unused_bytes].map(size));
        }
        if has_resources {
            let highest = |of: fn(&ArchResources) -> u32| {
                group.resources.iter().map(of).max().map_or("-".into(), |it| grouped(it.into()))
            };
            figures.push(highest(|it| it.registers));
            figures.push(highest(|it| it.shared_bytes));
            figures.push(highest(|it| it.stack_bytes));
        }
        let row = Row::new(&group.name, figures);
        table.rows.push(row.with_share(group.stored_bytes, report.device.stored_bytes));
    }
    let is_estimate = rest.iter().any(|group| group.stored_is_estimate);
    let bytes = mark_estimate(size(rest.iter().map(|group| group.stored_bytes).sum()), is_estimate);
    note_omitted_rows(&mut table, rest.len(), (!grouping.overlaps).then_some(bytes));
    if shown.is_empty() {
        table.remark("Nothing matches.");
    } else if grouping.overlaps {
        table.remark("A kernel may count in several rows, so they do not add up.");
    }
    if shown.iter().any(|group| group.resources.len() > 1) {
        table.remark("Registers, shared and stack bytes are the highest of any architecture.");
    }
    table
}

fn duplicates(report: &Report, most: usize) -> Table {
    let mut table = Table::new("Identical copies", "name", &["raw, wasted", "raw, each", "copies"]);
    table.rows.extend(report.duplicates.iter().take(most).map(|it| {
        let figures = [size(it.raw_bytes), size(it.each_bytes), grouped(it.copies as u64)];
        Row::new(&format!("{} {}: {}", it.arch, it.kind, it.name), figures)
    }));
    note_omitted_rows(&mut table, report.duplicates.len().saturating_sub(most), None);
    table
}

fn findings_table(report: &Report, most: usize) -> Table {
    let mut table = Table::new("What to cut", "finding", &["stored", "raw"]);
    table.labels = Labels::Prose;
    let shown = report.findings.iter().enumerate().take(most);
    table.rows.extend(shown.map(|(at, finding)| finding_row(finding, &report.findings[..at])));
    note_omitted_rows(&mut table, report.findings.len().saturating_sub(most), None);
    match report.findings.len() {
        0 => table.remark("No waste was found."),
        1 => {}
        _ => table.remark("Savings overlap, so they do not add up."),
    }
    if !report.findings.is_empty() && !report.unpacked_breakdown.is_empty() {
        table.remark(
            "These are unpacked bytes. A package shrinks by less, and hardly at all from \
             compression: `--what-if` estimates its new size.",
        );
    }
    table
}

fn finding_row(finding: &Finding, earlier: &[Finding]) -> Row {
    let stored = mark_estimate(size(finding.stored_bytes), finding.stored_is_estimate);
    let mut row = Row::new(&finding.title, [stored, size(finding.raw_bytes)]);
    finding.examples.iter().take(EXAMPLES).for_each(|it| row.note(NoteKind::Example, it));
    match earlier.iter().find(|other| other.remedy == finding.remedy) {
        Some(other) => row.note(NoteKind::Remedy, &format!("As for “{}”.", other.title)),
        None => row.note(NoteKind::Remedy, &finding.remedy),
    }
    if let Some(change) = &finding.what_if {
        row.note(NoteKind::Flag, &format!("--what-if {}", shell_word(change)));
    }
    finding.slim.iter().for_each(|command| row.note(NoteKind::Command, command));
    row
}

pub fn note_omitted_rows(table: &mut Table, count: usize, stored: Option<String>) {
    if count > 0 {
        let stored = stored.map(|bytes| format!(", {bytes} stored")).unwrap_or_default();
        table.remark(&format!("And {} more{stored}: `--top 0` lists all.", grouped(count as u64)));
    }
}
