//! Arguments that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use kernsmith::plan::Plan;
use kernsmith::toolchain::{self, Toolchain};
use kernsmith::{pipeline, spec};

use crate::{Failure, output};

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
}

impl SpecArgs {
    /// Prints the spec's warnings.
    pub fn plan(&self, probe_gpus: bool) -> Result<Plan, Failure> {
        let options = spec::Options {
            archs: self.arch.clone(),
            set: self.set.clone(),
            only: self.only.clone(),
            skip: self.skip.clone(),
            probe_gpus,
            may_be_empty: false,
        };
        let planned = pipeline::plan_file(&self.spec, &options, output::stderr_has_color());
        let planned = planned.map_err(Failure::BadInput)?;
        output::note(&planned.warnings);
        Ok(planned.plan)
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
    /// Warns of the toolkits that it could not use.
    pub fn find(&self) -> Result<Toolchain, Failure> {
        let request = toolchain::Request { nvcc: self.nvcc.clone(), fetch: self.fetch_toolchain };
        let found = toolchain::find(&request)?;
        for reason in &found.passed_over {
            output::note(&format!("warning: {reason}"));
        }
        Ok(found)
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CompileArgs {
    /// How many sources to compile at once [default: one per processor]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs)]
    pub jobs: Option<NonZeroUsize>,

    /// A command to put before nvcc, such as sccache; no shell runs it
    #[arg(long, value_name = "CMD", value_parser = parse_launcher)]
    pub launcher: Option<Launcher>,

    #[command(flatten)]
    pub toolchain: ToolchainArgs,
}

/// A program and its first arguments.
#[derive(Clone, Debug)]
pub struct Launcher(pub Vec<OsString>);

fn parse_jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

fn parse_launcher(text: &str) -> Result<Launcher, &'static str> {
    if Path::new(text).is_file() {
        return Ok(Launcher(vec![text.into()]));
    }
    let words = shlex::split(text).ok_or("a quote is not closed")?;
    Ok(Launcher(words.into_iter().map(OsString::from).collect()))
}
