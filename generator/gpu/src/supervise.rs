//! Runs kernels in another process, since one that crashes or hangs takes its process along.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::low_level;

/// Each of a worker's messages starts with this, since users' kernels may print to stdout too.
pub const MARK: &str = "kernsmith-worker ";

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message<Suspect, Finding> {
    /// This is to blame for what happens next. `None` blames the worker itself.
    Running(Option<Suspect>),
    Found(Finding),
    Failed(String),
}

/// Says how a kernel ended its worker.
pub enum Death {
    Crashed(String),
    /// It gave no answer for this many seconds.
    Hung(u64),
}

impl fmt::Display for Death {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Death::Crashed(how) => write!(formatter, "it crashed: {how}"),
            Death::Hung(seconds) => {
                write!(formatter, "it hung: no answer in {seconds} s (--timeout)")
            }
        }
    }
}

/// A worker calls this first, so that it exits when its stdin closes and never outlives its parent.
pub fn end_with_parent() {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        // CUDA's exit handlers would wait for a kernel that hangs.
        low_level::exit(1)
    });
}

pub fn tell<Suspect: Serialize, Finding: Serialize>(message: &Message<Suspect, Finding>) {
    let line = serde_json::to_string(message).expect("a message has only text for keys");
    // An error is ignored, since this process ends when its parent does.
    let _ = writeln!(io::stdout().lock(), "\n{MARK}{line}");
}

/// Runs one worker to its end, and passes on what it finds. If a kernel ends it, returns which.
pub fn follow<Suspect, Finding>(
    mut command: Command,
    timeout: Duration,
    mut found: impl FnMut(Finding) -> Result<()>,
) -> Result<Option<(Suspect, Death)>>
where
    Suspect: DeserializeOwned + Send + 'static,
    Finding: DeserializeOwned + Send + 'static,
{
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut worker = Worker(started.context("cannot start a process to run the kernels")?);
    let lines = BufReader::new(worker.0.stdout.take().expect("it is piped")).split(b'\n');
    let (sender, messages) = mpsc::channel::<Message<Suspect, Finding>>();
    thread::spawn(move || {
        let parse =
            |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok();
        lines.map_while(Result::ok).filter_map(parse).try_for_each(|message| sender.send(message))
    });

    let mut running = None;
    let death = loop {
        match messages.recv_timeout(timeout) {
            Ok(Message::Running(suspect)) => running = suspect,
            Ok(Message::Found(finding)) => {
                running = None;
                found(finding)?;
            }
            Ok(Message::Failed(message)) => bail!(message),
            Err(RecvTimeoutError::Timeout) if running.is_none() => {}
            Err(RecvTimeoutError::Timeout) => break Death::Hung(timeout.as_secs()),
            Err(RecvTimeoutError::Disconnected) => {
                let status = worker.0.wait()?;
                // Ctrl-C reaches the worker too, and is no fault of a kernel's.
                let was_interrupted = matches!(status.signal(), Some(SIGINT | SIGTERM | SIGHUP));
                if running.is_some() && !was_interrupted {
                    break Death::Crashed(format!("its process ended ({status})"));
                }
                ensure!(status.success(), "the process that runs the kernels ended ({status})");
                return Ok(None);
            }
        }
    };
    Ok(running.map(|suspect| (suspect, death)))
}

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        // These calls fail only if the worker has already ended.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
