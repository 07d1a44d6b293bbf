//! `kernsmith verify`: checks every route of a built library against a host reference.

pub(crate) mod arena;
mod cases;
mod checker;
pub(crate) mod compact;
pub(crate) mod conv;
pub(crate) mod gemm;
mod problem;
pub(crate) mod product;
pub mod reference;
pub mod report;
mod scan;
pub(crate) mod shared;
mod suite;
pub(crate) mod values;
pub(crate) mod view;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

pub use self::suite::{Settings, check};
use crate::gpu::{Session, SessionArgs};
use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionArgs,

    #[command(flatten)]
    settings: Settings,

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
    let report = check(plan, library, gpu, args.settings, &|| bar.inc(1));
    bar.finish_and_clear();
    let report = report?;
    if args.json { output::print_json(&report) } else { output::print(&report.to_string()) }?;
    ensure!(report.failed == 0, "{} of {routes} routes failed", report.failed);
    ensure!(report.succeeded(), "no route was checked");
    Ok(())
}
