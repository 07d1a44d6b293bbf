//! Runs nvcc on every source that has no object to reuse.

mod failures;
mod history;
mod known_errors;
mod out_of_resources;
mod preprocess;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use self::failures::Failure;
use self::history::History;
pub(super) use self::history::guess;
use self::preprocess::Preprocessed;
use super::flags::NvccSource;
use super::libraries::UserLibraries;
use super::nvcc::Nvcc;
use super::reuse::{Key, Reuse, Reused, Searched, Tracer, depfile};
use super::schedule::{self, Estimate, Outcome};
use super::search::HeaderSearch;
use super::supervisor::ProcessOutput;
use super::timings::{self, Compile, Timings};
use super::{BuildContext, Progress, seal};
use crate::emit::Kind;
use crate::error::{IoContext, Result};
use crate::system;

/// A compiled and sealed source, which becomes one member of the static library. That of a module
/// is PTX instead, and a probe's is not sealed.
pub struct Object {
    pub kind: Kind,
    /// The object is written at this path, relative to the scratch folder, when a tool needs it.
    pub member: PathBuf,
    pub bytes: Vec<u8>,
    /// This digest covers all that the object was compiled from, if that is known.
    pub inputs: Option<String>,
    pub cached: bool,
}

struct Job<'a> {
    source: NvccSource<'a>,
    flags: Vec<String>,
    key: Key,
}

struct Compiler<'a> {
    context: &'a BuildContext<'a>,
    search: &'a HeaderSearch<'a>,
    nvcc: &'a Nvcc<'a>,
    /// The tracer is built on first use, so a build that compiles nothing does not pay for it.
    tracer: OnceLock<Option<Tracer<'a>>>,
    reuse: Reuse<'a>,
    /// These headers have been reported by `Progress::Read`, which names each only once.
    read: Mutex<HashSet<PathBuf>>,
    /// These paths, where the preprocessor looked for headers, have been considered for reporting.
    searched: Mutex<HashSet<PathBuf>>,
}

/// Returns an object for each source, in the same order.
pub fn compile_all(
    context: &BuildContext<'_>,
    sources: &[NvccSource<'_>],
    timings: &mut Timings,
) -> Result<Vec<Object>> {
    let BuildContext { plan, options, scratch, host, .. } = *context;
    let search = HeaderSearch::new(plan, sources, options.toolchain, scratch)?;
    let mut nvcc = Nvcc::new(options, host, scratch)?;
    if !sources.iter().all(is_linked) {
        nvcc = nvcc.without_launcher();
    }
    for library in UserLibraries::new(plan, options.toolchain).files(host, scratch) {
        (options.progress)(Progress::Read { header: &library });
    }
    let mut round = || -> Result<(Vec<Object>, Option<PathBuf>)> {
        let reuse = Reuse::new(options.cache, scratch)?;
        let compiler = Compiler {
            context,
            search: &search,
            nvcc: &nvcc,
            tracer: OnceLock::new(),
            reuse,
            read: Mutex::default(),
            searched: Mutex::default(),
        };
        let objects = compiler.objects(sources, timings)?;
        let edited = objects.iter().any(|object| !object.cached).then(|| compiler.edited());
        Ok((objects, edited.flatten()))
    };
    let warn = |header: PathBuf, consequence: &str| {
        let text = format!("warning: {} changed during the build; {consequence}", header.display());
        (options.progress)(Progress::Note { text: &text });
    };
    let (first, edited) = round()?;
    let Some(header) = edited else { return Ok(first) };
    // Without a second round, the library would look newer than an edit that it lacks.
    warn(header, "compiling again");
    let (mut second, edited) = round()?;
    edited.into_iter().for_each(|header| warn(header, "the library may lack that edit"));
    second.iter_mut().zip(first).for_each(|(object, earlier)| object.cached &= earlier.cached);
    Ok(second)
}

fn is_linked(source: &NvccSource<'_>) -> bool {
    !matches!(source.file.kind, Kind::Module(_) | Kind::Probe)
}

impl Job<'_> {
    fn path(&self) -> &str {
        &self.source.file.path
    }

    fn member(&self) -> PathBuf {
        let name = self.path().strip_prefix("src/").unwrap_or(self.path()).replace('/', ".");
        Path::new("members").join(name).with_extension("o")
    }

    fn object(&self, made: Reused, cached: bool) -> Object {
        let Reused { object: bytes, inputs, .. } = made;
        Object { kind: self.source.file.kind, member: self.member(), bytes, inputs, cached }
    }
}

