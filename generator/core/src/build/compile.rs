//! Runs nvcc on every source that has no object to reuse.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{env, fs, thread};

use super::flags::{self, Source};
use super::host::HostTools;
use super::nvcc::Nvcc;
use super::reuse::{self, Record, Reuse};
use super::scratch::Scratch;
use super::search::Search;
use super::{Options, Progress, blame, seal};
use crate::emit::{File, Kind};
use crate::error::{Error, IoContext, Result};
use crate::plan::Plan;
use crate::system;

/// These change which file an `#include` finds.
pub const INCLUDE_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

/// One member of the static library.
pub struct Object {
    pub kind: Kind,
    /// Its path in the scratch folder.
    pub member: PathBuf,
    pub bytes: Vec<u8>,
    pub cached: bool,
    /// `None` if it cannot be reused.
    pub record: Option<Record>,
}

struct Job<'a> {
    source: Source<'a>,
    flags: Vec<String>,
    cost: u64,
    member: PathBuf,
    /// Stands for all that goes into the object but its headers.
    key: String,
}

struct Compiler<'a> {
    plan: &'a Plan,
    scratch: &'a Scratch,
    host: &'a HostTools,
    options: &'a Options<'a>,
    search: Search<'a>,
    reuse: Reuse<'a>,
    /// The headers that `Progress::Read` has named.
    reported: Mutex<HashSet<PathBuf>>,
    nvcc: Nvcc<'a>,
}

/// Leaves an object per source in `scratch`, and returns them in the order of `files`.
pub fn compile_all(
    plan: &Plan,
    files: &[File],
    scratch: &Scratch,
    host: &HostTools,
    dir: &Path,
    options: &Options<'_>,
) -> Result<Vec<Object>> {
    let sources: Vec<Source<'_>> = Source::all(plan, files).collect();
    let compiler = Compiler {
        plan,
        scratch,
        host,
        options,
        search: Search::new(plan, &sources, options.toolchain, scratch)?,
        reuse: Reuse::new(dir, scratch),
        reported: Mutex::default(),
        nvcc: Nvcc::new(options, host, scratch)?,
    };
    let jobs: Vec<Job<'_>> = sources.iter().map(|&source| compiler.job(source)).collect();
    let mut objects = jobs.iter().map(|job| compiler.reused(job)).collect::<Result<Vec<_>>>()?;

    let mut pending: Vec<usize> = (0..jobs.len()).filter(|&i| objects[i].is_none()).collect();
    pending.sort_by_key(|&index| Reverse(jobs[index].cost));
    (options.progress)(Progress::Compiling { sources: pending.len() });
    let threads = options.jobs.or_else(|| thread::available_parallelism().ok());
    let threads = threads.map_or(1, NonZeroUsize::get);
    for (index, object) in in_parallel(&pending, threads, |i| compiler.compile(&jobs[i]))? {
        objects[index] = Some(object);
    }
    Ok(objects.into_iter().flatten().collect())
}

/// Starts tasks in order, and none after one has failed.
fn in_parallel<T: Send>(
    tasks: &[usize],
    threads: usize,
    run: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<(usize, T)>> {
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let results = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..threads.min(tasks.len()) {
            scope.spawn(|| {
                while !failed.load(Ordering::Relaxed)
                    && let Some(&task) = tasks.get(next.fetch_add(1, Ordering::Relaxed))
                {
                    let result = run(task).map(|value| (task, value));
                    failed.fetch_or(result.is_err(), Ordering::Relaxed);
                    results.lock().expect("a push does not panic").push(result);
                }
            });
        }
    });
    results.into_inner().expect("a push does not panic").into_iter().collect()
}

