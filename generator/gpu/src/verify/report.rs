//! Reports what `verify` found, for people and as JSON.

use std::fmt;

use kernsmith_harness::{Element, Mismatch, Outcome};
use serde::{Deserialize, Serialize};

use crate::template::Target;

#[derive(Debug, Deserialize, Serialize)]
pub struct RouteReport {
    pub request: String,
    /// This instance serves the route.
    pub cpp: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// A user's template passed, and its results matched those of this instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// A user's template passed the checks of its memory, but for this reason no others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_compared: Option<String>,
    /// The route is a user's template, whose `layout` is a problem.
    #[serde(default, rename = "template", skip_serializing_if = "std::ops::Not::not")]
    is_template: bool,
}

impl RouteReport {
    pub(super) fn new(request: String, cpp: String, outcome: Outcome) -> Self {
        RouteReport {
            request,
            cpp,
            outcome,
            reference: None,
            not_compared: None,
            is_template: false,
        }
    }

    pub(super) fn of_template(Target { name, cpp }: Target, outcome: Outcome) -> Self {
        RouteReport { is_template: true, ..RouteReport::new(name, cpp, outcome) }
    }
}

#[derive(Debug, Default, Serialize)]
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
    pub fn extend(&mut self, routes: impl IntoIterator<Item = RouteReport>) {
        for route in routes {
            *match route.outcome {
                Outcome::Passed { .. } => &mut self.passed,
                Outcome::Failed(_) => &mut self.failed,
                Outcome::NotChecked { .. } => &mut self.not_checked,
            } += 1;
            self.routes.push(route);
        }
    }

    pub fn succeeded(&self) -> bool {
        self.failed == 0 && self.passed > 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut all_calls, mut all_elements) = (0, 0);
        for RouteReport { request, outcome, not_compared, is_template, .. } in &self.routes {
            match outcome {
                Outcome::Passed { calls, elements } => {
                    all_calls += calls;
                    all_elements += elements;
                    if let Some(reason) = not_compared {
                        writeln!(formatter, "memory only  {request}: {reason}")?;
                    }
                }
                Outcome::NotChecked { reason } => {
                    writeln!(formatter, "not checked  {request}: {reason}")?;
                }
                Outcome::Failed(Mismatch { what, layout, element, alpha }) => {
                    let label = if *is_template { "problem" } else { "layout" };
                    writeln!(formatter, "FAILED  {request}: {what}\n  {label}: {layout}")?;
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
