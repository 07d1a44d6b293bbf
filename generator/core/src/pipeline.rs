//! Turns a spec's text into its plan, with every error and warning rendered.

use std::path::{Path, PathBuf};

use kernsmith_plan::{self as plan, Planned};
use kernsmith_rust::Library;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::{self as spec, Options, Source, Sources, Tuning, TuningPath};

/// The spec of one library.
pub enum SpecFile {
    Yaml(PathBuf),
    /// One `#[library]` module of a Rust source.
    Module(Box<Library>),
}

impl SpecFile {
    pub fn path(&self) -> &Path {
        match self {
            SpecFile::Yaml(path) => path,
            SpecFile::Module(library) => library.path(),
        }
    }

    pub fn plan(&self, options: &Options, color: bool) -> Result<Planned, String> {
        match self {
            SpecFile::Yaml(path) => plan_file(path, options, color),
            SpecFile::Module(library) => library.plan(options, color),
        }
    }

    pub fn tuning_path(&self) -> TuningPath {
        match self {
            SpecFile::Yaml(path) => TuningPath::of_yaml(path),
            SpecFile::Module(library) => library.tuning.clone(),
        }
    }

    /// Reads the tuning file. A missing file gives an empty tuning.
    pub fn tuning(&self, color: bool) -> Result<Tuning, String> {
        let mut diagnostics = Diagnostics::default();
        let mut sources = Sources::new(Source { path: self.path().into(), text: String::new() });
        let tuning = Tuning::load(&self.tuning_path(), &mut sources, &mut diagnostics);
        if diagnostics.has_errors() { Err(diagnostics.render(&sources, color)) } else { Ok(tuning) }
    }

    /// Returns the names of the kernels that are declared, but under a cfg that is false.
    pub fn switched_off(&self) -> &[String] {
        match self {
            SpecFile::Yaml(_) => &[],
            SpecFile::Module(library) => &library.translated.switched_off,
        }
    }
}

pub fn plan_file(path: &Path, options: &Options, color: bool) -> Result<Planned, String> {
    let mut diagnostics = Diagnostics::default();
    match diagnostics.take(Source::read(path, "give the path of a YAML spec")) {
        Some(source) => plan_source(source, options, color),
        None => {
            let unread = Source { path: path.into(), text: String::new() };
            Err(diagnostics.render(&Sources::new(unread), color))
        }
    }
}

pub fn plan_text(name: &str, text: &str, options: &Options) -> Result<Planned, String> {
    plan_source(Source { path: name.into(), text: text.into() }, options, false)
}

fn plan_source(source: Source, options: &Options, color: bool) -> Result<Planned, String> {
    let mut diagnostics = Diagnostics::default();
    let mut sources = Sources::new(source);
    let spec = spec::load(&mut sources, options, &mut diagnostics);
    let lets = spec.iter().flat_map(|spec| &spec.lets).map(|it| it.name.value.clone()).collect();
    let plan = spec.and_then(|spec| plan::plan(&spec, kernsmith_families::ALL, &mut diagnostics));
    let report = diagnostics.render(&sources, color);
    match plan {
        Some(plan) => Ok(Planned { plan, warnings: report, lets }),
        None => Err(report),
    }
}
