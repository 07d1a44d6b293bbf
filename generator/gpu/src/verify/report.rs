//! Reports what `verify` found, for people and as JSON.

use std::fmt;

use kernsmith_harness::{Element, Mismatch, Outcome};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct RouteReport {
    pub request: String,
    /// This instance serves the route.
    pub cpp: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub device: String,
    pub arch: String,
    pub seed: u64,
    pub passed: usize,
    pub failed: usize,
    pub not_checked: usize,
    pub routes: Vec<RouteReport>,
}

impl Report {
    pub fn succeeded(&self) -> bool {
        self.failed == 0 && self.passed > 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut all_calls, mut all_elements) = (0, 0);
        for RouteReport { request, outcome, .. } in &self.routes {
            match outcome {
                Outcome::Passed { calls, elements } => {
                    all_calls += calls;
                    all_elements += elements;
                }
                Outcome::NotChecked { reason } => {
                    writeln!(formatter, "not checked  {request}: {reason}")?;
                }
                Outcome::Failed(Mismatch { what, layout, element, alpha }) => {
                    writeln!(formatter, "FAILED  {request}: {what}\n  layout: {layout}")?;
                    if let Some(Element { index, inputs, got, expected }) = element {
                        let alpha = alpha.as_ref().map(|alpha| format!(", alpha {alpha}"));
                        let inputs = inputs.join(", ") + &alpha.unwrap_or_default();
                        let inputs =
                            if inputs.is_empty() { inputs } else { format!("inputs {inputs}; ") };
                        writeln!(
                            formatter,
                            "  at {index:?}: {inputs}got {got}, expected {expected}"
                        )?;
                    }
                }
            }
        }
        let Report { device, arch, seed, passed, failed, not_checked, .. } = self;
        writeln!(
            formatter,
            "{passed} passed ({all_calls} calls, {all_elements} elements), {failed} failed, \
             {not_checked} not checked on {device} ({arch}), seed {seed}"
        )
    }
}
