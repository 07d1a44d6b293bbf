//! Reads what the user wrote into a `Spec`, which has a location on every part.
//!
//! This crate serves the `kernsmith` crate, macros and command, and changes without notice.

pub mod arch;
mod args;
pub mod budget;
mod budget_key;
pub mod diagnostic;
mod dispatch;
pub mod dtype;
pub mod expr;
mod files;
mod flags_and_defines;
mod kernel;
mod kernel_lets;
mod key_order;
pub mod keys;
mod launches;
mod lets;
mod library;
pub mod limits;
mod matrix;
mod model;
pub mod nvcc_options;
pub mod reader;
mod reference;
mod rows;
mod source;
mod sources;
mod template;
mod template_keys;
#[cfg(test)]
mod tests;
mod tuning;
mod tuning_path;
mod usage;
mod values;
pub mod yaml;

use std::path::{Path, PathBuf};

pub use flags_and_defines::escape_from_line;
pub use key_order::unordered_params;
pub use launches::{Launch as RecordedLaunch, Launches};
pub use model::*;
pub use source::Source;
pub use sources::{Place, Sources};
pub use template::*;
pub use tuning::{Tuned, Tuning};
pub use tuning_path::TuningPath;
pub use usage::{Usage, Used};

use crate::arch::{Host, Resolver, System};
use crate::diagnostic::Diagnostics;

/// What the command line or a build script adds to a spec.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Each string is a list of architectures. Together they override the spec's.
    pub archs: Vec<String>,
    /// Each string is a `NAME=VALUE` that overrides one of the spec's `let`s.
    pub set: Vec<String>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// If there are any usage files, only the requests that they record are built.
    pub usage: Vec<PathBuf>,
    pub ignores_tuning: bool,
    pub trial: Option<Trial>,
    pub template_runs: TemplateRuns,
    pub goal: Goal,
    pub unused: Unused,
    /// Having no instance is no error, because a crate must build whatever its features leave.
    pub may_be_empty: bool,
    /// The build is for the GPUs present if nothing names an architecture.
    pub probe_gpus: bool,
}

/// Reads a YAML spec. After an error it still returns what can be planned, so that planning adds
/// its own errors to the same report; `None` always comes with an error.
///
/// Its row, usage and tuning files are added to `sources`.
pub fn load(
    sources: &mut Sources,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Spec> {
    load_on(&System, sources, options, diagnostics)
}

fn load_on(
    host: &dyn Host,
    sources: &mut Sources,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Spec> {
    let root = yaml::parse(&sources.spec().text, diagnostics)?;
    let home = sources.spec().path.parent().unwrap_or(Path::new("")).to_owned();
    let mut spec = read(host, &root, sources, &home, options, diagnostics)?;
    if !options.ignores_tuning {
        let at = TuningPath::of_yaml(&sources.spec().path);
        spec.tuning = Tuning::load(&at, sources, diagnostics);
        spec.sources = sources.clone();
    }
    Some(spec)
}

/// Reads a tree whose spans point into the first of `sources`. Relative paths start at `home`.
pub fn read(
    host: &dyn Host,
    root: &yaml::Node,
    sources: &mut Sources,
    home: &Path,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Spec> {
    let given = sources.clone();
    let mut reader = reader::Reader::new(&given.spec().text, Resolver::new(host), diagnostics);
    let mut spec = reader.library(root, sources, home, options)?;
    key_order::unordered_args(sources, root).into_iter().for_each(|it| diagnostics.push_once(it));
    rows::match_letter_case(&mut spec);
    if !options.usage.is_empty() {
        usage::apply(&options.usage, &mut spec, sources, diagnostics);
        spec.sources = sources.clone();
    }
    Some(spec)
}
