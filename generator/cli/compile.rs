//! Runs a build for a command, and shows its progress.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use kernsmith::build::{Built, Options, Progress};
use kernsmith::plan::Plan;

use crate::args::ToolchainArgs;
use crate::{Failure, output};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CompileArgs {
    /// How many sources to compile at once [default: one per processor]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs)]
    pub jobs: Option<NonZeroUsize>,

    /// A command to put before nvcc, such as sccache; no shell runs it
    #[arg(long, value_name = "CMD", value_parser = parse_launcher)]
    pub launcher: Option<Launcher>,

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
    if Path::new(text).is_file() {
        return Ok(Launcher(vec![text.into()]));
    }
    let words = shlex::split(text).ok_or("a quote is not closed")?;
    Ok(Launcher(words.into_iter().map(OsString::from).collect()))
}

pub struct Compiled {
    pub built: Built,
    /// nvcc, and every file that it read but the generated ones.
    pub inputs: BTreeSet<PathBuf>,
}

/// Builds both libraries in `dir`, and shows its progress on stderr.
pub fn build_library(plan: &Plan, dir: &Path, args: &CompileArgs) -> Result<Compiled, Failure> {
    let toolchain = args.toolchain.find()?;
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(0).with_style(style);
    let inputs = Mutex::new(BTreeSet::from([toolchain.nvcc.clone()]));
    let options = Options {
        toolchain: &toolchain,
        jobs: args.jobs,
        launcher: args.launcher.as_ref().map_or(&[], |launcher| &launcher.0),
        shared_library: true,
        progress: &|progress| match progress {
            Progress::Read { header } => {
                inputs.lock().expect("an insertion does not panic").insert(header.to_owned());
            }
            _ => show(&bar, progress),
        },
    };
    let built = kernsmith::build::build(plan, dir, &options);
    bar.finish_and_clear();
    Ok(Compiled { built: built?, inputs: inputs.into_inner().expect("no insertion panicked") })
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
