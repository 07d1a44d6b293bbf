//! `kernsmith tune`: builds the candidates, times them, chooses, and writes the choice.

mod candidates;
pub mod choose;
mod folder;
mod html;
mod jobs;
pub mod journal;
mod report;
pub mod supervise;
mod worker;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow};
use kernsmith::budget::parse_size;
use kernsmith::pipeline;
use kernsmith::spec::Tuning;

use self::candidates::Candidates;
use self::choose::Goal;
use self::folder::lock;
use self::journal::Journal;
use self::report::Report;
use crate::args::SpecArgs;
use crate::compile::CompileArgs;
use crate::gpu::{Device, Gpu};
use crate::{Failure, atomic, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// Choose the fewest kernels that are this near the best on every problem
    #[arg(long, value_name = "PERCENT", default_value = "3%", value_parser = parse_tolerance)]
    tolerance: f64,

    /// Choose instead the fastest kernels whose device code fits this size, such as 100KiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "tolerance")]
    budget: Option<u64>,

    /// The folder for the candidates, their times and the report [default: NAME.tune beside NAME.yaml]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Stop once the candidates are built; needs no GPU
    #[arg(long, conflicts_with = "no_compile")]
    compile_only: bool,

    /// Take the candidates that the folder holds; needs no toolkit
    #[arg(long)]
    no_compile: bool,

    /// Give up on a candidate that takes this long over one step
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    #[command(flatten)]
    compile: CompileArgs,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    /// Be the process that runs the candidates
    #[arg(long, hide = true)]
    worker: bool,
}

/// A bare 0.03 could mean either a fraction or a percentage.
fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    match (text.trim_end_matches('%').trim().parse::<f64>(), text.ends_with('%')) {
        (Ok(percent), false) if 0.0 < percent && percent < 1.0 => {
            Err("write the sign, as in 3% or 0.5%")
        }
        (Ok(percent), _) if percent.is_finite() && percent >= 0.0 => Ok(percent / 100.0),
        _ => Err("give a percentage, such as 3%"),
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let folder = args.out.clone().unwrap_or_else(|| args.spec.spec.with_extension("tune"));
    if args.worker {
        return worker::run(&args.spec, &folder);
    }
    let architectures = candidates::survey(&args.spec, !args.no_compile)?;
    // A damaged file should stop the run now, and not after it.
    pipeline::tuning_of(&args.spec.spec, output::stderr_has_color()).map_err(Failure::BadInput)?;
    folder::check_ownership(&folder)?;
    let gpu =
        (!args.compile_only).then(|| Gpu::open().map(|gpu| (gpu.name().to_owned(), gpu.sm())));
    if let Some(Err(cause)) = gpu.as_ref().filter(|_| !args.no_compile && !Journal::exists(&folder))
    {
        return Err(anyhow!(
            "{cause:#}\n  help: `--compile-only` builds the candidates here, to be timed there"
        )
        .into());
    }
    let device = gpu.as_ref().and_then(|gpu| gpu.as_ref().ok());

    let (candidates, _lock) = if args.no_compile {
        (Candidates::open(&args.spec, &folder)?, lock(&folder)?)
    } else {
        let earlier = || Candidates::device_of(&folder).filter(|_| !args.compile_only);
        let sm = device
            .map(|(_, sm)| *sm)
            .or_else(earlier)
            .map_or_else(|| candidates::only_one(&architectures), Ok)?;
        let lock = lock(&folder)?;
        (Candidates::build(&args.spec, sm, &folder, &args.compile)?, lock)
    };
    if args.compile_only {
        return Ok(candidates.print(&folder, args.json)?);
    }

    let requests = jobs::requests(&candidates);
    if let Some((name, sm)) = device {
        jobs::check_runnable(&requests, name, *sm)?;
    }
    let mut journal = Journal::open(
        &folder,
        &candidates.index.library,
        device.map(|(name, _)| &**name),
        args.timeout,
    )?;
    let pending = |journal: &Journal| jobs::pending(&requests, &journal.findings).count();
    if let Some(Err(cause)) = gpu.as_ref().filter(|_| pending(&journal) > 0) {
        return Err(anyhow!(
            "{} yet to be timed, and {cause:#}",
            output::counted(pending(&journal), "problem")
        )
        .into());
    }
    let program = env::current_exe().context("cannot find this program")?;
    let worker = || {
        let mut command = Command::new(&program);
        command
            .args(["tune", "--worker"])
            .args(env::args_os().skip(2))
            .env_remove("KERNSMITH_RECORD");
        command
    };
    supervise::run(&mut journal, pending, worker, Duration::from_secs(args.timeout.into()))?;

    let goal = args.budget.map_or(Goal::Tolerance(args.tolerance), Goal::Budget);
    let paths = (Tuning::path_for(&args.spec.spec), folder.join(folder::REPORT));
    let report = Report::new(&candidates, &requests, &journal, goal, paths)?;
    // Timing takes long, and the folder may have gained a file meanwhile.
    folder::check_ownership(&folder)?;
    write(&args.spec.spec, &candidates, &report)?;
    if args.json { output::print_json(&report) } else { output::print(&report.to_string()) }?;
    Ok(report.check_whole()?)
}

fn write(spec: &Path, candidates: &Candidates, report: &Report) -> Result<(), Failure> {
    let write = |path: &Path, text: &str| {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        atomic::write(&real, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    };
    write(&report.html, &html::render(report)?)?;
    let mut tuning =
        pipeline::tuning_of(spec, output::stderr_has_color()).map_err(Failure::BadInput)?;
    report.update(&mut tuning, &candidates.plan);
    let (earlier, text) = (fs::read(&report.tuning_file), tuning.to_string());
    let is_new = earlier.is_err();
    if earlier.is_ok_and(|earlier| earlier == text.as_bytes()) {
        return Ok(());
    }
    write(&report.tuning_file, &text)?;
    if is_new {
        // Cargo and make cannot watch a file that was not there, but they watch the spec.
        let _ = File::open(spec).and_then(|spec| spec.set_modified(SystemTime::now()));
    }
    Ok(())
}
