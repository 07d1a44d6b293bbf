//! Reads the tuning file beside a spec, which holds what `kernsmith tune` chose for each problem.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::reader::{Reader, find};
use super::yaml::{self, Entry, Node};
use super::{Problem, Source, Sources, TuningPath, is_label, sorted_label};
use crate::arch::{Resolver, System};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::expr::Value;
use crate::limits;

const KEYS: [&str; 3] = ["device", "tried", "chosen"];
const REMEDY: &str = "mend it, or delete it and run `kernsmith tune` again";

/// The results of tuning, by architecture (90) and then by request (`rms_norm/dtype=f16`).
#[derive(Clone, Debug, Default)]
pub struct Tuning(pub BTreeMap<u16, BTreeMap<String, Tuned>>);

#[derive(Clone, Debug, Default)]
pub struct Tuned {
    pub span: Span,
    pub device: String,
    /// Every candidate, such as `block=128`, is listed whether or not it worked.
    pub tried: Vec<String>,
    /// Each chosen candidate has the problems that it answers. A request without problems has none.
    pub chosen: BTreeMap<String, Vec<Problem>>,
}

impl Tuning {
    pub const VERSION: u64 = 1;
    /// Every file that `tune` writes starts with this.
    pub const HEADING: &str = "# Written by `kernsmith tune`.";

    /// Reads the tuning file, if there is one, and adds it to `sources`.
    pub fn load(at: &TuningPath, sources: &mut Sources, diagnostics: &mut Diagnostics) -> Tuning {
        let path = &at.path;
        if path.symlink_metadata().is_err() {
            if let Some(orphan) = at.orphan() {
                let message = format!("no spec follows the tuning file {}", orphan.display());
                let remedy = format!("if it is this spec's, rename it to {}", path.display());
                diagnostics.push(Diagnostic::warning(None, message, remedy));
            }
            return Tuning::default();
        }
        let read = read_generated(path, Tuning::HEADING, REMEDY);
        let Some(source) = diagnostics.take(read) else { return Tuning::default() };
        let (text, mut found) = (&source.text, Diagnostics::default());
        let empty = Diagnostic::error(Span::default(), "the tuning file is empty", REMEDY);
        let tuning = yaml::parse_with_room(text, text.len(), empty, &mut found)
            .and_then(|root| Reader::new(text, Resolver::new(&System), &mut found).tuning(&root));
        let base = sources.add(source);
        for diagnostic in found.iter() {
            let Span { start, end } = diagnostic.span.unwrap_or_default();
            let span = Some(Span { start: base + start, end: base + end });
            diagnostics.push(Diagnostic { span, ..diagnostic.clone() });
        }
        tuning.filter(|_| !found.has_errors()).unwrap_or_default().moved(base)
    }

    fn moved(mut self, base: usize) -> Tuning {
        let shift =
            |span: &mut Span| *span = Span { start: base + span.start, end: base + span.end };
        for tuned in self.0.values_mut().flat_map(BTreeMap::values_mut) {
            shift(&mut tuned.span);
            for problem in tuned.chosen.values_mut().flatten() {
                shift(&mut problem.span);
                for (name, size) in &mut problem.sizes {
                    shift(&mut name.span);
                    shift(&mut size.span);
                }
            }
        }
        self
    }
}

/// Reads a tuning or a usage file. One that Kernsmith wrote, which starts with `opening`, is read
/// whatever its size. `remedy` is for a file that cannot be read.
pub(super) fn read_generated(
    path: &Path,
    opening: &str,
    remedy: &str,
) -> Result<Source, Diagnostic> {
    // Only a regular file is looked at, because reading the start of a pipe would consume it.
    let own = path.metadata().ok().filter(|file| file.is_file() && starts_with(path, opening));
    // The limit leaves room beyond the file's size, as a program may still be appending to it.
    let limit = limits::FOREIGN_FILE_BYTES + own.map_or(0, |file| file.len() as usize);
    Source::read_at_most(path, limit, remedy)?.ok_or_else(|| {
        let (shown, limit) = (path.display(), limits::FOREIGN_FILE_BYTES >> 20);
        let message = format!(
            "{shown} is larger than the limit of {limit} MiB for a pipe, or a file that Kernsmith \
             did not write"
        );
        Diagnostic::error(None, message, remedy)
    })
}

