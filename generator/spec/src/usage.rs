//! Reads usage files, which hold the lines that libraries write under `KERNSMITH_RECORD`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::launches::{self, Recording};
use super::tuning::read_generated;
use super::{Export, Goal, Problem, Sources, Spec, is_label, kernel_of, sorted_label};
use crate::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};
use crate::expr::Value;

const VERSION: u64 = 1;
/// `kernsmith record` adds lines of this version, about modules and launches.
const MODULES_VERSION: u64 = 2;
/// Every line that a library writes starts with this.
const OPENING: &str = r#"{"version":"#;
const REMEDY: &str = "mend or delete this line; each of the others stands alone";
const WHICH_FILE: &str = "give the file that `kernsmith record` wrote, or that KERNSMITH_RECORD named while your program ran";
/// At most this many errors are reported for one file.
const MOST_ERRORS: usize = 10;
/// A request keeps at most this many problems. Any more are merged with those of similar sizes.
const MOST_PROBLEMS: usize = 64;

/// What was recorded of one library, by request (`rms_norm/dtype=f16`). The axes in the labels of
/// requests and choices are sorted.
pub type Usage = BTreeMap<String, Used>;

#[derive(Clone, Debug, Default)]
pub struct Used {
    /// `span` is the request's first line, and `written` is its label as that line spells it.
    pub span: Span,
    pub written: String,
    /// Each key is a choice, such as `block=128`, and the device that took it: 90, or 0 if there
    /// was none. Each value is the first line that recorded the pair.
    pub choices: BTreeMap<(String, u16), Span>,
    /// Some line names no choice, so any choice may be needed.
    pub has_open_choice: bool,
    /// A tuning file made one of the choices.
    pub has_tuned_choice: bool,
    /// Some call's sizes are not among the kernel's problems: it gave none, or they were merged.
    pub has_other_sizes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
struct Line {
    #[serde(rename = "version")]
    _version: u64,
    library: String,
    request: String,
    choice: Option<String>,
    #[serde(default)]
    sm: u16,
    #[serde(default)]
    tuned: bool,
    problem: Option<Sizes>,
    count: u64,
}

/// A problem's sizes, in the order in which its line gives them.
struct Sizes(Vec<(String, Value)>);

/// The problems of one request, each with its number of calls, by their printed text.
type Counted = BTreeMap<String, (Problem, u64)>;

#[derive(Default)]
struct Totals {
    usage: Usage,
    problems: BTreeMap<String, Counted>,
    other_libraries: BTreeSet<String>,
}

enum AnyLine {
    OfLibrary(Line),
    OfRecorder(launches::Line),
}

/// Sets the spec's usage, and replaces each kernel's problems with any recorded for it.
pub(super) fn apply(
    paths: &[PathBuf],
    spec: &mut Spec,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) {
    let (mut totals, mut recording) = (Totals::default(), Recording::default());
    for path in paths {
        let Some(source) = diagnostics.take(read_generated(path, OPENING, WHICH_FILE)) else {
            continue;
        };
        let (mut errors, mut has_lines) = (Vec::new(), false);
        sources.add(source);
        let (start, source) = sources.iter().last().expect("it was just added");
        for (text, span) in lines(&source.text, start) {
            match parse(text, span) {
                Ok(line) => {
                    has_lines = true;
                    match line {
                        AnyLine::OfLibrary(line) => totals.add(line, span, &spec.name.value),
                        AnyLine::OfRecorder(line) => recording.add(line, span),
                    }
                }
                Err(error) if errors.len() < MOST_ERRORS => errors.push(error),
                Err(_) => {}
            }
        }
        if !has_lines && errors.len() > 1 && *errors[0].remedy == *REMEDY {
            errors =
                vec![Diagnostic::error(errors[0].span, "this is not a usage file", WHICH_FILE)];
        }
        errors.into_iter().for_each(|error| diagnostics.push(error));
    }
    // Only `record` sees what C++ calls or a program loads by name.
    if spec.export == Export::Cxx || spec.goal != Goal::Library {
        if let Some((span, reason)) = recording.incomplete.take() {
            let message = format!("the recording is incomplete: {reason}");
            diagnostics.push(Diagnostic::error(
                span,
                message,
                "mend that, and record into a new file",
            ));
        }
        spec.launches = recording.into_launches().map(Arc::new);
    }
    if totals.usage.is_empty() && spec.launches.is_none() && !diagnostics.has_errors() {
        diagnostics.push(totals.nothing_recorded(paths, spec));
    }
    for (request, used) in &mut totals.usage {
        used.has_other_sizes |=
            totals.problems.get(request).is_some_and(|it| it.len() > MOST_PROBLEMS);
    }
    for kernel in &mut spec.kernels {
        let (own, others): (BTreeMap<_, _>, _) =
            totals.problems.into_iter().partition(|(it, _)| kernel_of(it) == kernel.name.value);
        totals.problems = others;
        let recorded = problems_of_kernel(own.into_iter());
        if !recorded.is_empty() {
            kernel.problems = recorded;
        }
    }
    spec.usage = Some(totals.usage);
}

/// Returns the lines that are not blank, with their spans. The text's spans begin at `start`.
fn lines(text: &str, mut start: usize) -> impl Iterator<Item = (&str, Span)> {
    text.split_inclusive('\n').filter_map(move |whole| {
        // Files that were concatenated may each have brought a byte order mark.
        let own = whole.trim_start_matches('\u{feff}');
        start += whole.len();
        let (at, own) = (start - own.len(), own.trim_end());
        (!own.is_empty()).then_some((own, Span { start: at, end: at + own.len() }))
    })
}

fn parse(text: &str, span: Span) -> Result<AnyLine, Diagnostic> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let damaged = |error: serde_json::Error| {
        let before = (0..error.column()).rfind(|&at| text.is_char_boundary(at));
        let at = Span { start: span.start + before.unwrap_or(0), ..span };
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        let cause = if error.is_eof() { "it ends too soon" } else { cause };
        Diagnostic::error(at, format!("this is no line of a usage file: {cause}"), REMEDY)
    };
    // The version is checked first, because a newer format may have any keys.
    if let Ok(Versioned { version }) = serde_json::from_str(text)
        && version != VERSION
    {
        if version == MODULES_VERSION {
            return serde_json::from_str(text).map(AnyLine::OfRecorder).map_err(damaged);
        }
        let message = format!(
            "this line is in format {version}, but this Kernsmith reads formats {VERSION} and \
             {MODULES_VERSION}"
        );
        let remedy = if version > VERSION { "upgrade Kernsmith" } else { REMEDY };
        return Err(Diagnostic::error(span, message, remedy));
    }
    let line: Line = serde_json::from_str(text).map_err(damaged)?;
    // A line that keeps a row of `text` has that row's label, whose values may be any text.
    let is_row = line.choice.is_none() && is_label(kernel_of(&line.request));
    let request = Some(&line.request).filter(|it| !is_row || it.contains(char::is_control));
    if let Some(name) =
        [&line.library].into_iter().chain(request).chain(&line.choice).find(|name| !is_label(name))
    {
        return Err(Diagnostic::error(span, format!("no library records {name:?}"), REMEDY));
    }
    Ok(AnyLine::OfLibrary(line))
}

