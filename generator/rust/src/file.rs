//! Reads every `#[library]` module of a source file, for a build script or the command.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use kernsmith_plan::Planned;
use kernsmith_spec::arch::System;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};
use kernsmith_spec::{Options, Source, Sources, TuningPath};

use super::cfg::{CfgOption, CfgOptions};
use super::library::{PlanContext, Translated, translate};
use super::record::{Package, Record};
use super::{module, tokens};

/// One `#[library]` module, with its cfgs evaluated.
pub struct Library {
    pub record: Record,
    pub translated: Translated,
    /// This is the module's path within its file, such as `outer::gpu`.
    pub module: String,
    pub tuning: TuningPath,
    sources: Sources,
    /// This folder holds the source file.
    home: PathBuf,
    default_name: String,
    package_folder: PathBuf,
}

/// Reads a file, whose path starts at the current folder. The error is a rendered report.
pub fn read_file(
    path: &Path,
    package: &Package,
    cfg_options: CfgOptions,
) -> Result<Vec<Library>, String> {
    let remedy = "give the path of a Rust file; in build.rs it starts at the package's folder";
    let source = Source::read(path, remedy).map_err(|error| {
        rendered([error], &Sources::new(Source { path: path.into(), text: String::new() }))
    })?;
    let location = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    read_located(source, &location, package, cfg_options)
}

/// Reads a file's text under the cfgs for which `cfg_options` returns true. Its path starts at
/// the package's folder.
pub fn read(
    source: Source,
    package: &Package,
    cfg_options: CfgOptions,
) -> Result<Vec<Library>, String> {
    let location = package.folder.join(&source.path);
    read_located(source, &location, package, cfg_options)
}

/// Messages show the source's path as it was given, and `location` is where it leads.
fn read_located(
    source: Source,
    location: &Path,
    package: &Package,
    cfg_options: CfgOptions,
) -> Result<Vec<Library>, String> {
    let sources = Sources::new(source);
    let Source { path, text } = sources.spec();
    let tokens = tokens::lex(text).map_err(|error| rendered([error], &sources))?;
    let mut found = module::find(&tokens, cfg_options);
    if found.modules.is_empty() && found.errors.is_empty() && !found.dropped_any {
        let message = format!("{} has no `#[kernsmith_macros::library]` module", path.display());
        let remedy =
            "name the file that holds it: `mod name;` is not followed, nor is a macro expanded";
        found.errors.push(Diagnostic::error(None, message, remedy));
    }
    if !found.errors.is_empty() {
        return Err(rendered(found.errors, &sources));
    }
    let all = module::possible_paths(&tokens);
    let library = |module: &module::Module| {
        let translated = translate(module, text, cfg_options);
        let consulted: BTreeSet<&CfgOption> =
            translated.consulted.iter().map(|it| &it.value).collect();
        let mut record = Record::new(package, location);
        record.module = Some(module.name.value.clone());
        record.fingerprint = module.fingerprint();
        record.holding = consulted.into_iter().filter(|it| cfg_options(it)).cloned().collect();
        Library {
            record,
            translated,
            module: module.path(),
            tuning: TuningPath::of_module(path, &module.path(), &all),
            sources: sources.clone(),
            home: location.parent().unwrap_or(&package.folder).to_owned(),
            default_name: module.default_name(&package.name, &package.relative(location)),
            package_folder: package.folder.clone(),
        }
    };
    Ok(found.modules.iter().map(library).collect())
}

impl Library {
    /// Returns whether cfgs removed every kernel, which leaves nothing to plan.
    pub fn is_empty(&self) -> bool {
        self.translated.kernels.is_empty() && self.translated.errors.is_empty()
    }

    pub fn path(&self) -> &Path {
        &self.sources.spec().path
    }

    pub fn plan(&self, options: &Options, color: bool) -> Result<Planned, String> {
        let mut sources = self.sources.clone();
        let context = PlanContext {
            host: &System,
            options,
            default_name: &self.default_name,
            home: &self.home,
            package_folder: &self.package_folder,
            tuning: (!options.ignores_tuning).then_some(&self.tuning),
        };
        let (plan, diagnostics) = self.translated.plan(&mut sources, &context);
        let report = diagnostics.render(&sources, color);
        let lets = self.translated.lets().iter().map(|entry| entry.key.to_string()).collect();
        match plan {
            Some(plan) => Ok(Planned { plan, warnings: report, lets }),
            None => Err(report),
        }
    }
}

fn rendered(errors: impl IntoIterator<Item = Diagnostic>, sources: &Sources) -> String {
    let mut diagnostics = Diagnostics::default();
    errors.into_iter().for_each(|error| diagnostics.push(error));
    diagnostics.render(sources, false)
}
