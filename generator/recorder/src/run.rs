//! Runs the recorded program as if nothing stood between it and its caller.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};

use crate::agent::{CUPTI_VARIABLE, FILE_VARIABLE};
use crate::signals;

const INJECTION_VARIABLE: &str = "CUDA_INJECTION64_PATH";
const LOADING_VARIABLES: [&str; 2] = ["CUDA_MODULE_LOADING", "CUDA_MODULE_DATA_LOADING"];

/// All paths are absolute, since the program may change its directory.
pub struct Setup<'a> {
    pub usage_file: &'a Path,
    pub agent: &'a Path,
    pub cupti: &'a [PathBuf],
}

/// Says why no program could be recorded in this environment, and what to do about it.
pub fn obstacle() -> Option<String> {
    let is_eager =
        |name: &&str| env::var_os(name).is_some_and(|it| it.eq_ignore_ascii_case("eager"));
    if let Some(name) = LOADING_VARIABLES.into_iter().find(is_eager) {
        return Some(format!(
            "{name} is EAGER, so the driver would load every module and all would look used\n  \
             help: record without it"
        ));
    }
    let is_taken = env::var_os(INJECTION_VARIABLE).is_some_and(|path| !path.is_empty());
    is_taken.then(|| {
        format!(
            "{INJECTION_VARIABLE} is set, and the driver loads only one tool\n  \
             help: record outside any profiler, sanitizer or other recording"
        )
    })
}

/// Runs `command` with the agent, passes signals on to it, and waits for it.
pub fn run(command: &mut Command, setup: &Setup) -> io::Result<ExitStatus> {
    let cupti: Vec<OsString> = setup.cupti.iter().map(Into::into).collect();
    command.env(INJECTION_VARIABLE, setup.agent).env(CUPTI_VARIABLE, cupti.join("\n".as_ref()));
    command.env(FILE_VARIABLE, setup.usage_file).env("KERNSMITH_RECORD", setup.usage_file);
    // This is the default only from CUDA 12.2.
    command.env(LOADING_VARIABLES[0], "LAZY");
    signals::run_and_forward(command)
}

/// Ends this process as the program ended: with its exit status, or by its signal.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: These calls take only numbers and one valid set. Our own core dump would replace the program's.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            let mut only = std::mem::zeroed();
            libc::sigaddset(&mut only, signal);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
            libc::raise(signal);
        }
    }
    process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
