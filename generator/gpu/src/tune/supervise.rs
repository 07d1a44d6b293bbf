//! Keeps a worker running until every problem is timed, and records what it finds.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::journal::{Finding, Journal, SkipReason};
use crate::supervise::{self, Death};

/// A worker blames a candidate by its name.
pub type Message = supervise::Message<String, Finding>;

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
        let mut found = |finding| {
            observe(&finding);
            findings += 1;
            journal.add(finding)
        };
        if let Some((candidate, death)) = supervise::follow(worker(), timeout, &mut found)? {
            let fault = match death {
                Death::Crashed(how) => SkipReason::Crashed(how),
                Death::Hung(seconds) => SkipReason::Hung(seconds),
            };
            found(Finding::Skipped { candidate, fault })?;
        }
        ensure!(findings > 0, "the process that times the candidates ended with nothing done");
    }
    Ok(())
}
