//! What `verify` found, for people and as JSON.

use std::fmt;

use serde::Serialize;

use crate::gpu::Number;

/// The first thing found wrong with a route. Numbers are text, since JSON has no NaN or i128.
#[derive(Debug, Serialize)]
pub struct Mismatch {
    pub what: String,
    pub layout: String,
    #[serde(flatten)]
    pub element: Option<Element>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alpha: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Element {
    pub index: Vec<usize>,
    pub inputs: Vec<String>,
    pub got: String,
    pub expected: String,
}

impl Mismatch {
    pub fn new(layout: impl fmt::Display, what: String) -> Mismatch {
        Mismatch { what, layout: layout.to_string(), element: None, alpha: None }
    }

    pub fn element(
        &mut self,
        index: Vec<usize>,
        inputs: &[Number],
        got: Number,
        right: &impl fmt::Display,
    ) {
        let inputs = inputs.iter().map(Number::to_string).collect();
        self.element =
            Some(Element { index, inputs, got: got.to_string(), expected: right.to_string() });
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Passed { calls: usize, elements: u64 },
    Failed(Mismatch),
    NotChecked { reason: String },
}

#[derive(Debug, Serialize)]
pub struct RouteReport {
    pub request: String,
    /// The instance that serves it.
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
