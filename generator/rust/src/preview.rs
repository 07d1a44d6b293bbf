//! Checks a module that build.rs has not vouched for, as in an editor. The cfgs and the build's
//! architectures are then unknown, so only an error that no choice of them avoids is reported.

use std::collections::BTreeSet;
use std::path::Path;

use kernsmith_spec::arch::{ENVIRONMENT, Host};
use kernsmith_spec::diagnostic::{Diagnostic, Severity, Span};
use kernsmith_spec::reader::find;
use kernsmith_spec::yaml::{Entry, Kind};
use kernsmith_spec::{Options, Source, Sources};

use super::cfg::CfgOption;
use super::library::{PlanContext, Translated, translate};
use super::module::Module;
use super::tokens::contains;

/// With more distinct cfgs than this, only the syntax is checked.
const MOST_CFG_OPTIONS: usize = 4;
const GPUS: [&str; 7] = ["9.0", "8.0", "10.0", "12.0", "8.6", "8.9", "7.5"];

/// Imitates a machine with one GPU, which the module is built for unless it says otherwise.
struct Imagined(&'static str);

impl Host for Imagined {
    fn variable(&self, name: &str) -> Option<String> {
        (name == ENVIRONMENT[1]).then(|| self.0.to_owned())
    }

    fn compute_capabilities(&self) -> Result<String, String> {
        Ok(self.0.to_owned())
    }
}

/// `file` is absolute, if it is known.
pub fn errors(module: &Module, text: &str, file: Option<&Path>) -> Vec<Diagnostic> {
    let (mut cfg_options, mut syntax) = (BTreeSet::new(), Vec::new());
    for holds in [true, false] {
        let translated = translate(module, text, &|_| holds);
        cfg_options.extend(translated.consulted.into_iter().map(|option| option.value));
        syntax.push(Outcome { errors: translated.errors, unread: translated.dropped });
    }
    if cfg_options.len() > MOST_CFG_OPTIONS {
        return certain(&syntax);
    }
    let choices = (0..1_u32 << cfg_options.len()).map(|bits| {
        let holds = |option: &CfgOption| {
            cfg_options
                .iter()
                .position(|known| known == option)
                .is_some_and(|bit| bits >> bit & 1 == 1)
        };
        plan(translate(module, text, &holds), text, file)
    });
    certain(&choices.collect::<Vec<_>>())
}

struct Outcome {
    errors: Vec<Diagnostic>,
    /// This attempt did not read these spans, so it says nothing about them.
    unread: Vec<Span>,
}

fn certain(outcomes: &[Outcome]) -> Vec<Diagnostic> {
    let allows = |outcome: &Outcome, error: &Diagnostic| {
        let is_unread = |span| outcome.unread.iter().any(|unread| contains(*unread, span));
        outcome.errors.iter().any(|own| own.span == error.span) || error.span.is_some_and(is_unread)
    };
    let mut errors: Vec<Diagnostic> = Vec::new();
    for outcome in outcomes {
        let is_new = |error: &&Diagnostic| errors.iter().all(|known| known.span != error.span);
        let is_certain = |error: &&Diagnostic| outcomes.iter().all(|other| allows(other, error));
        let new: Vec<_> =
            outcome.errors.iter().filter(is_new).filter(is_certain).cloned().collect();
        errors.extend(new);
    }
    errors.sort();
    errors
}

fn plan(mut translated: Translated, text: &str, file: Option<&Path>) -> Outcome {
    if file.is_none() {
        translated.entries.retain(|entry| &*entry.key != "include_dirs");
        translated.kernels.retain(|kernel| !has_rows(kernel));
    }
    let home = file.and_then(Path::parent).unwrap_or(Path::new(""));
    let source = Source { path: file.unwrap_or(home).into(), text: text.into() };
    let mut outcomes = Vec::new();
    for gpu in GPUS {
        let (host, options) =
            (&Imagined(gpu), &Options { may_be_empty: true, ..Options::default() });
        let context = PlanContext {
            host,
            options,
            default_name: "library",
            home,
            package_folder: home,
            tuning: None,
        };
        let mut sources = Sources::new(source.clone());
        let (_, diagnostics) = translated.plan(&mut sources, &context);
        let errors = diagnostics.iter().filter(|found| found.severity == Severity::Error);
        let errors = errors.map(|error| within_module(error, &sources, translated.span)).collect();
        outcomes.push(Outcome { errors, unread: Vec::new() });
        let has_archs = find(&translated.entries, "archs").is_some();
        if has_archs || !text.contains("arch") || certain(&outcomes).is_empty() {
            break;
        }
    }
    Outcome { errors: certain(&outcomes), unread: translated.dropped }
}

fn has_rows(kernel: &Entry) -> bool {
    matches!(&kernel.value.kind, Kind::Map(entries) if find(entries, "rows").is_some())
}

/// Moves an error into the module, since rustc cannot point into a row file.
fn within_module(error: &Diagnostic, sources: &Sources, module: Span) -> Diagnostic {
    match error.span {
        Some(span) if span.start > sources.spec().text.len() => {
            let message = format!("{}: {}", sources.place(span), error.message);
            Diagnostic::error(module, message, error.remedy.clone())
        }
        _ => error.clone(),
    }
}
