//! Writes what `slim` prints.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use kernsmith_audit::slim::{FileReport, Options, Report};
use serde::Serialize;

use super::Written;
use crate::audit::text::{escape_hidden, percent, size};
use crate::output::{counted, grouped, table};

const LISTED_FILES: usize = 25;

/// This is the JSON of `--split`. It has the keys of one copy, for all the wheels together.
#[derive(Serialize)]
pub struct Split<'a> {
    #[serde(flatten)]
    together: Report,
    wheels: &'a [Written],
}

impl<'a> Split<'a> {
    pub fn of(wheels: &'a [Written]) -> Split<'a> {
        let reports = || wheels.iter().map(|wheel| &wheel.report);
        let together = Report {
            after_bytes: reports().map(|report| report.after_bytes).sum(),
            files: reports().flat_map(|report| report.files.clone()).collect(),
            oldest_driver: reports().filter_map(|report| report.oldest_driver).max(),
            ..wheels[0].report.clone()
        };
        Split { together, wheels }
    }
}

pub fn of(written: &[Written], input: &Path, options: &Options) -> String {
    let copies = written.iter().map(|written| copy(written, input));
    copies.chain(cautions(written, options)).collect::<Vec<_>>().join("\n\n")
}

fn copy(Written { output, report }: &Written, input: &Path) -> String {
    let name = |file: &FileReport| {
        let within =
            Path::new(&file.name).strip_prefix(input).ok().filter(|it| *it != Path::new(""));
        escape_hidden(&within.map_or(file.name.as_str().into(), Path::to_string_lossy))
    };
    let Report { before_bytes: before, after_bytes: after, files, .. } = report;
    let share = percent(*after as f64 / (*before).max(1) as f64);
    let output = escape_hidden(output);
    let mut parts = vec![format!(
        "{output}: {} ({} bytes), which is {share} of {}.",
        size(*after),
        grouped(*after),
        size(*before)
    )];

    let is_changed = |it: &&FileReport| {
        (it.after_bytes, it.after_modules) != (it.before_bytes, it.before_modules)
    };
    let mut changed: Vec<_> = files.iter().filter(is_changed).collect();
    changed.sort_by_key(|file| Reverse(file.before_bytes.saturating_sub(file.after_bytes)));
    let row = |file: &&FileReport| {
        let modules = format!(
            "{} of {}",
            grouped(file.after_modules as u64),
            grouped(file.before_modules as u64)
        );
        [name(file), size(file.before_bytes), size(file.after_bytes), modules]
    };
    let heading = ["file", "before", "after", "modules kept"].map(String::from);
    parts.push(match changed.len() {
        0 => "Nothing was changed.".into(),
        _ => {
            table([heading].into_iter().chain(changed.iter().take(LISTED_FILES).map(row)), 3)
                + &more(changed.len())
        }
    });

    let list = |title: &str, lines: Vec<String>| {
        let shown: String =
            lines.iter().take(LISTED_FILES).map(|line| format!("\n  {line}")).collect();
        (!lines.is_empty()).then(|| format!("{title}{shown}{}", more(lines.len())))
    };
    let unserved = files.iter().filter(|file| !file.unserved_containers.is_empty()).map(|file| {
        let archs: BTreeSet<&str> =
            file.unserved_containers.iter().flat_map(|it| &it.archs).map(|it| &**it).collect();
        let count = counted(file.unserved_containers.len(), "container");
        format!("{}: {count}, with code for {}", name(file), Vec::from_iter(archs).join(", "))
    });
    parts.extend(list(
        "These containers serve none of the GPUs, and are now empty:",
        unserved.collect(),
    ));
    let nvidia = files
        .iter()
        .filter(|file| file.is_nvidia)
        .map(|it| format!("{}: {}", name(it), size(it.before_bytes)));
    let title = "NVIDIA's licence forbids passing on changed copies of these, so only `--nvidia` changes them:";
    parts.extend(list(title, nvidia.collect()));
    let notes = files.iter().flat_map(|file| file.notes.iter().map(move |note| (file, note)));
    parts.extend(list(
        "Notes:",
        notes.map(|(file, note)| format!("{}: {}", name(file), escape_hidden(note))).collect(),
    ));
    parts.join("\n\n")
}

fn more(count: usize) -> String {
    match count.saturating_sub(LISTED_FILES) {
        0 => String::new(),
        more => format!("\nAnd {} more: `--json` lists all.", grouped(more as u64)),
    }
}

/// Says what a user of the copy must know.
pub fn cautions(written: &[Written], options: &Options) -> Vec<String> {
    let mut cautions = Vec::new();
    if let Some(driver) = written.iter().filter_map(|it| it.report.oldest_driver).max() {
        cautions.push(format!("The oldest driver that can load the compressed code is {driver}."));
    }
    let mut files = written.iter().flat_map(|it| &it.report.files);
    let has_dropped = files.any(|file| file.after_modules < file.before_modules);
    let Some(recording) = options.recording.filter(|_| has_dropped) else { return cautions };
    cautions.push(
        "A launch from a dropped module fails with CUDA's error, so the program must check its \
         launches.\nTo keep more, run more of the original program under `kernsmith record` with \
         the same file, and slim again."
            .into(),
    );
    let unrecorded: Vec<_> =
        options.gpus.difference(&recording.gpus).map(|sm| format!("sm_{sm}")).collect();
    if !unrecorded.is_empty() {
        cautions.push(format!(
            "No run was recorded on {}, so the recording drops nothing that serves it.",
            unrecorded.join(" or ")
        ));
    }
    cautions
}
