//! Reads the lines of `kernsmith record` that say what a program launched, and from where.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::diagnostic::Span;

#[derive(Clone, Debug, Default)]
pub struct Launches {
    pub launches: BTreeSet<Launch>,
    /// These functions led to some launch, from outside the file that made it.
    pub outer_callers: BTreeSet<String>,
}

impl Launches {
    pub fn has(&self, kernel: &str) -> bool {
        let first = Launch { kernel: kernel.into(), callers: Vec::new() };
        self.launches.range(first..).next().is_some_and(|launch| launch.kernel == kernel)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Launch {
    pub kernel: String,
    /// The innermost function comes first. Each has its mangled names with spaces between them, and
    /// is empty if its file has no symbol for it.
    pub callers: Vec<String>,
}

/// A line has only some of these keys, and others that only `slim` and `audit` read.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub(super) struct Line {
    kernel: Option<String>,
    callers: Option<Vec<String>>,
    caller: Option<String>,
    module: Option<String>,
    incomplete: Option<String>,
}

#[derive(Default)]
pub(super) struct Recording {
    launches: Launches,
    pub has_modules: bool,
    /// This is the first line that says why the recording must not be used, and its reason.
    pub incomplete: Option<(Span, String)>,
}

impl Recording {
    pub fn add(&mut self, line: Line, span: Span) {
        let callers = line.callers.unwrap_or_else(|| vec![String::new()]);
        self.launches.launches.extend(line.kernel.map(|kernel| Launch { kernel, callers }));
        self.launches.outer_callers.extend(line.caller);
        self.has_modules |= line.module.is_some();
        self.incomplete = self.incomplete.take().or(line.incomplete.map(|reason| (span, reason)));
    }

    pub fn into_launches(self) -> Option<Launches> {
        self.has_modules.then_some(self.launches)
    }
}
