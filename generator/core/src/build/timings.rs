//! Records where a build's time went.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Timings {
    #[serde(skip)]
    started: Instant,
    /// The stages are in order, and add up to the whole time.
    pub stages: Vec<Stage>,
    /// The compiles are in the order in which they ended.
    pub compiles: Vec<Compile>,
    pub most_jobs: usize,
    /// A wait counts only while a source was ready and a job slot was free.
    pub memory_wait_seconds: f64,
    pub jobserver_wait_seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Compile {
    pub source: String,
    /// The start is counted from the beginning of the build.
    pub start_seconds: f64,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
    /// Each program that nvcc ran maps to its seconds. The map is empty under a launcher.
    pub tools: BTreeMap<String, f64>,
}

impl Timings {
    pub fn start() -> Self {
        Timings {
            started: Instant::now(),
            stages: vec![],
            compiles: vec![],
            most_jobs: 0,
            memory_wait_seconds: 0.0,
            jobserver_wait_seconds: 0.0,
        }
    }

    pub fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Gives `name` the time since the last stage ended.
    pub fn end_stage(&mut self, name: &'static str) {
        let seconds = self.elapsed() - self.stages.iter().map(|it| it.seconds).sum::<f64>();
        self.stages.push(Stage { name, seconds });
    }
}

/// Reads the table that `nvcc --time` writes: the tool comes second, and milliseconds last but one.
pub(super) fn by_tool(table: &str) -> BTreeMap<String, f64> {
    let mut tools = BTreeMap::new();
    for line in table.lines() {
        if let [_, phase, .., amount, "ms"] = line.split(',').map(str::trim).collect::<Vec<_>>()[..]
            && let Ok(milliseconds) = amount.parse::<f64>()
        {
            let tool = match phase {
                "cudafe++" | "cicc" | "ptxas" => phase,
                _ if phase.contains("(preprocessing") => "preprocessor",
                _ if phase.contains("(compiling") => "host",
                _ => "other",
            };
            *tools.entry(tool.to_owned()).or_default() += milliseconds / 1000.0;
        }
    }
    tools
}
