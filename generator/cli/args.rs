//! Defines the arguments that several commands share.

use std::path::PathBuf;

use kernsmith::pipeline;
use kernsmith::toolchain::{self, Toolchain};
use kernsmith_plan::Plan;
use kernsmith_spec as spec;

use crate::{Failure, compile, output};

#[derive(clap::Args, Clone, Debug)]
pub struct SpecArgs {
    /// The YAML spec
    #[arg(value_name = "SPEC")]
    pub spec: PathBuf,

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

    /// Keep only what `kernsmith record` or KERNSMITH_RECORD noted in this file, and take `problems` from it
    #[arg(long, value_name = "FILE")]
    pub usage: Vec<PathBuf>,

    /// Do not follow the tuning file beside the spec
    #[arg(long)]
    pub no_tuning: bool,
}

impl SpecArgs {
    /// Plans the spec, and prints its warnings.
    pub fn plan(&self, probe_gpus: bool) -> Result<Plan, Failure> {
        self.plan_with(&self.options(probe_gpus))
    }

    pub fn plan_with(&self, options: &spec::Options) -> Result<Plan, Failure> {
        compile::timings::start();
        let planned = pipeline::plan_file(&self.spec, options, output::stderr_has_color())
            .map_err(Failure::BadInput)?;
        output::note(&planned.warnings);
        Ok(planned.plan)
    }

    pub fn options_for(&self, goal: spec::Goal, probe_gpus: bool) -> spec::Options {
        spec::Options { goal, ..self.options(probe_gpus) }
    }

    pub fn options(&self, probe_gpus: bool) -> spec::Options {
        spec::Options {
            archs: self.arch.clone(),
            set: self.set.clone(),
            only: self.only.clone(),
            skip: self.skip.clone(),
            usage: self.usage.clone(),
            ignores_tuning: self.no_tuning,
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
