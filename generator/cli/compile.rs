//! Runs a build for a command, and shows its progress.

pub mod timings;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use kernsmith::build::timings::Timings;
use kernsmith::build::{Built, Cache, Define, Limits, Options, Outputs, Progress, Project};
use kernsmith_plan::Plan;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::args::ToolchainArgs;
use crate::{Failure, output};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CompileArgs {
    #[command(flatten)]
    pub nvcc: NvccArgs,

    /// A command to put before nvcc, such as sccache; no shell runs it
    #[arg(long, value_name = "CMD", value_parser = parse_launcher)]
    pub launcher: Option<Launcher>,

    /// Say where the time went
    #[arg(long)]
    pub timings: bool,
}

/// The commands that build nothing take these too, since trimming C++ runs nvcc.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct NvccArgs {
    /// How many sources to compile at once [default: make's jobserver, else one per processor]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs)]
    pub jobs: Option<NonZeroUsize>,

    /// Also search this folder for your templates' headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,

    /// Define a macro for your templates
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<Define>,

    /// The file in which the CMake functions list the project's compiler arguments
    #[arg(long, value_name = "FILE", hide = true)]
    pub cmake_settings: Option<PathBuf>,

    #[command(flatten)]
    pub toolchain: ToolchainArgs,
}

/// A program and its first arguments.
#[derive(Clone, Debug)]
pub struct Launcher(pub Vec<OsString>);

fn parse_jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

fn parse_launcher(text: &str) -> Result<Launcher, &'static str> {
    kernsmith::build::launcher_words(text.as_ref()).map(Launcher)
}

pub struct Compiled {
    pub built: Built,
    /// The inputs are nvcc and every file that it read, except the generated ones.
    pub inputs: BTreeSet<PathBuf>,
    pub timings: Option<Timings>,
}

/// Says what a build makes.
#[derive(Default)]
pub struct Target {
    pub outputs: Outputs,
    pub allows_undefined: bool,
}

/// Builds both libraries in `dir`, and shows its progress on stderr.
pub fn build_library(plan: &Plan, dir: &Path, args: &CompileArgs) -> Result<Compiled, Failure> {
    build_and_observe(plan, dir, args, &Target::default(), &|_| {})
}

pub fn build_and_observe(
    plan: &Plan,
    dir: &Path,
    args: &CompileArgs,
    target: &Target,
    observe: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Compiled, Failure> {
    let mut timings = timings::start().clone();
    timings.end_stage("plan");
    let (built, inputs) = args.nvcc.run(dir, observe, |options| {
        timings.end_stage("find nvcc");
        let options = Options {
            time_tools: args.timings,
            launcher: args.launcher.as_ref().map_or(&[], |launcher| &launcher.0),
            outputs: &target.outputs,
            allows_undefined: target.allows_undefined,
            ..*options
        };
        kernsmith::build::build(plan, dir, &options, &mut timings)
    })?;
    let timings = args.timings.then_some(timings);
    timings.iter().for_each(|timings| output::note(&timings::tables(timings)));
    Ok(Compiled { built: built?, inputs, timings })
}

impl NvccArgs {
    /// Finds nvcc, and shows the progress of `work` on stderr. Also returns nvcc and the files that
    /// it read. `out` is the output folder, whose own headers come from the plan.
    pub fn run<T>(
        &self,
        out: &Path,
        observe: &(dyn Fn(Progress<'_>) + Sync),
        work: impl FnOnce(&Options<'_>) -> T,
    ) -> Result<(T, BTreeSet<PathBuf>), Failure> {
        let (limits, cache) = (Limits::for_command(self.jobs)?, Cache::from_environment()?);
        let (include_dirs, defines) = (self.include_dirs.clone(), self.defines.clone());
        let mut project = Project { include_dirs, defines, ..Project::default() };
        if let Some(file) = &self.cmake_settings {
            project.add_cmake_settings(file)?;
            let own =
                path::absolute(out.join("include")).context("cannot find the output folder")?;
            project.include_dirs.retain(|folder| *folder != own);
        }
        let toolchain = self.toolchain.find()?;
        clean_up_on_signals()?;
        let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(0).with_style(style);
        let inputs = Mutex::new(BTreeSet::from([toolchain.nvcc.clone()]));
        let result = work(&Options {
            toolchain: &toolchain,
            cache: &cache,
            limits: &limits,
            time_tools: false,
            launcher: &[],
            outputs: &Outputs::default(),
            allows_undefined: false,
            project: &project,
            package: None,
            progress: &|progress| match progress {
                Progress::Read { header } => {
                    inputs.lock().expect("an insertion does not panic").insert(header.to_owned());
                }
                _ => {
                    observe(progress);
                    show(&bar, progress);
                }
            },
        });
        bar.finish_and_clear();
        Ok((result, inputs.into_inner().expect("no insertion panicked")))
    }
}

/// Ends the compilers before this process exits. Their watcher would do so only just afterwards.
fn clean_up_on_signals() -> anyhow::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot handle signals")?;
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            kernsmith::build::interrupt();
            // A shell stops its script only if the command dies of the signal.
            let _ = low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

fn show(bar: &ProgressBar, progress: Progress<'_>) {
    match progress {
        Progress::Compiling { sources } => {
            bar.set_length(sources as u64);
            bar.set_position(0);
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Progress::Started { source } => bar.set_message(source.to_owned()),
        Progress::Finished { source } => {
            bar.inc(1);
            // Outside a terminal there is no bar, so a log gets a line per source.
            if bar.is_hidden() {
                let (done, total) = (bar.position(), bar.length().unwrap_or_default());
                output::note(&format!("[{done}/{total}] compiled {source}"));
            }
        }
        Progress::Failed { source, first_error } => {
            bar.inc(1);
            if bar.length().is_some_and(|total| bar.position() < total) {
                bar.suspend(|| {
                    output::note(&format!("{source} failed; the others go on\n  {first_error}"))
                });
            }
        }
        Progress::Note { text } => bar.suspend(|| output::note(text)),
        Progress::Narrowing { source } => {
            bar.set_message(format!("{source} failed; finding the instance at fault"));
        }
        Progress::Read { .. } => {}
        Progress::Linking => bar.set_message("linking"),
    }
}
