//! Implements `kernsmith generate`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::anyhow;
use kernsmith::build::{Drift, Generated};
use kernsmith_plan::Plan;
use kernsmith_spec::Goal;
use serde_json::json;

use crate::args::SpecArgs;
use crate::compile::NvccArgs;
use crate::depfile::Depfile;
use crate::output::{self, counted};
use crate::{Failure, trim};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// The output folder
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    /// Write only the units and the `extern` header, for your own build to compile
    #[arg(long)]
    sources_only: bool,

    /// Also write, with no code, each source that the recording leaves out
    #[arg(long, requires = "sources_only", conflicts_with = "check")]
    keep_empty: bool,

    #[command(flatten)]
    nvcc: NvccArgs,

    /// Also list every file that was read, as a rule for make or Ninja whose target is FILE
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    depfile: Option<PathBuf>,

    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let depfile = args.depfile.as_deref().map(Depfile::start).transpose()?;
    let options =
        args.spec.options_for(if args.sources_only { Goal::Sources } else { Goal::Library }, false);
    // Freeing a large plan would add a tenth to the time, just before the process ends.
    let trimmed = ManuallyDrop::new(trim::plan(&args.spec, &options, &args.nvcc, &args.out)?);
    if args.check {
        return check(&trimmed.plan, &args);
    }
    write(&trimmed.plan, if args.keep_empty { &trimmed.possible_sources } else { &[] }, &args)?;
    depfile.map_or(Ok(()), |depfile| depfile.write(trimmed.inputs.iter()))
}

fn write(plan: &Plan, expected: &[String], args: &Args) -> Result<(), Failure> {
    let Generated { files, notes } = kernsmith::build::generate(plan, &args.out, expected)?;
    notes.iter().for_each(|note| output::note(note));
    if args.json {
        output::print_json(&json!({ "name": plan.name, "files": files }))?;
    } else {
        let files = counted(files.len(), "file");
        output::print(&format!("{}: {files} in {}", plan.name, args.out.display()))?;
    }
    Ok(())
}

fn check(plan: &Plan, args: &Args) -> Result<(), Failure> {
    let differences = kernsmith::build::check(plan, &args.out)?;
    let dir = args.out.display();
    if args.json {
        output::print_json(&json!({ "name": plan.name, "differences": differences }))?;
    } else if differences.is_empty() {
        output::print(&format!("{dir} is up to date"))?;
    }
    if differences.is_empty() {
        return Ok(());
    }
    let lines = differences.iter().map(|difference| {
        let drift = match difference.drift {
            Drift::Stale => "stale",
            Drift::Missing => "missing",
            Drift::LeftOver => "left over",
        };
        format!("\n  {drift}: {}", difference.path)
    });
    Err(Failure::Failed(anyhow!(
        "{dir} is not up to date{}\n  help: run the same command without --check",
        lines.collect::<String>()
    )))
}