impl Compiler<'_> {
    fn objects(&self, sources: &[NvccSource<'_>], timings: &mut Timings) -> Result<Vec<Object>> {
        let jobs: Vec<Job<'_>> = sources.iter().map(|&source| self.job(source)).collect();
        let mut objects: Vec<Option<Object>> = jobs.iter().map(|job| self.reused(job)).collect();
        let named: HashSet<&PathBuf> = jobs.iter().flat_map(|job| &job.key.folders).collect();
        let named: Vec<PathBuf> = named.into_iter().cloned().collect();
        for inputs in self.reuse.inputs_found() {
            self.report_read(inputs.paths());
            self.report_searched(&inputs.searched, &named);
        }
        self.report_read(jobs.iter().flat_map(|job| &job.key.files));
        timings.end_stage("cache");

        let pending: Vec<_> = jobs.iter().zip(&mut objects).filter(|it| it.1.is_none()).collect();
        self.progress(Progress::Compiling { sources: pending.len() });
        let estimates: Vec<Estimate> = pending.iter().map(|(job, _)| self.estimate(job)).collect();
        let shared = Mutex::new(&mut *timings);
        let ran = schedule::run(&estimates, self.context.options.limits, |task, is_retry| {
            self.attempt(pending[task].0, estimates[task], is_retry, &shared)
        });
        timings.most_jobs = timings.most_jobs.max(ran.most_at_once);
        timings.memory_wait_seconds += ran.waits.memory.as_secs_f64();
        timings.jobserver_wait_seconds += ran.waits.jobserver.as_secs_f64();
        timings.end_stage("compile");

        let mut failures = Vec::new();
        for ((job, object), result) in pending.into_iter().zip(ran.results) {
            match result {
                Some(Ok(made)) => *object = Some(job.object(made, false)),
                Some(Err(failure)) => failures.push((job, failure)),
                None => {}
            }
        }
        self.report(failures).map(|()| objects.into_iter().flatten().collect())
    }

    fn job<'s>(&self, source: NvccSource<'s>) -> Job<'s> {
        let BuildContext { plan, options, host, tools, .. } = *self.context;
        let mut flags = self.search.flags(&source);
        flags.extend(source.flags(&plan.name, options.toolchain, host.is_clang()));
        let key = Key::new(tools, &plan.name, source.file, &flags);
        Job { source, flags, key }
    }

    fn reused(&self, job: &Job<'_>) -> Option<Object> {
        let made = self.reuse.find(&job.key, || Some(self.preprocess(job, None)?.output))?;
        self.warn(&made.warnings);
        Some(job.object(made, true))
    }

    fn history(&self, job: &Job<'_>) -> History<'_> {
        History::of(self.context.options.cache, self.context.plan, &job.source)
    }

    fn estimate(&self, job: &Job<'_>) -> Estimate {
        self.history(job).recall().unwrap_or_else(|| history::guess(self.context.plan, &job.source))
    }

    fn attempt(
        &self,
        job: &Job<'_>,
        estimate: Estimate,
        is_retry: bool,
        timings: &Mutex<&mut Timings>,
    ) -> (Outcome<Reused, Failure>, u64) {
        let (source, timings) = (job.path(), || timings.lock().expect("timing does not panic"));
        self.progress(Progress::Started { source });
        let start_seconds = timings().elapsed();
        let (run, preprocessed) = match self.nvcc(job) {
            Ok(ran) => ran,
            Err(error) => return (Outcome::Failed(Failure::Other(error)), 0),
        };
        let (seconds, peak_bytes) = (timings().elapsed() - start_seconds, run.peak_bytes);
        let table = fs::read_to_string(self.output_path(job, "csv")).unwrap_or_default();
        timings().compiles.push(Compile {
            source: source.to_owned(),
            start_seconds,
            seconds,
            cpu_seconds: run.cpu.as_secs_f64(),
            peak_bytes,
            tools: timings::by_tool(&table),
        });
        let headers = depfile::read(&self.output_path(job, "d"), self.context.scratch.root());
        self.report_read(&headers);

        if run.status.success() {
            // A launcher may have compiled remotely or used its own cache, which measures too low.
            if !self.nvcc.has_launcher() || peak_bytes > estimate.peak_bytes {
                self.history(job).remember(seconds, peak_bytes);
            }
            let made = self.finish(job, &run, &headers, preprocessed);
            (made.map_or_else(|it| Outcome::Failed(Failure::Other(it)), Outcome::Done), peak_bytes)
        } else {
            (self.failure(job, &run, is_retry, !headers.is_empty()), peak_bytes)
        }
    }

    fn finish(
        &self,
        job: &Job<'_>,
        run: &ProcessOutput,
        headers: &[PathBuf],
        preprocessed: Option<Preprocessed>,
    ) -> Result<Reused> {
        let BuildContext { plan, scratch, host, .. } = *self.context;
        let mut member = self.output_path(job, "o");
        if is_linked(&job.source) {
            let object = std::mem::replace(&mut member, scratch.path(job.member()));
            seal::seal(plan, &job.source, &object, &member, host)?;
        }
        let mut made = Reused {
            inputs: None,
            object: fs::read(&member).cannot("read", &member)?,
            warnings: scratch.without_own_paths(run.output.trim_end()),
        };
        if let Some(searched) = self.searched(job, headers, preprocessed) {
            self.report_searched(&searched, &job.key.folders);
            self.reuse.keep(&job.key, headers, searched, &mut made);
        }
        self.warn(&made.warnings);
        self.progress(Progress::Finished { source: job.path() });
        Ok(made)
    }

    fn nvcc(&self, job: &Job<'_>) -> Result<(ProcessOutput, Option<Preprocessed>)> {
        let (source, mut flags) = (job.path(), job.flags.clone());
        // The files of an earlier attempt must not be taken for this attempt's.
        for kind in ["o", "d", "csv"] {
            system::remove_if_present(&self.output_path(job, kind))?;
        }
        if self.context.options.time_tools && !self.nvcc.has_launcher() {
            flags.push(format!("--time={source}.csv"));
        }
        self.nvcc.check_launcher()?;
        let has_launcher = self.nvcc.has_launcher();
        let preprocessed = has_launcher.then(|| self.preprocess(job, self.tracer())).flatten();
        let digest = preprocessed.as_ref().map(|it| it.output.as_str());
        let mut command = self.nvcc.command(&flags, &job.source, digest);
        if let Some(tracer) = self.tracer().filter(|_| !has_launcher) {
            tracer.attach(&mut command, source)?;
        }
        Ok((self.context.supervisor.run(command)?, preprocessed))
    }

    fn output_path(&self, job: &Job<'_>, extension: &str) -> PathBuf {
        self.context.scratch.path(format!("{}.{extension}", job.path()))
    }

    fn edited(&self) -> Option<PathBuf> {
        let read = self.read.lock().expect("reporting does not panic");
        self.search.real_path(self.reuse.edited(read.iter())?)
    }

    fn report_read<'p>(&self, headers: impl IntoIterator<Item = &'p PathBuf>) {
        let mut read = self.read.lock().expect("reporting does not panic");
        let new = headers.into_iter().filter(|&header| read.insert(header.clone()));
        for header in new.filter_map(|header| self.search.real_path(header)) {
            self.progress(Progress::Read { header: &header });
        }
    }

    fn report_searched(&self, searched: &Searched, named: &[PathBuf]) {
        let mut seen = self.searched.lock().expect("reporting does not panic");
        let new = searched.places().filter(|&place| seen.insert(place.clone()));
        for place in new.filter_map(|place| self.search.watchable(place, named)) {
            self.progress(Progress::Read { header: &place });
        }
        for path in searched.sought().iter().filter_map(|it| self.search.awaited(it)) {
            self.progress(Progress::Read { header: &path });
        }
    }

    fn warn(&self, text: &str) {
        if !text.is_empty() {
            self.progress(Progress::Note { text: &self.search.with_real_paths(text) });
        }
    }

    fn progress(&self, progress: Progress<'_>) {
        (self.context.options.progress)(progress);
    }
}
