//! Defines the arguments that several commands share.

use std::path::PathBuf;

use kernsmith::pipeline::SpecFile;
use kernsmith::toolchain::{self, Toolchain};
use kernsmith_plan::Plan;
use kernsmith_spec as spec;

use crate::cargo_package::RustArgs;
use crate::{Failure, compile, output, spec_file};

#[derive(clap::Args, Clone, Debug)]
pub struct SpecArgs {
    /// The YAML spec, or a Rust source that has a `#[library]` module
    #[arg(value_name = "SPEC")]
    pub spec: PathBuf,

    #[command(flatten)]
    pub choice: BuildChoice,

    /// Keep only what `kernsmith record` or KERNSMITH_RECORD noted in this file, and take `problems` from it
    #[arg(long, value_name = "FILE")]
    pub usage: Vec<PathBuf>,
}

/// Chooses what is built of a spec.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
pub struct BuildChoice {
    /// Build for these architectures instead of the spec's: sm_90, 8.0, 9.0+PTX, native
    #[arg(long, value_name = "ARCH")]
    pub arch: Vec<String>,

    /// Override one of the spec's `let` values
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,

    /// Keep only the requests that match
    #[arg(long, value_name = "GLOB")]
    pub only: Vec<String>,

    /// Leave out the requests that match
    #[arg(long, value_name = "GLOB")]
    pub skip: Vec<String>,

    /// Do not follow the tuning file beside the spec
    #[arg(long)]
    pub no_tuning: bool,

    #[command(flatten)]
    pub rust: RustArgs,
}

impl SpecArgs {
    pub fn open(&self) -> Result<SpecFile, Failure> {
        Ok(spec_file::open(&self.spec, &self.choice.rust)?.file)
    }

    /// Plans the spec, and prints its warnings.
    pub fn plan(&self, probe_gpus: bool) -> Result<Plan, Failure> {
        self.plan_with(&self.options(probe_gpus))
    }

    pub fn plan_with(&self, options: &spec::Options) -> Result<Plan, Failure> {
        compile::timings::start();
        let planned =
            self.open()?.plan(options, output::stderr_has_color()).map_err(Failure::BadInput)?;
        output::note(&planned.warnings);
        Ok(planned.plan)
    }

    pub fn options_for(&self, goal: spec::Goal, probe_gpus: bool) -> spec::Options {
        spec::Options { goal, ..self.options(probe_gpus) }
    }

    pub fn options(&self, probe_gpus: bool) -> spec::Options {
        spec::Options {
            archs: self.choice.arch.clone(),
            set: self.choice.set.clone(),
            only: self.choice.only.clone(),
            skip: self.choice.skip.clone(),
            usage: self.usage.clone(),
            ignores_tuning: self.choice.no_tuning,
            probe_gpus,
            ..spec::Options::default()
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ToolchainArgs {
    /// The nvcc to use [default: the first one found]
    #[arg(long, value_name = "PATH")]
    pub nvcc: Option<PathBuf>,

    /// If there is no nvcc, install NVIDIA's with pip (about 300 MB)
    #[arg(long)]
    pub fetch_toolchain: bool,
}

impl ToolchainArgs {
    pub fn search(&self) -> Result<Toolchain, kernsmith::Error> {
        toolchain::find(&toolchain::SearchOptions {
            nvcc: self.nvcc.clone(),
            fetch: self.fetch_toolchain,
        })
    }

    /// Finds nvcc, and warns of the toolkits that could not be used.
    pub fn find(&self) -> Result<Toolchain, Failure> {
        let found = self.search()?;
        for reason in &found.passed_over {
            output::note(&format!("warning: {reason}"));
        }
        Ok(found)
    }
}