pub(super) fn starts_with(path: &Path, opening: &str) -> bool {
    let mut start = vec![0; opening.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == opening.as_bytes()
}

impl Reader<'_> {
    fn tuning(&mut self, root: &Node) -> Option<Tuning> {
        let entries = self.map(root, "a tuning file's map", "version: 1")?;
        let Some(version) = find(entries, "version") else {
            self.error(root.span, "this tuning file has no `version`", REMEDY);
            return None;
        };
        match self.value(version)? {
            Value::Int(own) if own == Tuning::VERSION as i64 => {}
            Value::Int(newer @ 2..) => {
                let message = format!(
                    "this tuning file is in format {newer}, but this Kernsmith reads format {}",
                    Tuning::VERSION
                );
                self.error(version.span, message, "upgrade Kernsmith");
                return None;
            }
            _ => self.mismatch(version, "the number of the file's format", "version: 1"),
        }
        let archs: Vec<&Entry> = entries.iter().filter(|it| &*it.key != "version").collect();
        Some(Tuning(
            self.each(&archs, |reader, arch| reader.tuned_arch(arch)).into_iter().collect(),
        ))
    }

    fn tuned_arch(&mut self, arch: &Entry) -> Option<(u16, BTreeMap<String, Tuned>)> {
        let sm = arch.key.strip_prefix("sm_").and_then(|digits| digits.parse::<u16>().ok());
        let Some(sm) = sm.filter(|sm| *arch.key == format!("sm_{sm}")) else {
            let message = format!("`{}` is not an architecture", arch.key);
            self.error(arch.key_span, message, "write it like `sm_90`, with no suffix");
            return None;
        };
        let requests = self.map(&arch.value, "a map of requests", "rms_norm/dtype=f16: {...}")?;
        Some((sm, self.each(requests, Self::tuned_request).into_iter().collect()))
    }

    fn tuned_request(&mut self, request: &Entry) -> Option<(String, Tuned)> {
        let name = self.label(&request.key, request.key_span)?;
        let entries = self.map(&request.value, "`device`, `tried` and `chosen`", "chosen: {}")?;
        for unknown in entries.iter().filter(|entry| !KEYS.contains(&&*entry.key)) {
            self.unknown_key(unknown, &KEYS);
        }
        let [device, tried, chosen] = KEYS.map(|key| {
            find(entries, key).or_else(|| {
                self.error(request.key_span, format!("this request has no `{key}`"), REMEDY);
                None
            })
        });
        let device = self.scalar(device?, "a GPU's name", "device: NVIDIA H200")?.text.to_string();
        let tried = self.each(tried?.items(), |reader, item| {
            let text = &reader.scalar(item, "a candidate", "tried: [block=128]")?.text;
            reader.label(text, item.span)
        });
        let chosen = self.map(chosen?, "a map of candidates", "block=128: [{n: 1000}]")?;
        let labels: BTreeSet<String> = tried.iter().map(|name| sorted_label(name)).collect();
        let chosen = self.each(chosen, |reader, choice| {
            if !labels.contains(&sorted_label(&choice.key)) {
                let message = format!("`{}` is chosen, but is not among those tried", choice.key);
                reader.error(choice.key_span, message, REMEDY);
            }
            let problems = reader.items(&choice.value, "problems", "block=128: [{n: 1000}]");
            Some((choice.key.to_string(), reader.each(problems, Self::tuned_problem)))
        });
        Some((
            name,
            Tuned { span: request.key_span, device, tried, chosen: chosen.into_iter().collect() },
        ))
    }

    fn tuned_problem(&mut self, node: &Node) -> Option<Problem> {
        fn is_size(value: &Value) -> bool {
            match value {
                Value::List(sizes) => sizes.iter().all(is_size),
                _ => matches!(value, Value::Int(_) | Value::Float(_) | Value::Bool(_)),
            }
        }
        let problem = self.problem(node)?;
        for (_, size) in problem.sizes.iter().filter(|(_, size)| !is_size(&size.value)) {
            self.error(size.span, format!("`{}` is not a size", size.value), REMEDY);
        }
        Some(problem)
    }

    fn label(&mut self, text: &str, span: Span) -> Option<String> {
        if !is_label(text) {
            self.error(span, format!("{text:?} names no request and no candidate"), REMEDY);
        }
        is_label(text).then(|| text.to_owned())
    }
}
