//! Formats what `tune` prints.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use kernsmith_gpu::tune::Candidates;
use kernsmith_gpu::tune::report::{KernelSet, Report, Skipped};

use crate::output::{self, counted, grouped, table};

pub fn print_candidates(
    candidates: &Candidates,
    folder: &Path,
    as_json: bool,
) -> anyhow::Result<()> {
    let routes = candidates.plan.kernel_entries().flat_map(|entry| &entry.routes);
    let instances: BTreeSet<usize> = routes.map(|route| route.instance).collect();
    let bytes: u64 = instances.iter().map(|&instance| candidates.index.bytes[instance]).sum();
    let failed = &candidates.index.failed;
    if as_json {
        return output::print_json(&serde_json::json!({
            "candidate_kernels": instances.len(), "candidate_bytes": bytes, "failed": failed,
        }));
    }
    let skipped: String = failed
        .iter()
        .map(|(route, error)| format!("skipped {route}: it does not compile: {error}\n"))
        .collect();
    output::print(&format!(
        "{skipped}{}: {} for sm_{}, of {} stored bytes\nCopy {} to the GPU's machine, with \
         the spec's folder or a Rust source's whole package. Repeat this command there with \
         `--no-compile` in place of `--compile-only`.",
        candidates.plan.name,
        counted(instances.len(), "candidate"),
        candidates.index.device,
        grouped(bytes),
        folder.display()
    ))
}

pub fn summary(report: &Report) -> String {
    let KernelSet { kernels, bytes, speed, worst_speed } = report.chosen;
    format!(
        "{kernels} of {}, with {} of {} bytes ({:.0}%), run at {:.1}% of the best {}, \
         and at {:.1}% on the worst problem.",
        counted(report.candidate_kernels, "kernel"),
        grouped(bytes),
        grouped(report.candidate_bytes),
        100.0 * bytes as f64 / report.candidate_bytes.max(1) as f64,
        100.0 * speed,
        if report.weighted { "over the recorded calls" } else { "in the geometric mean" },
        100.0 * worst_speed
    )
}

pub struct Described<'a>(pub &'a Report);

impl fmt::Display for Described<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.0;
        writeln!(formatter, "{} on {}: {}\n", report.name, report.device, report.goal)?;
        for request in report.requests.iter().filter(|request| !request.problems.is_empty()) {
            let header = ["problem", "choice", "time (µs)", "of best"].map(String::from);
            let rows = request.problems.iter().map(|it| {
                [
                    it.problem.clone(),
                    it.choice.clone(),
                    format!("{:.1}", it.seconds * 1e6),
                    format!("{:.3}", it.best_seconds / it.seconds),
                ]
            });
            writeln!(
                formatter,
                "{}\n{}\n",
                request.request,
                table([header].into_iter().chain(rows), 2)
            )?;
        }
        for Skipped { candidate, reason } in &report.skipped {
            writeln!(formatter, "skipped {candidate}: {reason}")?;
        }
        for kernel in &report.guarded {
            writeln!(
                formatter,
                "`{kernel}` has a `when`, so these choices run only at these sizes. At others its \
                 rules decide, and one whose instance was not chosen gives NOT_BUILT. If every \
                 candidate is right at every size, add `interchangeable: true`."
            )?;
        }
        if !report.proven {
            writeln!(
                formatter,
                "The search was cut short, so a slightly better choice may exist."
            )?;
        }
        writeln!(
            formatter,
            "{}\nWrote {} and {}",
            summary(report),
            report.tuning_file.display(),
            report.html.display()
        )
    }
}