impl Totals {
    fn add(&mut self, line: Line, span: Span, library: &str) {
        if line.library != library {
            self.other_libraries.insert(line.library);
            return;
        }
        let request = sorted_label(&line.request);
        let used = self.usage.entry(request.clone());
        let used = used.or_insert(Used { span, written: line.request, ..Used::default() });
        used.has_other_sizes |= line.problem.is_none();
        used.has_open_choice |= line.choice.is_none();
        used.has_tuned_choice |= line.tuned;
        if let Some(choice) = line.choice {
            used.choices.entry((sorted_label(&choice), line.sm)).or_insert(span);
        }
        let Some(Sizes(sizes)) = line.problem else { return };
        let place = |(name, value)| (Spanned { value: name, span }, Spanned { value, span });
        let sizes = sizes.into_iter().map(place).collect();
        let problem = Problem { sizes, span, calls: BTreeMap::new() };
        let counted = self.problems.entry(request).or_default();
        let (_, count) = counted.entry(problem.to_string()).or_insert((problem, 0));
        *count = count.saturating_add(line.count);
    }

    fn nothing_recorded(&self, paths: &[PathBuf], spec: &Spec) -> Diagnostic {
        let files: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        if spec.goal != Goal::Library || spec.kernels.iter().any(|kernel| kernel.has_text()) {
            let message = format!(
                "{} lists no module, so all that has no entry point is kept",
                files.join(" or ")
            );
            return Diagnostic::warning(None, message, "run your program under `kernsmith record`");
        }
        let message =
            format!("no call of `{}` is recorded in {}", spec.name.value, files.join(" or "));
        let others: Vec<&str> = self.other_libraries.iter().map(String::as_str).collect();
        let remedy = match others.is_empty() {
            true => "run your program with KERNSMITH_RECORD set to that file".to_owned(),
            false => format!("the calls there are of `{}`", others.join("`, `")),
        };
        match spec.may_be_empty {
            true => Diagnostic::warning(None, message, remedy),
            false => Diagnostic::error(None, message, remedy),
        }
    }
}

