//! Passes signals on to a child, so that it gets each one once.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, io, mem, ptr};

use libc::{SIGCHLD, c_int, sigset_t};

/// A shell expects these to stop the process that it started, so they keep their usual effect.
const STOPPING: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// Runs `command` until it ends. This process must have no other thread.
pub fn run_and_forward(command: &mut Command) -> io::Result<ExitStatus> {
    // Signals are blocked and not caught, so that the child inherits which of them are ignored.
    // SAFETY: These calls only fill in and read the sets, and may be made between fork and exec.
    let forwarded = unsafe {
        let [mut forwarded, mut mask]: [sigset_t; 2] = mem::zeroed();
        libc::sigfillset(&mut forwarded);
        for signal in STOPPING {
            libc::sigdelset(&mut forwarded, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &forwarded, &mut mask);
        let on_child_exit = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // This passes on the one signal that cannot be caught.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::signal(SIGCHLD, on_child_exit);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            Ok(())
        });
        forwarded
    };
    let mut child = command.spawn()?;
    let mut witness = Witness::start(forwarded);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // SAFETY: The set is valid, and the signal's details are not asked for.
        let signal = unsafe { libc::sigwaitinfo(&forwarded, ptr::null_mut()) };
        if signal < 0 || signal == SIGCHLD {
            continue;
        }
        if witness.as_ref().is_some_and(|witness| witness.has(signal)) {
            witness = Witness::start(forwarded);
        } else {
            // SAFETY: The child has not been waited for, so the number is still its own.
            unsafe { libc::kill(child.id().cast_signed(), signal) };
        }
    }
}

/// An idle process in our group that blocks signals. A signal does not say whether it was sent to
/// the whole group, and so reached the child already. It was if the witness has it too.
struct Witness(Child);

impl Witness {
    /// Without a witness every signal is passed on, which at worst repeats one.
    fn start(blocked: sigset_t) -> Option<Witness> {
        let mut idle = Command::new("cat");
        idle.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: sigprocmask may be called between fork and exec.
        unsafe {
            idle.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
                Ok(())
            });
        }
        idle.spawn().ok().map(Witness)
    }

    fn has(&self, signal: c_int) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()));
        let pending = status.ok().and_then(|status| {
            let bits = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
            u64::from_str_radix(bits.trim(), 16).ok()
        });
        pending.is_some_and(|bits| bits >> (signal - 1) & 1 == 1)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // It has done its job, whether or not it still runs.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
