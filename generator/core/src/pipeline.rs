//! Turns a spec's text into its plan, with every error and warning rendered.

use std::path::Path;

use kernsmith_plan::{self as plan, Planned};
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::{self as spec, Options, Source, Sources, Tuning};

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

/// Reads the tuning file beside a spec. A missing file gives an empty tuning.
pub fn tuning_of(spec: &Path, color: bool) -> Result<Tuning, String> {
    let mut diagnostics = Diagnostics::default();
    let mut sources = Sources::new(Source { path: spec.into(), text: String::new() });
    let tuning = Tuning::load(&mut sources, &mut diagnostics);
    if diagnostics.has_errors() { Err(diagnostics.render(&sources, color)) } else { Ok(tuning) }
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
