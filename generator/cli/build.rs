//! Implements `kernsmith build`.

use std::path::PathBuf;

pub use kernsmith::build::Built;
use kernsmith::build::Outputs;
use kernsmith::build::timings::Timings;
use kernsmith_audit::report::Budget;
use serde::Serialize;

use crate::args::SpecArgs;
use crate::compile::{CompileArgs, Compiled, Target, build_and_observe};
use crate::depfile::Depfile;
use crate::sizes::Sizes;
use crate::trim::{self, Trimmed};
use crate::{Failure, audit, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// The output folder
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    /// What to make: static, shared, objects, or device code alone as cubin, ptx, fatbin
    /// [default: static,shared]
    #[arg(long, value_name = "KIND,...")]
    emit: Vec<Outputs>,

    /// Let the shared library leave symbols undefined, for a project that links the static one
    #[arg(long, hide = true)]
    allow_undefined: bool,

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
    let outputs = Outputs::union(args.emit).unwrap_or_default();
    let options = args.spec.options_for(outputs.goal(), true);
    let Trimmed { plan, inputs: of_plan, .. } =
        trim::plan(&args.spec, &options, &args.compile.nvcc, &args.out)?;
    let target = Target { outputs, allows_undefined: args.allow_undefined };
    let Compiled { built, inputs, timings } =
        build_and_observe(&plan, &args.out, &args.compile, &target, &|_| {})?;
    let sizes = Sizes::measure(built.changed_plan.as_ref().unwrap_or(&plan), &built)?;
    let budgets = audit::check_library(&built.main_product, &plan.budget)?;
    if args.json {
        output::print_json(&Summary { sizes, budgets: &budgets, timings })?;
    } else {
        output::print(&sizes.tables())?;
    }
    audit::enforce_library(&built.main_product, &budgets)?;
    // The depfile is written last, because its time tells make that the build succeeded.
    depfile.map_or(Ok(()), |depfile| depfile.write(of_plan.iter().chain(&inputs)))
}
