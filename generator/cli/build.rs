//! `kernsmith build`

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
pub use kernsmith::build::Built;
use kernsmith::build::{Options, Progress};
use kernsmith::plan::Plan;
use kernsmith_audit::report::Budget;
use serde::Serialize;

use crate::args::{CompileArgs, SpecArgs};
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
}

pub fn run(args: Args) -> Result<(), Failure> {
    let plan = args.spec.plan(true)?;
    let built = build_library(&plan, &args.out, &args.compile)?;
    let sizes = Sizes::measure(&plan, &built)?;
    let budgets = audit::check_library(&built.shared_library, &plan.budget)?;
    if args.json {
        output::print_json(&Summary { sizes, budgets: &budgets })?;
    } else {
        output::print(&sizes.tables())?;
    }
    audit::enforce_library(&built.shared_library, &budgets)
}

/// Builds both libraries in `dir`, and shows its progress on stderr.
pub fn build_library(plan: &Plan, dir: &Path, args: &CompileArgs) -> Result<Built, Failure> {
    let toolchain = args.toolchain.find()?;
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(0).with_style(style);
    let options = Options {
        toolchain: &toolchain,
        jobs: args.jobs,
        launcher: args.launcher.as_ref().map_or(&[], |launcher| &launcher.0),
        shared_library: true,
        progress: &|progress| show(&bar, progress),
    };
    let built = kernsmith::build::build(plan, dir, &options);
    bar.finish_and_clear();
    Ok(built?)
}

fn show(bar: &ProgressBar, progress: Progress<'_>) {
    match progress {
        Progress::Compiling { sources } => {
            bar.set_length(sources as u64);
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Progress::Started { source } => bar.set_message(source.to_owned()),
        Progress::Finished { source, warnings } => {
            bar.inc(1);
            bar.suspend(|| output::note(warnings));
            // A log gets a line per source instead.
            if bar.is_hidden() {
                let (done, total) = (bar.position(), bar.length().unwrap_or_default());
                output::note(&format!("[{done}/{total}] compiled {source}"));
            }
        }
        Progress::Narrowing { source } => {
            bar.set_message(format!("{source} failed; finding the instance at fault"));
        }
        Progress::Read { .. } => {}
        Progress::Linking => bar.set_message("linking"),
    }
}
