//! Describes what a check found.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Number;

/// Describes the first thing found wrong with a route. Numbers are text, since JSON has no NaN or
/// i128.
#[derive(Debug, Deserialize, Serialize)]
pub struct Mismatch {
    pub what: String,
    pub layout: String,
    #[serde(flatten)]
    pub element: Option<Element>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alpha: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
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

#[derive(Debug, Deserialize, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Passed { calls: usize, elements: u64 },
    Failed(Mismatch),
    NotChecked { reason: String },
}