impl Compiler<'_> {
    fn job<'s>(&self, source: Source<'s>) -> Job<'s> {
        let (file, toolchain) = (source.file, self.options.toolchain);
        let mut flags = self.search.flags(&source);
        flags.extend(source.flags(&self.plan.name, toolchain, self.host.version.contains("clang")));
        let archs = source.compilation.map_or(0, |compilation| compilation.archs.len() as u64);
        let cost = match file.kind {
            Kind::Device(unit) => u64::from(self.plan.units[unit].cost) * archs,
            _ => archs,
        };
        let name = file.path.strip_prefix("src/").unwrap_or(&file.path).replace('/', ".");
        let member = Path::new("members").join(name).with_extension("o");
        let variables = flags::VARIABLES.iter().chain(&INCLUDE_VARIABLES).map(env::var_os);
        let key = Reuse::key(&(
            (env!("CARGO_PKG_VERSION"), &self.plan.name, &file.path, &file.text, &flags),
            (&toolchain.nvcc, toolchain.version, &self.host.compiler, &self.host.version),
            (self.search.folders(&source), variables.collect::<Vec<_>>()),
        ));
        Job { source, flags, cost, member, key }
    }

    fn reused(&self, job: &Job<'_>) -> Result<Option<Object>> {
        let Some((bytes, record)) = self.reuse.find(&job.member, &job.key) else {
            return Ok(None);
        };
        self.report_read(record.headers());
        system::write_with_parents(&self.scratch.path(&job.member), &bytes)?;
        let (kind, member) = (job.source.file.kind, job.member.clone());
        Ok(Some(Object { kind, member, bytes, cached: true, record: Some(record) }))
    }

    fn compile(&self, job: &Job<'_>) -> Result<Object> {
        let File { path: source, kind, .. } = job.source.file;
        (self.options.progress)(Progress::Started { source });
        let (object, depfile) = (format!("{source}.o"), format!("{source}.d"));
        let outcome = self.nvcc(job);
        let headers = reuse::read_depfile(&self.scratch.path(depfile));
        self.report_read(&headers);
        let warnings = outcome.map_err(|cause| self.failure(job, &cause, !headers.is_empty()))?;

        let member = self.scratch.path(&job.member);
        seal::seal(self.plan, &job.source, &self.scratch.path(object), &member, self.host)?;
        let bytes = fs::read(&member).cannot("read", &member)?;
        let record = self.reuse.record(&job.key, &bytes, &headers, &self.search.paths(&job.source));
        let warnings = self.search.with_real_paths(warnings.trim_end());
        (self.options.progress)(Progress::Finished { source, warnings: &warnings });
        Ok(Object { kind: *kind, member: job.member.clone(), bytes, cached: false, record })
    }

    fn report_read<'p>(&self, headers: impl IntoIterator<Item = &'p PathBuf>) {
        let mut reported = self.reported.lock().expect("reporting does not panic");
        let new = headers.into_iter().filter(|&header| reported.insert(header.clone()));
        for header in new.filter_map(|header| self.search.real_path(header)) {
            (self.options.progress)(Progress::Read { header: &header });
        }
    }

    fn nvcc(&self, job: &Job<'_>) -> Result<String> {
        let source = &job.source.file.path;
        let (object, depfile) = (format!("{source}.o"), format!("{source}.d"));
        system::run(&mut self.nvcc.command(&job.flags, source, &object, &depfile)?)
    }

    fn failure(&self, job: &Job<'_>, cause: &Error, was_preprocessed: bool) -> Error {
        let source = job.source.file.path.as_str();
        if !was_preprocessed {
            // nvcc wrote no list of headers, but those that its error cites are the ones to mend.
            let cited = blame::cited_files(&cause.to_string());
            self.report_read(cited.iter().filter(|file| self.scratch.path(file).is_file()));
        }
        let readable = |cause: &Error| self.search.with_real_paths(&cause.to_string());
        let compile_instead = |text: &str| {
            (self.options.progress)(Progress::Narrowing { source });
            let outcome = system::write_with_parents(&self.scratch.path(source), text.as_bytes())
                .and_then(|()| self.nvcc(job));
            outcome.unwrap_or_else(|cause| readable(&cause))
        };
        let compile = was_preprocessed.then_some(&compile_instead as &dyn Fn(&str) -> String);
        blame::compile_error(self.plan, &job.source, &readable(cause), compile)
    }
}
