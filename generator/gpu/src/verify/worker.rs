//! Checks users' templates in a child process, so that one which crashes or hangs fails alone.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kernsmith_harness::{Device, Library, Outcome};
use kernsmith_plan::Plan;
use serde::{Deserialize, Serialize};

use super::report::RouteReport;
use super::templates::{Checker, Message, Step};
use crate::template::{Target, Templates};
use crate::{Gpu, supervise};

/// The parent leaves this in a file for each worker that it starts.
#[derive(Deserialize, Serialize)]
struct Job {
    library: PathBuf,
    /// The worker plans the spec again, and must get the same routes.
    routes: Vec<String>,
    done: BTreeSet<String>,
}

pub struct Supervisor<'a> {
    pub plan: &'a Plan,
    /// This shared library was built from the plan.
    pub library: &'a Path,
    pub gpu: &'a Gpu,
    pub seed: u64,
    pub timeout: Duration,
    /// The user asked for no child process, as for a debugger.
    pub is_in_process: bool,
    /// This makes a command that calls `work` with the given path.
    pub worker: &'a dyn Fn(&Path) -> Command,
    /// This is called once for each route that is run.
    pub progress: &'a dyn Fn(),
}

fn route_names(templates: &Templates) -> Vec<String> {
    templates.routes().map(|target| target.name.clone()).collect()
}

/// A pipe can be read only once, and a worker has another `/dev/stdin`.
fn can_be_read_again(path: &Path) -> bool {
    path.is_file() && !path.starts_with("/dev") && !path.starts_with("/proc")
}

fn not_checked((target, reason): (Target, String)) -> RouteReport {
    RouteReport::of_template(target, Outcome::NotChecked { reason })
}

impl Supervisor<'_> {
    /// Returns a report for every route of the user's templates, whether or not it could be run.
    pub fn check_templates(&self) -> Result<Vec<RouteReport>> {
        let templates = Templates::of(self.plan, Some(self.gpu.sm()));
        let routes = route_names(&templates);
        let can_plan_again = self.plan.sources.iter().all(|(_, it)| can_be_read_again(&it.path));
        let mut reports = match can_plan_again && !self.is_in_process {
            true => self.check_in_workers(routes.clone())?,
            false => self.check_in_this_process(&templates)?,
        };
        reports.sort_by_cached_key(|report| routes.iter().position(|it| *it == report.request));
        Ok(reports.into_iter().chain(templates.left_out.into_iter().map(not_checked)).collect())
    }

    fn check_in_workers(&self, routes: Vec<String>) -> Result<Vec<RouteReport>> {
        let mut job = Job { library: self.library.into(), routes, done: BTreeSet::new() };
        let mut reports = Vec::new();
        while job.done.len() < job.routes.len() {
            let file = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
            serde_json::to_writer(&file, &job).context("cannot write a temporary file")?;
            let before = job.done.len();
            let mut found = |report: RouteReport| {
                (self.progress)();
                job.done.insert(report.request.clone());
                reports.push(report);
                Ok(())
            };
            let worker = (self.worker)(file.path());
            if let Some((step, death)) =
                supervise::follow::<Step, _>(worker, self.timeout, &mut found)?
            {
                step.failures(&death.to_string()).into_iter().try_for_each(found)?;
            }
            ensure!(
                job.done.len() > before,
                "the process that runs the kernels ended with nothing done"
            );
        }
        Ok(reports)
    }

    fn check_in_this_process(&self, templates: &Templates) -> Result<Vec<RouteReport>> {
        let reports = RefCell::new(Vec::new());
        let tell = &|message| {
            if let Message::Found(report) = message {
                (self.progress)();
                reports.borrow_mut().push(report);
            }
        };
        // SAFETY: it was built from the plan.
        let library = unsafe { Library::open(self.library, &self.plan.name) }?;
        Checker { plan: self.plan, library, device: self.gpu, seed: self.seed, tell }
            .check_all(&BTreeSet::new())?;
        let mut reports = reports.into_inner();
        let done: BTreeSet<String> = reports.iter().map(|it| it.request.clone()).collect();
        let reason = "an earlier kernel crashed; leave it out with `--skip`";
        let rest = templates.routes().filter(|target| !done.contains(&target.name));
        reports.extend(rest.map(|target| not_checked((target.clone(), reason.into()))));
        Ok(reports)
    }
}

/// Does the job in the file at `path`, and tells the parent what it finds.
pub fn work(plan: &Plan, path: &Path, seed: u64) {
    supervise::end_with_parent();
    let tell = &|message: Message| supervise::tell(&message);
    let check = || {
        let job: Job = serde_json::from_slice(&fs::read(path)?)?;
        let device = &Gpu::open()?;
        let routes = route_names(&Templates::of(plan, Some(device.sm())));
        ensure!(routes == job.routes, "the spec has changed since its library was built");
        // SAFETY: the parent has just built it from the same spec.
        let library = unsafe { Library::open(&job.library, &plan.name) }?;
        Checker { plan, library, device, seed, tell }.check_all(&job.done)
    };
    if let Err(error) = check() {
        tell(Message::Failed(format!("{error:#}")));
    }
}
