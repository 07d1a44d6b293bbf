//! Appends each finding to a file as one line, so that an interrupted run can resume.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kernsmith::atomic;
use serde::{Deserialize, Serialize};

use super::folder::JOURNAL;
use crate::supervise::Death;

const VERSION: u32 = 1;

/// The journal's first line. Times hold only for one library on one kind of GPU.
#[derive(Deserialize, Serialize)]
struct Heading {
    version: u32,
    library: String,
    device: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// A family's candidate was right on `verify`'s cases.
    Verified { candidate: String },
    /// A candidate is left out: everywhere, or on one problem if its name comes from `on_problem`.
    Skipped { candidate: String, fault: SkipReason },
    /// A problem was timed under each choice, or none if `select` gives it to another request.
    Timed { request: String, problem: String, seconds: BTreeMap<String, f64> },
}

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    NotCompiled(String),
    Crashed(String),
    /// The candidate gave no answer for this many seconds.
    Hung(u64),
    Refused(String),
    Wrong(String),
    /// A whole request has no reference result on one problem, for this reason.
    Unchecked(String),
}

/// Names a candidate, or a request, that is skipped on one problem only.
pub fn on_problem(name: &str, problem: &str) -> String {
    format!("{name} on {problem}")
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SkipReason::NotCompiled(error) => write!(formatter, "it does not compile: {error}"),
            SkipReason::Crashed(how) => Death::Crashed(how.clone()).fmt(formatter),
            SkipReason::Hung(seconds) => Death::Hung(*seconds).fmt(formatter),
            SkipReason::Refused(why) => write!(formatter, "it was refused: {why}"),
            SkipReason::Wrong(how) => write!(formatter, "it is wrong: {how}"),
            SkipReason::Unchecked(why) => write!(formatter, "no candidate can be checked: {why}"),
        }
    }
}

#[derive(Default)]
pub struct Findings {
    pub verified: BTreeSet<String>,
    pub skipped: BTreeMap<String, SkipReason>,
    timed: BTreeMap<String, BTreeMap<String, BTreeMap<String, f64>>>,
}

impl Findings {
    pub fn times(&self, request: &str, problem: &str) -> Option<&BTreeMap<String, f64>> {
        self.timed.get(request)?.get(problem)
    }

    pub fn add(&mut self, finding: Finding) {
        match finding {
            Finding::Verified { candidate } => drop(self.verified.insert(candidate)),
            Finding::Skipped { candidate, fault } => drop(self.skipped.insert(candidate, fault)),
            Finding::Timed { request, problem, seconds } => {
                drop(self.timed.entry(request).or_default().insert(problem, seconds))
            }
        }
    }

    pub fn read(folder: &Path) -> Result<Findings> {
        Ok(read(&folder.join(JOURNAL))?.into_iter().flat_map(|(_, lines)| lines).collect())
    }
}

impl FromIterator<Finding> for Findings {
    fn from_iter<I: IntoIterator<Item = Finding>>(lines: I) -> Self {
        let mut findings = Findings::default();
        lines.into_iter().for_each(|finding| findings.add(finding));
        findings
    }
}

pub struct Journal {
    /// This is set if the file held times of other code or of another GPU, which are not used.
    pub has_dropped_times: bool,
    pub device: String,
    pub findings: Findings,
    path: PathBuf,
}

impl Journal {
    pub fn exists(folder: &Path) -> bool {
        folder.join(JOURNAL).exists()
    }

    /// Opens the journal for the library whose digest is `library`. Without a `device`, earlier
    /// times from any GPU are accepted, and nothing is written.
    pub fn open(
        folder: &Path,
        library: &str,
        device: Option<&str>,
        timeout: u32,
    ) -> Result<Journal> {
        let path = folder.join(JOURNAL);
        let earlier = read(&path)?;
        let has_dropped_times = earlier.as_ref().is_some_and(|(heading, _)| {
            heading.library != library || device.is_some_and(|it| it != heading.device)
        });
        let earlier = earlier.filter(|_| !has_dropped_times);
        let fresh = || Heading {
            version: VERSION,
            library: library.into(),
            device: device.unwrap_or_default().into(),
        };
        let (heading, mut lines) = earlier.unwrap_or_else(|| (fresh(), Vec::new()));
        if device.is_some() {
            forget_shorter_timeouts(&mut lines, timeout);
            let mut text = serde_json::to_string(&heading)? + "\n";
            for line in &lines {
                text += &(serde_json::to_string(line)? + "\n");
            }
            atomic::write(&path, text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Journal {
            device: heading.device,
            findings: lines.into_iter().collect(),
            has_dropped_times,
            path,
        })
    }

    pub fn add(&mut self, finding: Finding) -> Result<()> {
        let line = serde_json::to_string(&finding)? + "\n";
        let file = File::options().append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        self.findings.add(finding);
        Ok(())
    }
}

/// Forgets the hangs under a shorter timeout, so that those candidates get another try. Their
/// requests' times go too, since candidates are timed side by side.
fn forget_shorter_timeouts(lines: &mut Vec<Finding>, timeout: u32) {
    let mut retried = Vec::new();
    lines.retain(|line| match line {
        Finding::Skipped { candidate, fault: SkipReason::Hung(waited) }
            if *waited < timeout.into() =>
        {
            retried.push(candidate.clone());
            false
        }
        _ => true,
    });
    lines.retain(|line| {
        let Finding::Timed { request, .. } = line else { return true };
        !retried.iter().any(|candidate| candidate.starts_with(&format!("{request}/")))
    });
}

/// Reads a journal. A last line with no newline is dropped, as a killed run was writing it.
fn read(path: &Path) -> Result<Option<(Heading, Vec<Finding>)>> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut lines =
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).zip(1..);
    let damaged = |number: usize| {
        format!("{}:{number} is damaged; delete the file, to time everything again", path.display())
    };
    let Some((first, _)) = lines.next() else { return Ok(None) };
    let heading: Heading = serde_json::from_slice(first).with_context(|| damaged(1))?;
    if heading.version != VERSION {
        bail!("{} is from a newer Kernsmith; upgrade, or delete it", path.display());
    }
    let findings = lines.map(|(line, number)| {
        match serde_json::from_slice(line).with_context(|| damaged(number))? {
            Finding::Timed { seconds, .. } if seconds.values().any(|&it| it <= 0.0) => {
                bail!(damaged(number))
            }
            finding => Ok(finding),
        }
    });
    Ok(Some((heading, findings.collect::<Result<_>>()?)))
}
