//! Builds the candidates, times them, chooses among them, and writes the choice.

mod candidates;
pub mod choose;
mod folder;
mod jobs;
pub mod journal;
pub mod report;
pub mod supervise;
mod tuning_file;
pub mod worker;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{error, fmt};

use anyhow::{Context, Result, bail};
use kernsmith::atomic;
use kernsmith::build::{Built, Progress};
use kernsmith::pipeline::SpecFile;
use kernsmith_harness::Device;
use kernsmith_plan::{Plan, Planned};
use kernsmith_spec::{Options, Tuning};

pub use self::candidates::Candidates;
use self::choose::Goal;
use self::journal::{Finding, Journal};
use self::report::Report;
use crate::Gpu;

/// An error in what the user gave. Its text is complete, and starts with `error`.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl error::Error for BadInput {}

/// Builds a plan in a folder, and reports its progress to the last argument.
pub type Builder<'a> = dyn Fn(&Plan, &Path, &(dyn Fn(Progress<'_>) + Sync)) -> Result<Built> + 'a;

/// The spec to tune, and how to plan and build it.
pub struct TuneInput<'a> {
    pub spec: &'a SpecFile,
    pub options: Options,
    pub color: bool,
    pub build: &'a Builder<'a>,
    /// This callback shows a warning or a note to the user.
    pub note: &'a dyn Fn(&str),
}

impl TuneInput<'_> {
    fn plan(&self, options: &Options) -> Result<Planned> {
        Ok(self.spec.plan(options, self.color).map_err(BadInput)?)
    }

    fn tuning(&self) -> Result<Tuning> {
        Ok(self.spec.tuning(self.color).map_err(BadInput)?)
    }
}

/// The work may be split between a machine with a toolkit and one with a GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steps {
    All,
    CompileOnly,
    NoCompile,
}

/// A folder whose candidates are built. No other run can use it until this is dropped.
pub struct Run<'a> {
    input: &'a TuneInput<'a>,
    folder: &'a Path,
    pub candidates: Candidates,
    /// This is the GPU's name and compute capability, or `None` if no GPU was sought.
    gpu: Option<Result<(String, u16)>>,
    _lock: File,
}

impl<'a> Run<'a> {
    pub fn start(input: &'a TuneInput<'a>, folder: &'a Path, steps: Steps) -> Result<Self> {
        let architectures = candidates::survey(input, steps != Steps::NoCompile)?;
        // A damaged tuning file should stop the run now, and not after the timing.
        input.tuning()?;
        folder::check_ownership(folder)?;
        let open = || Gpu::open().map(|gpu| (gpu.name().to_owned(), gpu.sm()));
        let gpu = (steps != Steps::CompileOnly).then(open);
        if let Some(Err(cause)) =
            gpu.as_ref().filter(|_| steps == Steps::All && !Journal::exists(folder))
        {
            bail!(
                "{cause:#}\n  help: `--compile-only` builds the candidates here, to be timed there"
            );
        }
        let (candidates, _lock) = if steps == Steps::NoCompile {
            (Candidates::open(input, folder)?, folder::lock(folder)?)
        } else {
            let present = gpu.iter().flatten().map(|(_, sm)| *sm).next();
            let earlier = || Candidates::device_of(folder).filter(|_| steps == Steps::All);
            let sm = present
                .or_else(earlier)
                .map_or_else(|| candidates::single_architecture(&architectures), Ok)?;
            let lock = folder::lock(folder)?;
            (Candidates::build(input, sm, folder)?, lock)
        };
        Ok(Run { input, folder, candidates, gpu, _lock })
    }

    /// Times what an earlier run has not. `worker` makes a command that calls `worker::run`.
    /// `observer` gets the number of problems to time, and returns a callback for each finding.
    pub fn time<Observe: Fn(&Finding)>(
        &self,
        timeout_seconds: u32,
        worker: impl Fn() -> Command,
        observer: impl FnOnce(usize) -> Observe,
    ) -> Result<Journal> {
        let (requests, device) =
            (jobs::requests(&self.candidates), self.gpu.iter().flatten().next());
        if let Some((name, sm)) = device {
            jobs::check_runnable(&requests, name, *sm)?;
        }
        let (library, name) = (&self.candidates.index.library, device.map(|(name, _)| &**name));
        let mut journal = Journal::open(self.folder, library, name, timeout_seconds)?;
        if journal.has_dropped_times {
            (self.input.note)(
                "note: the earlier times are of other code or another GPU, and are not used",
            );
        }
        let pending = |journal: &Journal| jobs::pending(&requests, &journal.findings).count();
        let count = pending(&journal);
        if let Some(Err(cause)) = self.gpu.as_ref().filter(|_| count > 0) {
            let plural = if count == 1 { "" } else { "s" };
            bail!("{count} problem{plural} yet to be timed, and {cause:#}");
        }
        let timeout = Duration::from_secs(timeout_seconds.into());
        supervise::run(&mut journal, pending, worker, timeout, observer(count))?;
        Ok(journal)
    }

    pub fn choose(&self, journal: &Journal, goal: Goal) -> Result<Report> {
        let paths = (self.input.spec.tuning_path().path, self.folder.join(folder::REPORT));
        Report::new(&self.candidates, &jobs::requests(&self.candidates), journal, goal, paths)
    }

    /// Writes the report's page, and writes the chosen kernels into the tuning file.
    pub fn save(&self, report: &Report, html: &str) -> Result<()> {
        // Timing takes long, and the folder may have gained a file meanwhile.
        folder::check_ownership(self.folder)?;
        let write = |path: &Path, text: &str| {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            atomic::write(&real, text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))
        };
        write(&report.html, html)?;
        let mut tuning = self.input.tuning()?;
        report.update(&mut tuning, &self.candidates.plan, self.input.spec.switched_off());
        let (earlier, text) = (fs::read(&report.tuning_file), tuning_file::text(&tuning)?);
        let is_new = earlier.is_err();
        if earlier.is_ok_and(|earlier| earlier == text.as_bytes()) {
            return Ok(());
        }
        write(&report.tuning_file, &text)?;
        if is_new {
            // Most builds do not watch a file that was not there, but they watch the spec.
            let _ = File::open(self.input.spec.path())
                .and_then(|spec| spec.set_modified(SystemTime::now()));
        }
        Ok(())
    }
}
