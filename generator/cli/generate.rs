//! Implements `kernsmith generate`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::anyhow;
use kernsmith::build::{Drift, Generated};
use kernsmith_plan::Plan;
use serde_json::json;

use crate::Failure;
use crate::args::SpecArgs;
use crate::output::{self, counted};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// The output folder
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    /// Write nothing, and fail if the folder is not up to date
    #[arg(long)]
    check: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    // Freeing a large plan would add a tenth to the time, just before the process ends.
    let plan = ManuallyDrop::new(args.spec.plan(false)?);
    if args.check { check(&plan, &args) } else { write(&plan, &args) }
}

fn write(plan: &Plan, args: &Args) -> Result<(), Failure> {
    let Generated { files, notes } = kernsmith::build::generate(plan, &args.out)?;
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
