//! Runs compilers so that none outlives the build, however that ends.
//!
//! They share a process group with a watcher, a small shell that waits on a pipe from this process.
//! If the pipe closes with no line sent, the shell ends the group and removes the scratch folder.
//! That needs no signal handler, so it also works in a build script and after SIGKILL.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Error, IoContext, Result};

const SHELL: &str = "/bin/sh";
/// The watcher runs this script. Its pause lets nvcc remove its own temporary files.
const WATCH: &str = r#"trap '' TERM; read -r _ && exit; kill -s TERM 0; sleep 0.1
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }; kill -s KILL 0"#;

static WATCHERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Ends every compiler and removes every scratch folder. Builds then wait for the process to end.
pub fn interrupt() {
    let mut watchers = uninterrupted();
    for watcher in watchers.iter_mut() {
        // `wait` closes the watcher's pipe first, which makes it clean up.
        let _ = watcher.wait();
    }
    std::mem::forget(watchers);
}

/// Makes `interrupt` wait until the returned guard is dropped.
pub fn uninterrupted() -> MutexGuard<'static, Vec<Child>> {
    WATCHERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Supervisor {
    group: u32,
}

pub struct ProcessOutput {
    program: PathBuf,
    pub status: ExitStatus,
    /// The output has stdout and stderr interleaved.
    pub output: String,
    pub cpu: Duration,
    /// This is the most memory that the program, or any one of its children, held.
    pub peak_bytes: u64,
}

impl Supervisor {
    pub fn start(scratch: &Path) -> Result<Supervisor> {
        let mut shell = Command::new(SHELL);
        shell.args(["-c", WATCH, "kernsmith-watcher"]).arg(scratch).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchers = uninterrupted();
        let watcher = shell.spawn().cannot("run", Path::new(SHELL))?;
        let group = watcher.id();
        watchers.push(watcher);
        Ok(Supervisor { group })
    }

    pub fn run(&self, command: Command) -> Result<ProcessOutput> {
        let program = PathBuf::from(command.get_program());
        let outcome = self.collect(command);
        // What an interrupt has killed must not be reported as a failure.
        drop(uninterrupted());
        let (status, output, usage) = outcome.cannot("run", &program)?;
        let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
        Ok(ProcessOutput {
            program,
            status,
            output: String::from_utf8_lossy(&output).into_owned(),
            cpu: time(usage.ru_utime) + time(usage.ru_stime),
            peak_bytes: usage.ru_maxrss as u64 * 1024,
        })
    }

    fn collect(&self, mut command: Command) -> io::Result<(ExitStatus, Vec<u8>, libc::rusage)> {
        let (mut reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        command.process_group(self.group as i32);
        let child = (uninterrupted(), command.spawn()).1?;
        // `command` holds the pipe's writing end, so the read would never end while it lived.
        drop(command);
        let mut output = Vec::new();
        reader.read_to_end(&mut output)?;
        let (status, usage) = wait(child)?;
        Ok((status, output, usage))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        for mut watcher in uninterrupted().extract_if(.., |watcher| watcher.id() == self.group) {
            let _ = watcher.stdin.as_mut().map(|pipe| pipe.write_all(b"done\n"));
            let _ = watcher.wait();
        }
    }
}

impl ProcessOutput {
    pub fn error(&self) -> Error {
        let name = self.program.file_name().unwrap_or_default().display();
        Error::failed(format!("{name} failed ({})\n{}", self.status, self.output).trim_end())
    }
}

fn wait(child: Child) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: `rusage` holds only integers.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to locals, and nothing else waits for this child.
    while unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) } < 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}
