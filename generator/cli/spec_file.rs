//! Opens the spec that a command names, which is YAML or one module of a Rust source.

use std::path::{Path, PathBuf};

use kernsmith::pipeline::SpecFile;
use kernsmith_rust::Library;

use crate::cargo_package::{CargoPackage, RustArgs};
use crate::{Failure, output};

const FEATURES_HELP: &str = "turn on what it needs with `--features`, `--all-features` or `--cfg`";

pub struct Opened {
    pub file: SpecFile,
    /// This Cargo.toml gave a Rust source its name and its features.
    pub manifest: Option<PathBuf>,
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rs")
}

pub fn open(path: &Path, args: &RustArgs) -> Result<Opened, Failure> {
    if is_rust(path) {
        return open_source(path, args).map_err(Failure::BadInput);
    }
    if *args != RustArgs::default() {
        return Err(Failure::BadInput(format!(
            "error: {} is not a Rust source, so it has no modules, features or cfgs\n  \
             help: choose within a YAML spec by `--set`, `--only` and `--skip`",
            path.display()
        )));
    }
    Ok(Opened { file: SpecFile::Yaml(path.into()), manifest: None })
}

fn open_source(path: &Path, args: &RustArgs) -> Result<Opened, String> {
    let cargo = CargoPackage::of(path)?;
    let cfgs = cargo.cfgs(args)?;
    let libraries = kernsmith_rust::read_file(path, &cargo.package, &|it| cfgs.contains(it))?;
    let shown = path.display();
    if cargo.manifest.is_none() {
        output::note(&format!(
            "note: {shown} is in no cargo package, so it has no default features, and a library's \
             default name lacks the package's"
        ));
    }
    let library = choose(libraries, args.module.as_deref(), path)?;
    if library.is_empty() {
        return Err(format!(
            "error: cfgs leave no kernel in `{}` of {shown}\n  help: {FEATURES_HELP}",
            library.module
        ));
    }
    Ok(Opened { file: SpecFile::Module(Box::new(library)), manifest: cargo.manifest })
}

/// Takes the module that `--module` names, or else the only one that has kernels.
fn choose(mut all: Vec<Library>, wanted: Option<&str>, path: &Path) -> Result<Library, String> {
    let names = Vec::from_iter(all.iter().map(|it| format!("`{}`", it.module))).join(", ");
    let path = path.display();
    if all.is_empty() {
        return Err(format!("error: cfgs leave no library in {path}\n  help: {FEATURES_HELP}"));
    }
    match wanted {
        Some(wanted) => all.retain(|it| it.module == wanted),
        None if all.iter().all(Library::is_empty) => all.truncate(1),
        None => all.retain(|it| !it.is_empty()),
    }
    match (all.len(), wanted) {
        (1, _) => Ok(all.remove(0)),
        (0, Some(wanted)) => Err(format!(
            "error: {path} has no library module `{wanted}` under these cfgs\n  \
             help: choose from {names}, or {FEATURES_HELP}"
        )),
        (_, Some(wanted)) => Err(format!(
            "error: {path} has several library modules called `{wanted}`\n  help: rename one"
        )),
        (_, None) => Err(format!(
            "error: {path} has several library modules: {names}\n  \
             help: choose one with `--module`, as in `--module {}`",
            all[0].module
        )),
    }
}
