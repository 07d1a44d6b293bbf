//! Formats what `--timings` prints.

use std::sync::OnceLock;

use kernsmith::build::timings::{Compile, Timings};

use crate::output::{counted, table};

const SHOWN: usize = 20;
const TOOLS: [&str; 5] = ["preprocessor", "cudafe++", "cicc", "ptxas", "host"];

/// The clock starts with the first call, which planning makes.
pub fn start() -> &'static Timings {
    static STARTED: OnceLock<Timings> = OnceLock::new();
    STARTED.get_or_init(Timings::start)
}

pub fn tables(timings: &Timings) -> String {
    let stages = timings.stages.iter().map(|stage| (stage.name, stage.seconds));
    let total = ("total", stages.clone().map(|(_, seconds)| seconds).sum());
    let stages = stages.chain([total]).map(|(name, it)| [name.to_owned(), format!("{it:.3}")]);
    let stages = table([["stage", "seconds"].map(str::to_owned)].into_iter().chain(stages), 1);
    if timings.compiles.is_empty() {
        return format!("{stages}\n\nNothing was compiled.");
    }
    let cpu: f64 = timings.compiles.iter().map(|compile| compile.cpu_seconds).sum();
    format!(
        "{stages}\n\n{}\n\n{} took {cpu:.1} s of CPU, at most {} at once. \
         Jobs waited {:.1} s for memory and {:.1} s for the jobserver.",
        slowest(&timings.compiles),
        counted(timings.compiles.len(), "compile"),
        timings.most_jobs,
        timings.memory_wait_seconds,
        timings.jobserver_wait_seconds,
    )
}

fn slowest(compiles: &[Compile]) -> String {
    let mut compiles: Vec<&Compile> = compiles.iter().collect();
    compiles.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let seconds = |it: f64| format!("{it:.1}");
    let rows = compiles.iter().take(SHOWN).map(|compile| {
        let [a, b, c, d, e] =
            TOOLS.map(|it| compile.tools.get(it).copied().map_or("-".into(), seconds));
        let (start, peak) =
            (seconds(compile.start_seconds), (compile.peak_bytes >> 20).to_string());
        [compile.source.clone(), start, seconds(compile.seconds), peak, a, b, c, d, e]
    });
    let [a, b, c, d, e] = TOOLS;
    let header = ["slowest sources", "start", "seconds", "peak MiB", a, b, c, d, e];
    table([header.map(str::to_owned)].into_iter().chain(rows), 8)
}
