//! Implements `kernsmith tune`.

mod html;
mod text;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish};
use kernsmith_gpu::tune::choose::Goal;
use kernsmith_gpu::tune::journal::Finding;
use kernsmith_gpu::tune::{Run, Steps, TuneInput, worker};
use kernsmith_spec::budget::parse_size;

use crate::args::SpecArgs;
use crate::compile::{self, CompileArgs, build_and_observe};
use crate::{Failure, output};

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

    /// The folder for the candidates, their times and the report [default: NAME.tune beside
    /// NAME.tuning.yaml]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Stop once the candidates are built; needs no GPU
    #[arg(long, conflicts_with = "no_compile")]
    compile_only: bool,

    /// Take the candidates that the folder holds; needs no toolkit
    #[arg(long)]
    no_compile: bool,

    /// Give up on a candidate that takes this long over one step
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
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

/// Parses a percentage. A bare 0.03 is refused, as it could also mean a fraction.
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
    compile::timings::start();
    let spec = args.spec.open()?;
    let folder = args.out.clone().unwrap_or_else(|| spec.tuning_path().working_folder());
    let input = TuneInput {
        spec: &spec,
        options: args.spec.options(true),
        color: output::stderr_has_color(),
        build: &|plan, dir, report| {
            Ok(build_and_observe(plan, dir, &args.compile, &Default::default(), report)?.built)
        },
        note: &output::note,
    };
    if args.worker {
        return Ok(worker::run(&input, &folder)?);
    }
    let steps = match (args.compile_only, args.no_compile) {
        (true, _) => Steps::CompileOnly,
        (_, true) => Steps::NoCompile,
        _ => Steps::All,
    };
    let run = Run::start(&input, &folder, steps)?;
    if args.compile_only {
        return Ok(text::print_candidates(&run.candidates, &folder, args.json)?);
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
    let journal = run.time(args.timeout, worker, |problems| {
        let bar = ProgressBar::new(problems as u64).with_finish(ProgressFinish::AndClear);
        move |finding: &Finding| show(&bar, finding)
    })?;
    let report =
        run.choose(&journal, args.budget.map_or(Goal::Tolerance(args.tolerance), Goal::Budget))?;
    run.save(&report, &html::render(&report)?)?;
    if args.json {
        output::print_json(&report)
    } else {
        output::print(&text::Described(&report).to_string())
    }?;
    Ok(report.check_all_tuned()?)
}

fn show(bar: &ProgressBar, finding: &Finding) {
    match finding {
        Finding::Verified { .. } => {}
        Finding::Skipped { candidate, fault } => {
            bar.suspend(|| output::note(&format!("skipped {candidate}: {fault}")))
        }
        Finding::Timed { request, problem, seconds } => {
            bar.inc(1);
            // Outside a terminal there is no bar, so a log gets a line per problem.
            if bar.is_hidden() && !seconds.is_empty() {
                let (done, total) = (bar.position(), bar.length().unwrap_or_default());
                output::note(&format!("[{done}/{total}] timed {request} on {problem}"));
            }
        }
    }
}
