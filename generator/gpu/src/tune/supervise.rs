//! Runs the candidates in another process, since one that crashes or hangs takes its process along.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::journal::{Finding, Journal, SkipReason};

/// Each of a worker's messages starts with this, since users' kernels may print to stdout too.
pub const MARK: &str = "kernsmith-tune ";

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// This candidate is to blame for what happens next. `None` blames the worker itself.
    Running(Option<String>),
    Found(Finding),
    Failed(String),
}

/// Starts workers until nothing is `pending`.
pub fn run(
    journal: &mut Journal,
    pending: impl Fn(&Journal) -> usize,
    worker: impl Fn() -> Command,
    timeout: Duration,
    observe: impl Fn(&Finding),
) -> Result<()> {
    while pending(journal) > 0 {
        let mut findings = 0;
        Worker::start(worker())?.follow(timeout, |finding| {
            observe(&finding);
            findings += 1;
            journal.add(finding)
        })?;
        ensure!(findings > 0, "the process that times the candidates ended with nothing done");
    }
    Ok(())
}

struct Worker {
    child: Child,
    messages: Receiver<Message>,
}

impl Worker {
    /// Starts a worker, which exits when its stdin closes and so never outlives this process.
    fn start(mut command: Command) -> Result<Worker> {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = started.context("cannot start a process to time the candidates")?;
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n');
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let parse =
                |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok();
            lines
                .map_while(Result::ok)
                .filter_map(parse)
                .try_for_each(|message| sender.send(message))
        });
        Ok(Worker { child, messages })
    }

    fn follow(
        mut self,
        timeout: Duration,
        mut found: impl FnMut(Finding) -> Result<()>,
    ) -> Result<()> {
        let mut running = None;
        let fault = loop {
            match self.messages.recv_timeout(timeout) {
                Ok(Message::Running(candidate)) => running = candidate,
                Ok(Message::Found(finding)) => {
                    running = None;
                    found(finding)?;
                }
                Ok(Message::Failed(message)) => bail!(message),
                Err(RecvTimeoutError::Timeout) if running.is_none() => {}
                Err(RecvTimeoutError::Timeout) => break SkipReason::Hung(timeout.as_secs()),
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.child.wait()?;
                    // Ctrl-C reaches the worker too, and is no fault of a candidate's.
                    let was_interrupted =
                        matches!(status.signal(), Some(SIGINT | SIGTERM | SIGHUP));
                    if running.is_some() && !was_interrupted {
                        break SkipReason::Crashed(format!("its process ended ({status})"));
                    }
                    ensure!(
                        status.success(),
                        "the process that times the candidates ended ({status})"
                    );
                    return Ok(());
                }
            }
        };
        running.map_or(Ok(()), |candidate| found(Finding::Skipped { candidate, fault }))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // These calls fail only if the worker has already ended.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
