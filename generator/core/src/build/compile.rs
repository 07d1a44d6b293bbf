//! Runs nvcc on every source that has no object to reuse.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{env, fs, thread};

use super::host::{self, HostTools};
use super::reuse::{Record, Reuse};
use super::scratch::Scratch;
use super::{Options, Progress, link};
use crate::arch::Arch;
use crate::emit::{File, Kind};
use crate::error::{Error, IoContext, Result};
use crate::plan::{Plan, Unit};
use crate::system;

/// nvcc adds these to its command line.
pub const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// These change which file an `#include` finds.
const INCLUDE_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

const HOST_FLAGS: [&str; 7] = [
    "-fPIC",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    "-ffunction-sections",
    "-fdata-sections",
    // Without these two features the code needs no libstdc++, so a C program can link it.
    "-fno-exceptions",
    "-fno-threadsafe-statics",
];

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
    file: &'a File,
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
    reuse: Reuse<'a>,
    nvcc: PathBuf,
    ccbin: PathBuf,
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
    let compiler = Compiler {
        plan,
        scratch,
        host,
        options,
        reuse: Reuse::new(dir, scratch),
        nvcc: scratch.reach(&options.toolchain.nvcc, "toolkit")?,
        ccbin: scratch.reach(&host.compiler, "host-compiler")?,
    };
    let sources = files.iter().filter(|file| matches!(file.kind, Kind::Device(_) | Kind::Host));
    let jobs: Vec<Job<'_>> = sources.map(|file| compiler.job(file)).collect();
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
    fn job<'f>(&self, file: &'f File) -> Job<'f> {
        let mut flags = vec!["-std=c++17".to_owned(), "-O3".to_owned()];
        flags.push(format!("-Xcompiler={}", HOST_FLAGS.join(",")));
        if !self.host.version.contains("clang") {
            // objcopy cannot make a unique symbol local. Clang writes none.
            flags.push("-Xcompiler=-fno-gnu-unique".to_owned());
        }
        let mut cost = 0;
        if let Kind::Device(index) = file.kind {
            let unit = &self.plan.units[index];
            flags.extend(self.device_flags(file, unit));
            cost = u64::from(unit.cost) * unit.compilation.archs.len() as u64;
        } else {
            flags.extend(["-x", "c++", "-Wno-deprecated-gpu-targets"].map(str::to_owned));
        }
        let name = file.path.strip_prefix("src/").unwrap_or(&file.path).replace('/', ".");
        let member = Path::new("members").join(name).with_extension("o");
        let toolchain = self.options.toolchain;
        let variables = FLAG_VARIABLES.iter().chain(&INCLUDE_VARIABLES).map(env::var_os);
        let key = Reuse::key(&(
            (env!("CARGO_PKG_VERSION"), &self.plan.name, &file.path, &file.text, &flags),
            (&toolchain.nvcc, toolchain.version, &self.host.compiler, &self.host.version),
            variables.collect::<Vec<_>>(),
        ));
        Job { file, flags, cost, member, key }
    }

    fn device_flags(&self, file: &File, unit: &Unit) -> Vec<String> {
        let mut flags: Vec<String> = unit.compilation.archs.iter().map(gencode).collect();
        flags.extend(self.options.toolchain.compression_flags().iter().map(|&f| f.to_owned()));
        // nvcc hashes the source's absolute path into internal symbols, and the scratch folder's
        // name is random.
        for stage in ["cudafe", "cicc"] {
            flags.push(format!("-X{stage}=--orig_src_path_name={}/{}", self.plan.name, file.path));
        }
        // The spec admits only flags that mean nothing to a shell.
        flags.extend(unit.compilation.flags.iter().cloned());
        flags
    }

    fn reused(&self, job: &Job<'_>) -> Result<Option<Object>> {
        let Some((bytes, record)) = self.reuse.find(&job.member, &job.key) else {
            return Ok(None);
        };
        system::write_with_parents(&self.scratch.path(&job.member), &bytes)?;
        let (kind, member) = (job.file.kind, job.member.clone());
        Ok(Some(Object { kind, member, bytes, cached: true, record: Some(record) }))
    }

    fn compile(&self, job: &Job<'_>) -> Result<Object> {
        let source = job.file.path.as_str();
        (self.options.progress)(Progress::Started { source });
        let (object, depfile) = (format!("{source}.o"), format!("{source}.d"));
        let mut nvcc = self.nvcc_command()?;
        nvcc.args(&job.flags).args(["-MD", "-MF", &depfile, "-c", source, "-o", &object]);
        let warnings = system::run(&mut nvcc).map_err(|cause| self.failure(job, &cause))?;

        let member = self.scratch.path(&job.member);
        link::seal(&self.scratch.path(object), &member, &self.plan.name, self.host)?;
        let bytes = fs::read(&member).cannot("read", &member)?;
        let record = self.reuse.record(&job.key, &bytes, &self.scratch.path(depfile));
        (self.options.progress)(Progress::Finished { source, warnings: warnings.trim_end() });
        Ok(Object { kind: job.file.kind, member: job.member.clone(), bytes, cached: false, record })
    }

    fn nvcc_command(&self) -> Result<Command> {
        let mut command = match self.options.launcher.split_first() {
            Some((launcher, arguments)) => {
                let mut command = Command::new(host::anchored(launcher.into())?);
                command.args(arguments).arg(&self.nvcc);
                command
            }
            None => Command::new(&self.nvcc),
        };
        command.current_dir(self.scratch.root()).env("PWD", self.scratch.root());
        command.env("TMPDIR", self.scratch.parent()).arg("-ccbin").arg(&self.ccbin);
        Ok(command)
    }

    fn failure(&self, job: &Job<'_>, cause: &Error) -> Error {
        let what = match job.file.kind {
            Kind::Device(unit) => {
                format!("unit `{}` ({})", self.plan.units[unit].name, job.file.path)
            }
            _ => job.file.path.clone(),
        };
        let is_customised = |unit: &Unit| {
            !unit.compilation.flags.is_empty() || !unit.compilation.defines.is_empty()
        };
        let suspects = match job.file.kind {
            Kind::Device(unit) if is_customised(&self.plan.units[unit]) => format!(
                "\n  help: check the `flags` and `defines` of `{}` in {}; they also apply to Kernsmith's and CUDA's headers",
                self.plan.instances[self.plan.units[unit].instances[0]].kernel, self.plan.origin
            ),
            _ => String::new(),
        };
        Error::failed(format!(
            "cannot compile {what}: {cause}{suspects}\n  \
             note: the output folder was not changed; `kernsmith generate` writes these sources"
        ))
    }
}

fn gencode(arch: &Arch) -> String {
    format!("-gencode=arch={},code={arch}", Arch { ptx: true, ..*arch })
}
