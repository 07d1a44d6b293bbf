//! Reports the chosen kernels and the times and sizes behind them, as JSON and for a tuning file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use indicatif::HumanCount;
use kernsmith_plan::Plan;
use kernsmith_spec::{self as spec, Tuned, Tuning, kernel_of, sorted_label};
use serde::Serialize;

use super::candidates::Candidates;
use super::choose::{self, Frontier, Goal, Table, Times};
use super::jobs;
use super::journal::{Findings, Journal, SkipReason};

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    pub device: String,
    /// The goal is given in words, for people to read.
    pub goal: String,
    pub chosen: KernelSet,
    pub candidate_kernels: usize,
    pub candidate_bytes: u64,
    /// If this is set, speeds are of the recorded calls together, and not geometric means.
    pub weighted: bool,
    /// This is set if the search was complete, so that no better selection exists.
    pub proven: bool,
    pub requests: Vec<RequestReport>,
    /// The frontier has the fastest set at each size.
    pub frontier: Vec<KernelSet>,
    /// Each of these kernels can run all the problems alone.
    #[serde(skip)]
    pub singles: Vec<(String, KernelSet)>,
    pub skipped: Vec<Skipped>,
    /// These kernels have a `when`, so their choices hold only for the problems that were timed.
    #[serde(skip)]
    pub guarded: BTreeSet<String>,
    #[serde(serialize_with = "lossy")]
    pub tuning_file: PathBuf,
    #[serde(serialize_with = "lossy")]
    pub html: PathBuf,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// A set of compiled kernels. Speeds are fractions of the best candidate's on each problem.
#[derive(Serialize)]
pub struct KernelSet {
    pub kernels: usize,
    pub bytes: u64,
    pub speed: f64,
    pub worst_speed: f64,
}

#[derive(Serialize)]
pub struct RequestReport {
    pub request: String,
    pub arch: String,
    /// Candidates that were skipped are not listed.
    pub candidates: Vec<Candidate>,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    sm: u16,
}

#[derive(Serialize)]
pub struct Candidate {
    pub choice: String,
    pub bytes: u64,
    pub chosen: bool,
    #[serde(skip)]
    instance: usize,
}

#[derive(Serialize)]
pub struct Problem {
    pub problem: String,
    pub calls: Option<u64>,
    pub choice: String,
    pub seconds: f64,
    pub best_seconds: f64,
    pub candidate_seconds: BTreeMap<String, f64>,
    #[serde(skip)]
    written: spec::Problem,
}

#[derive(Serialize)]
pub struct Skipped {
    pub candidate: String,
    pub reason: String,
}

impl RequestReport {
    /// Gathers a request's times. Nothing is marked as chosen until `mark_chosen`.
    fn new(request: &jobs::Request, bytes: &[u64], findings: &Findings) -> RequestReport {
        let survivors =
            request.candidates.iter().filter(|it| !findings.skipped.contains_key(&it.name));
        let candidate = |it: &jobs::Candidate| Candidate {
            choice: it.choice.clone(),
            bytes: bytes[it.route.instance],
            chosen: false,
            instance: it.route.instance,
        };
        let candidates: Vec<Candidate> = survivors.map(candidate).collect();
        let problems = request.problems.iter().filter_map(|(text, problem)| {
            let mut times = findings.times(&request.name, text)?.clone();
            times.retain(|choice, _| candidates.iter().any(|it| it.choice == *choice));
            Some(Problem {
                problem: text.clone(),
                calls: problem.written.calls.get(&request.name).copied(),
                choice: String::new(),
                seconds: 0.0,
                best_seconds: times.values().copied().reduce(f64::min)?,
                candidate_seconds: times,
                written: problem.written.clone(),
            })
        });
        let (problems, sm) = (problems.collect(), request.sm());
        RequestReport {
            request: request.name.clone(),
            arch: format!("sm_{sm}"),
            candidates,
            problems,
            sm,
        }
    }

    fn times(&self, problem: &Problem) -> Times {
        let timed =
            |it: &Candidate| Some((it.instance, *problem.candidate_seconds.get(&it.choice)?));
        Times { calls: problem.calls, seconds: self.candidates.iter().filter_map(timed).collect() }
    }

    fn mark_chosen(&mut self, kernels: &[usize]) {
        for problem in &mut self.problems {
            let built = self.candidates.iter_mut().filter(|it| kernels.contains(&it.instance));
            let timed =
                built.filter_map(|it| Some((*problem.candidate_seconds.get(&it.choice)?, it)));
            let (seconds, fastest) = timed
                .min_by(|one, other| one.0.total_cmp(&other.0))
                .expect("a selection runs every problem");
            (problem.seconds, problem.choice, fastest.chosen) =
                (seconds, fastest.choice.clone(), true);
        }
    }
}

impl KernelSet {
    fn of(table: &Table, kernels: &[usize]) -> Option<KernelSet> {
        let speeds = table.problems.iter().filter_map(|it| Some(it.best() / it.among(kernels)?.1));
        let bytes = kernels.iter().map(|&kernel| table.bytes[kernel]).sum();
        Some(KernelSet {
            kernels: kernels.len(),
            bytes,
            speed: table.speed(kernels)?,
            worst_speed: speeds.fold(1.0, f64::min),
        })
    }
}

