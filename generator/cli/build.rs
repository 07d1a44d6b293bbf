//! Implements `kernsmith build`.

use std::path::PathBuf;

pub use kernsmith::build::Built;
use kernsmith::build::timings::Timings;
use kernsmith_audit::report::Budget;
use serde::Serialize;

use crate::args::SpecArgs;
use crate::compile::{CompileArgs, Compiled, build_library};
use crate::depfile::Depfile;
use crate::sizes::Sizes;
use crate::{Failure, audit, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// The output folder
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    #[command(flatten)]
    compile: CompileArgs,

    /// Also list every file that the build read, as a rule for make or Ninja whose target is FILE
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    sizes: Sizes<'a>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    budgets: &'a [Budget],
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Timings>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let depfile = args.depfile.as_deref().map(Depfile::start).transpose()?;
    let plan = args.spec.plan(true)?;
    let Compiled { built, inputs, timings } = build_library(&plan, &args.out, &args.compile)?;
    let sizes = Sizes::measure(built.changed_plan.as_ref().unwrap_or(&plan), &built)?;
    let budgets = audit::check_library(&built.shared_library, &plan.budget)?;
    if args.json {
        output::print_json(&Summary { sizes, budgets: &budgets, timings })?;
    } else {
        output::print(&sizes.tables())?;
    }
    audit::enforce_library(&built.shared_library, &budgets)?;
    // The depfile is written last, because its time tells make that the build succeeded.
    let sources = plan.sources.iter().map(|(_, source)| &source.path);
    depfile.map_or(Ok(()), |depfile| depfile.write(sources.chain(&inputs)))
}
