//! Plans the copy of one file, by its format.

use std::collections::BTreeMap;

use kernsmith_binary::error::Result;
use kernsmith_binary::inventory::{self, Format, Input, archive};
use kernsmith_binary::limits;
use kernsmith_binary::rewrite::wheel::{Wheel, in_temporary_file};
use kernsmith_binary::rewrite::{self, Attempt, Refusal, Splice};

use super::read_back::Expected;
use super::report::FileReport;
use super::{Job, binary, nvidia};
use crate::usage;

pub(super) struct PlannedCopy {
    pub contents: Splice,
    pub expected: Expected,
}

#[derive(Default)]
pub(super) struct Slimmed {
    /// This is `None` if the file stays as it is.
    pub copy: Option<PlannedCopy>,
    pub files: Vec<FileReport>,
}

impl Slimmed {
    pub fn len(&self, original: &Input) -> u64 {
        self.copy.as_ref().map_or(original.len(), |copy| copy.contents.len())
    }
}

pub(super) fn can_rewrite(format: Format) -> bool {
    matches!(format, Format::Host | Format::Fatbin | Format::Archive | Format::Wheel)
}

/// Plans a file that the user named. Unlike one in a folder, it must have a known format.
pub(super) fn plan_named(input: &Input, job: &Job) -> Result<Slimmed> {
    let format = input.format()?;
    let mut report = report_of(input);
    let mut slimmed = if can_rewrite(format) {
        plan_as(format, input, job)?
    } else {
        report.before_modules = inventory::of_input(input)?.modules.len();
        report.leave_unchanged("only ELF files, archives, fat binaries and wheels are rewritten");
        Slimmed::default()
    };
    if slimmed.files.is_empty() {
        slimmed.files.push(report);
    }
    Ok(slimmed)
}

/// Plans a file that lies in a folder or a wheel.
pub(super) fn plan_found(input: &Input, job: &Job) -> Result<Slimmed> {
    match input.format()? {
        format if is_worth_reading(format, &input.name) => plan_as(format, input, job),
        format => Ok(Slimmed { copy: None, files: passed_over(format, &input.name, input.len()) }),
    }
}

/// Other zip files, such as saved models, are data that a program may read in any way.
fn is_worth_reading(format: Format, name: &str) -> bool {
    can_rewrite(format) && (format != Format::Wheel || name.to_lowercase().ends_with(".whl"))
}

/// Reports a file that is not rewritten, if it is device code or is large and may hide some.
fn passed_over(format: Format, name: &str, bytes: u64) -> Vec<FileReport> {
    const NOTABLE_BYTES: u64 = 1 << 20;
    let reason = match format {
        Format::Cubin | Format::Ptx => "it is one module, and no container",
        Format::Unknown => return Vec::new(),
        _ if bytes < NOTABLE_BYTES => return Vec::new(),
        _ => "its format is not rewritten; it may hold device code",
    };
    let mut report = FileReport { name: name.into(), before_bytes: bytes, ..FileReport::default() };
    report.leave_unchanged(reason);
    vec![report]
}

fn report_of(input: &Input) -> FileReport {
    let (name, bytes) = (input.name.clone(), input.len());
    FileReport { name, before_bytes: bytes, after_bytes: bytes, ..FileReport::default() }
}

fn plan_as(format: Format, input: &Input, job: &Job) -> Result<Slimmed> {
    let (mut report, mut files) = (report_of(input), Vec::new());
    let attempt = match format {
        _ if format.is_archive() && input.depth >= limits::NESTING => {
            Err(Refusal::NotUnderstood("it lies within too many packages"))
        }
        Format::Wheel => plan_wheel(input, job, &mut files),
        Format::Archive => plan_archive(input, job, &mut report),
        _ => binary::plan(input, job, &mut report),
    };
    let copy = match attempt {
        Ok(copy) => copy,
        Err(Refusal::Damaged(error)) => return Err(error),
        Err(Refusal::NotUnderstood(reason)) => {
            files.clear();
            report.leave_unchanged(reason);
            None
        }
    };
    report.after_bytes = copy.as_ref().map_or(input.len(), |copy| copy.contents.len());
    let is_changed = copy.is_some() && format != Format::Wheel;
    if is_changed || report.before_modules > 0 || report.is_nvidia || !report.notes.is_empty() {
        files.push(report);
    }
    Ok(Slimmed { copy, files })
}

fn plan_archive(input: &Input, job: &Job, report: &mut FileReport) -> Attempt<Option<PlannedCopy>> {
    if !job.options.changes_nvidia
        && nvidia::is_closed(&usage::installed_path(job.input, &input.name))
    {
        report.before_modules = inventory::of_input(input)?.modules.len();
        report.after_modules = report.before_modules;
        report.is_nvidia = report.before_modules > 0;
        return Ok(None);
    }
    let members = archive::members(input)?;
    let (mut contents, mut expected) = (Vec::new(), Vec::new());
    for member in members.iter().map(|member| member.input(input)) {
        let is_object = member.format()? == Format::Host;
        let slimmed = is_object.then(|| plan_as(Format::Host, &member, job)).transpose()?;
        let Slimmed { copy, files } = slimmed.unwrap_or_default();
        files.into_iter().for_each(|member| report.add_member(member));
        let (new, check) = copy.map(|copy| (copy.contents, copy.expected)).unzip();
        contents.push(new);
        expected.push(check);
    }
    if job.options.strips && report.before_modules > 0 {
        report.note("It keeps its symbols, since a linker needs those of an archive.".into());
    }
    if contents.iter().all(Option::is_none) {
        return Ok(None);
    }
    let contents = rewrite::archive::rewrite(input, &members, contents)?;
    Ok(Some(PlannedCopy { contents, expected: Expected::Archive(expected) }))
}

fn plan_wheel(
    input: &Input,
    job: &Job,
    files: &mut Vec<FileReport>,
) -> Attempt<Option<PlannedCopy>> {
    let wheel = Wheel::open(input)?;
    let mut replaced = BTreeMap::new();
    for (index, member) in wheel.members.iter().enumerate() {
        let format = wheel.format_of(index)?;
        if !is_worth_reading(format, &member.name) {
            files.extend(passed_over(
                format,
                &format!("{}/{}", input.name, member.name),
                member.bytes,
            ));
            continue;
        }
        let member = wheel.unpack(index)?;
        let slimmed = plan_as(format, &member, job)?;
        files.extend(slimmed.files);
        if let Some(copy) = slimmed.copy {
            let written = in_temporary_file(&member, &copy.contents)?;
            copy.expected.check(&written, job.progress)?;
            replaced.insert(index, written);
        }
    }
    if replaced.is_empty() {
        return Ok(None);
    }
    job.progress.start("Packing the wheel", 0);
    let (contents, checksums) = wheel.rewrite(&replaced)?;
    let names = wheel.members.iter().map(|member| member.name.clone()).collect();
    Ok(Some(PlannedCopy {
        contents: contents.into(),
        expected: Expected::Wheel { names, checksums },
    }))
}
