//! What the user wrote, with a location on every part.

mod compiler;
mod kernel;
mod lets;
mod library;
mod matrix;
mod model;
mod reader;
mod source;
mod sources;
mod template;
#[cfg(test)]
mod tests;
mod values;
mod yaml;

pub(crate) use compiler::escape_from_line;
pub use model::*;
pub use source::Source;
pub use sources::{Place, Sources};
pub use template::*;

use crate::arch::{Host, Resolver, System};
use crate::diagnostic::Diagnostics;

/// What the command line or a build script adds to a spec.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Lists of architectures that override the spec's.
    pub archs: Vec<String>,
    /// `NAME=VALUE`, for the spec's `let`.
    pub set: Vec<String>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Build for the GPUs present when nothing names an architecture.
    pub probe_gpus: bool,
}

/// Reads a YAML spec. After an error it still returns what can be planned, so that planning adds
/// its own errors to the same report; `None` always comes with an error.
pub fn load(source: &Source, options: &Options, diagnostics: &mut Diagnostics) -> Option<Spec> {
    load_on(&System, source, options, diagnostics)
}

fn load_on(
    host: &dyn Host,
    source: &Source,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Option<Spec> {
    let root = yaml::parse(&source.text, diagnostics)?;
    let mut reader = reader::Reader::new(&source.text, Resolver::new(host), diagnostics);
    let origin = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    reader.library(&root, origin, Sources::new(source.clone()), options)
}
