//! Builds the library of a spec that `audit` is given in place of a binary.

use std::path::{Path, PathBuf};

use anyhow::Context;
use kernsmith::build::Outputs;
use tempfile::TempDir;

use crate::args::{BuildChoice, SpecArgs};
use crate::compile::{CompileArgs, Target, build_and_observe};
use crate::{Failure, spec_file, trim};

#[derive(clap::Args)]
#[command(next_help_heading = "Options for a spec")]
pub struct SpecOptions {
    #[command(flatten)]
    choice: BuildChoice,

    #[command(flatten)]
    compile: CompileArgs,
}

/// A library that lasts as long as this does.
pub struct TemporaryLibrary {
    pub path: PathBuf,
    _folder: TempDir,
}

pub fn is_named_like_spec(path: &Path) -> bool {
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
    (is_yaml || spec_file::is_rust(path)) && path.is_file()
}

impl SpecOptions {
    /// A Rust source gives the static library, since that is the one which cargo links.
    pub fn build(&self, spec: &Path) -> Result<TemporaryLibrary, Failure> {
        let folder = tempfile::tempdir().context("cannot create a folder to build in")?;
        let kind = if spec_file::is_rust(spec) { "static" } else { "shared" };
        let outputs: Outputs = kind.parse().expect("both are kinds of output");
        let spec = SpecArgs { spec: spec.into(), choice: self.choice.clone(), usage: Vec::new() };
        let options = spec.options_for(outputs.goal(), true);
        let plan = trim::plan(&spec, &options, &self.compile.nvcc, folder.path())?.plan;
        let target = Target { outputs, allows_undefined: false };
        let built = build_and_observe(&plan, folder.path(), &self.compile, &target, &|_| {})?.built;
        Ok(TemporaryLibrary { path: built.main_product, _folder: folder })
    }

    /// Refuses the options that would be ignored, since no spec is built.
    pub fn refuse(&self) -> Result<(), Failure> {
        if self.choice == BuildChoice::default() {
            return Ok(());
        }
        Err(Failure::BadInput(
            "error: `--arch` and the other options for a spec need one spec as the only FILE\n  \
             help: to measure a binary with less in it, use `--what-if`, as in \
             `--what-if arch=sm_90`"
                .into(),
        ))
    }
}