impl Report {
    pub fn new(
        all: &Candidates,
        jobs: &[jobs::Request],
        journal: &Journal,
        goal: Goal,
        (tuning_file, html): (PathBuf, PathBuf),
    ) -> Result<Report> {
        // The stages of a chain are built whatever is chosen, so choosing them costs nothing.
        let mut bytes = all.index.bytes.clone();
        all.plan
            .entries
            .iter()
            .flat_map(|entry| &entry.stages)
            .for_each(|it| bytes[it.instance] = 0);
        let (bytes, findings) = (&bytes, &journal.findings);
        let mut requests: Vec<RequestReport> =
            jobs.iter().map(|it| RequestReport::new(it, bytes, findings)).collect();
        let problems =
            requests.iter().flat_map(|request| request.problems.iter().map(|it| request.times(it)));
        let table = Table { bytes: bytes.clone(), problems: problems.collect() };

        let failed = all.index.failed.clone().into_iter();
        let not_compiled = failed.map(|(name, error)| (name, SkipReason::NotCompiled(error)));
        let skipped = not_compiled.chain(findings.skipped.clone());
        let skipped: Vec<_> = skipped
            .map(|(candidate, fault)| Skipped { candidate, reason: fault.to_string() })
            .collect();
        let reasons: String =
            skipped.iter().map(|it| format!("\n  note: {}: {}", it.candidate, it.reason)).collect();
        ensure!(
            !table.problems.is_empty(),
            "no candidate ran on any problem, so nothing was tuned{reasons}"
        );

        let selection = choose::choose(&table, goal).map_err(|least| {
            anyhow!(
                "`--budget` is too small: the least that runs every problem is {} bytes",
                HumanCount(least)
            )
        })?;
        requests.iter_mut().for_each(|request| request.mark_chosen(&selection.kernels));
        let timed = requests.iter().filter(|request| !request.problems.is_empty());
        let kernels: BTreeMap<usize, &str> =
            timed.flat_map(|it| &it.candidates).map(|it| (it.instance, &*it.choice)).collect();
        let alone = |(&kernel, &name): (&usize, &&str)| {
            Some((name.to_owned(), KernelSet::of(&table, &[kernel])?))
        };
        let points = Frontier::of(&table).points;
        let guarded = jobs.iter().filter(|it| it.entry.dispatch.is_guarded());
        Ok(Report {
            name: all.plan.name.clone(),
            device: journal.device.clone(),
            goal: match goal {
                Goal::Tolerance(fraction) => format!(
                    "the fewest kernels within {}% of the best on every problem",
                    (fraction * 1e8).round() / 1e6
                ),
                Goal::Budget(bytes) => {
                    format!("the fastest kernels within {} bytes", HumanCount(bytes))
                }
            },
            chosen: KernelSet::of(&table, &selection.kernels)
                .expect("a selection runs every problem"),
            candidate_kernels: kernels.len(),
            candidate_bytes: kernels.keys().map(|&kernel| bytes[kernel]).sum(),
            weighted: table.is_weighted(),
            proven: selection.is_proven,
            frontier: points.iter().filter_map(|it| KernelSet::of(&table, &it.kernels)).collect(),
            singles: kernels.iter().filter_map(alone).collect(),
            requests,
            skipped,
            guarded: guarded.map(|it| it.entry.kernel.clone()).collect(),
            tuning_file,
            html,
        })
    }

    /// Updates `tuning`, except for other architectures and requests that this run left out.
    pub fn update(&self, tuning: &mut Tuning, plan: &Plan, switched_off: &[String]) {
        let tunable = plan.entries.iter().filter(|entry| entry.untunable.is_none());
        // Another choice of cargo features may still use the tuning of a kernel that is off.
        let tunable = tunable.map(|entry| &entry.kernel).chain(switched_off);
        let tunable: BTreeSet<&str> = tunable.map(String::as_str).collect();
        for all in tuning.0.values_mut() {
            all.retain(|name, _| tunable.contains(kernel_of(name)));
        }
        let tuned = || self.requests.iter().filter(|request| !request.candidates.is_empty());
        // The file may have the same requests with their axes in another order.
        let replaced: BTreeSet<_> = tuned().map(|it| (it.sm, sorted_label(&it.request))).collect();
        for (sm, all) in &mut tuning.0 {
            all.retain(|name, _| !replaced.contains(&(*sm, sorted_label(name))));
        }
        for request in tuned() {
            let prefix = format!("{}/", request.request);
            let skipped = self.skipped.iter().filter_map(|it| it.candidate.strip_prefix(&prefix));
            // A candidate that was skipped on a single problem is in `candidates` already.
            let skipped = skipped.filter(|choice| !choice.contains(' '));
            let tried = request.candidates.iter().map(|it| it.choice.as_str()).chain(skipped);
            let mut tuned = Tuned {
                device: self.device.clone(),
                tried: tried.map(String::from).collect(),
                ..Tuned::default()
            };
            for problem in &request.problems {
                let problems = tuned.chosen.entry(problem.choice.clone()).or_default();
                problems.push(problem.written.clone());
            }
            tuning.0.entry(request.sm).or_default().insert(request.request.clone(), tuned);
        }
    }

    pub fn check_all_tuned(&self) -> Result<()> {
        let failed = self.requests.iter().filter(|request| request.candidates.is_empty());
        let names: Vec<&str> = failed.map(|request| request.request.as_str()).collect();
        ensure!(
            names.is_empty(),
            "no candidate works for {}, which was not tuned",
            names.join(", ")
        );
        Ok(())
    }
}