/// Merges the problems of a kernel's requests, and orders them by their first lines.
fn problems_of_kernel(requests: impl Iterator<Item = (String, Counted)>) -> Vec<Problem> {
    let mut all: BTreeMap<String, Problem> = BTreeMap::new();
    for (request, counted) in requests {
        for (problem, count) in merge_similar(counted.into_values().collect()) {
            all.entry(problem.to_string()).or_insert(problem).calls.insert(request.clone(), count);
        }
    }
    let mut all: Vec<Problem> = all.into_values().collect();
    all.sort_by_key(|problem| problem.span);
    all
}

/// Cuts the problems down to `MOST_PROBLEMS`. Sizes that vary freely, such as lengths of text, are
/// merged within each power of two, and the most frequent stands for the others.
fn merge_similar(mut counted: Vec<(Problem, u64)>) -> Vec<(Problem, u64)> {
    fn magnitudes(value: &Value) -> Vec<u32> {
        match value {
            Value::Int(size) => vec![size.saturating_sub(1).leading_zeros()],
            Value::Bool(truth) => vec![u32::from(*truth)],
            Value::List(sizes) => sizes.iter().flat_map(magnitudes).collect(),
            _ => Vec::new(),
        }
    }
    if counted.len() <= MOST_PROBLEMS {
        return counted;
    }
    counted.sort_by_key(|(_, count)| Reverse(*count));
    let mut merged: BTreeMap<Vec<_>, (Problem, u64)> = BTreeMap::new();
    for (problem, count) in counted {
        let key =
            problem.sizes.iter().map(|(name, size)| (name.value.clone(), magnitudes(&size.value)));
        let (_, total) = merged.entry(key.collect()).or_insert((problem, 0));
        *total = total.saturating_add(count);
    }
    let mut merged: Vec<_> = merged.into_values().collect();
    merged.sort_by_key(|(_, count)| Reverse(*count));
    merged.truncate(MOST_PROBLEMS);
    merged
}

impl<'de> Deserialize<'de> for Sizes {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a size must be a number, a bool or a list of integers")]
        enum Size {
            Int(i64),
            Float(f64),
            Bool(bool),
            List(Vec<i64>),
        }
        struct InOrder;
        impl<'de> serde::de::Visitor<'de> for InOrder {
            type Value = Sizes;

            fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str("an object of sizes")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(
                self,
                mut map: A,
            ) -> Result<Sizes, A::Error> {
                let mut sizes: Vec<(String, Value)> = Vec::new();
                while let Some((name, size)) = map.next_entry::<String, Size>()? {
                    if !super::reader::is_identifier(&name) || sizes.iter().any(|it| it.0 == name) {
                        return Err(serde::de::Error::custom(format!(
                            "{name:?} cannot name this size"
                        )));
                    }
                    let value = match size {
                        Size::Int(size) => Value::Int(size),
                        Size::Float(size) => Value::Float(size),
                        Size::Bool(truth) => Value::Bool(truth),
                        Size::List(sizes) => {
                            Value::List(sizes.into_iter().map(Value::Int).collect())
                        }
                    };
                    sizes.push((name, value));
                }
                Ok(Sizes(sizes))
            }
        }
        deserializer.deserialize_map(InOrder)
    }
}
