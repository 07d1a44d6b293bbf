//! Implements `kernsmith verify`, which checks every route of a library against a reference.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use kernsmith_gpu::verify::worker::{self, Supervisor};
use kernsmith_gpu::verify::{Settings, check};
use kernsmith_spec::TemplateRuns;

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

    /// Fail a template that takes this long over one check
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    /// Run templates in this process, for compute-sanitizer or a debugger; a crash then ends the checks
    #[arg(long, conflicts_with = "timeout")]
    in_process: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    /// Be the process that runs the templates, as this file says
    #[arg(long, value_name = "FILE", hide = true)]
    worker: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if let Some(job) = &args.worker {
        worker::work(&args.session.plan_quietly(TemplateRuns::Checked)?, job, args.seed);
        return Ok(());
    }
    let session = Session::start(&args.session, TemplateRuns::Checked)?;
    Ok(check_and_print(&session, &args)?)
}

fn check_and_print(session: &Session, args: &Args) -> Result<()> {
    let Session { plan, gpu, library, library_path, .. } = session;
    let program = env::current_exe().context("cannot find this program")?;
    let worker = |job: &Path| {
        let mut command = Command::new(&program);
        command.args(["verify", "--worker"]).arg(job).args(env::args_os().skip(2));
        command
    };
    let bar = ProgressBar::new(session.routes() as u64).with_finish(ProgressFinish::AndClear);
    let (progress, settings) = (|| bar.inc(1), Settings { seed: args.seed, ulps: args.ulps });
    let mut report = check(plan, library, gpu, settings, &progress)?;
    let supervisor = Supervisor {
        plan,
        library: library_path,
        gpu,
        seed: args.seed,
        timeout: Duration::from_secs(args.timeout.into()),
        is_in_process: args.in_process,
        worker: &worker,
        progress: &progress,
    };
    report.extend(supervisor.check_templates()?);
    bar.finish_and_clear();
    let routes = report.routes.len();
    if args.json { output::print_json(&report) } else { output::print(&report.to_string()) }?;
    ensure!(report.failed == 0, "{} of {routes} routes failed", report.failed);
    ensure!(report.succeeded(), "no route was checked");
    Ok(())
}
