//! Implements `kernsmith verify`, which checks every route of a library against a host reference.

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use kernsmith_gpu::verify::{Settings, check};

use crate::session::{Session, SessionArgs};
use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionArgs,

    /// Chooses the random values and layouts
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// For fast-math builds: allow N more ulps at every step, and use floats of ordinary size only
    #[arg(long, value_name = "N", default_value_t = 0)]
    ulps: u32,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let session = Session::start(&args.session)?;
    Ok(check_and_print(&session, &args)?)
}

fn check_and_print(Session { plan, gpu, library }: &Session, args: &Args) -> Result<()> {
    let routes: usize = plan.entries.iter().map(|entry| entry.routes.len()).sum();
    let bar = ProgressBar::new(routes as u64);
    let report =
        check(plan, library, gpu, Settings { seed: args.seed, ulps: args.ulps }, &|| bar.inc(1));
    bar.finish_and_clear();
    let report = report?;
    if args.json { output::print_json(&report) } else { output::print(&report.to_string()) }?;
    ensure!(report.failed == 0, "{} of {routes} routes failed", report.failed);
    ensure!(report.succeeded(), "no route was checked");
    Ok(())
}
