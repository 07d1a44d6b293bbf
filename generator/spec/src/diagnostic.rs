//! Collects errors and warnings about a spec, each with its location.

mod render;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeSet;

pub use self::wording::{Wording, example};

/// After this many errors, searching for more only costs time.
const ENOUGH_ERRORS: usize = 1000;
/// A remedy lists at most this many valid names.
const LISTED_NAMES: usize = 40;

/// A range of bytes in the spec's `Sources`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    /// A mistake outside the spec, such as in a flag, has no span.
    pub span: Option<Span>,
    pub severity: Severity,
    pub message: Wording,
    pub remedy: Wording,
}

impl Diagnostic {
    pub fn error(
        span: impl Into<Option<Span>>,
        message: impl Into<Wording>,
        remedy: impl Into<Wording>,
    ) -> Self {
        Diagnostic {
            span: span.into(),
            severity: Severity::Error,
            message: message.into(),
            remedy: remedy.into(),
        }
    }

    pub fn warning(
        span: impl Into<Option<Span>>,
        message: impl Into<Wording>,
        remedy: impl Into<Wording>,
    ) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(span, message, remedy) }
    }

    /// Returns this diagnostic in the wording for a `#[library]` module.
    pub fn for_attribute(&self) -> Self {
        Diagnostic {
            message: self.message.for_attribute(),
            remedy: self.remedy.for_attribute(),
            ..*self
        }
    }
}

/// The diagnostics found so far, in the order of the file and without repeats.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    found: BTreeSet<Diagnostic>,
    errors: usize,
}

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.severity == Severity::Error;
        if self.found.insert(diagnostic) && is_error {
            self.errors += 1;
        }
    }

    /// Adds an error unless its span already has one, as when each row repeats a mistake.
    pub fn push_once(&mut self, error: Diagnostic) {
        let next = self.found.range(Diagnostic::error(error.span, "", "")..).next();
        if !next.is_some_and(|next| next.span == error.span && next.severity == Severity::Error) {
            self.push(error);
        }
    }

    /// Records the result's error, if any, so that the caller can go on and find the next.
    pub fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.push(diagnostic)).ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.iter()
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Returns whether there are so many errors that a loop may stop looking for more.
    pub fn is_full(&self) -> bool {
        self.errors >= ENOUGH_ERRORS
    }
}

/// Returns the valid name that `written` may be a misspelling of.
pub fn nearest_name<'a>(
    written: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lower = written.to_lowercase();
    let tolerance = written.len().div_ceil(3);
    valid
        .into_iter()
        .filter(|name| name.len().abs_diff(written.len()) <= tolerance && name.len() <= 256)
        .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
        .min_by_key(|(distance, _)| *distance)
        .filter(|(distance, _)| *distance <= tolerance)
        .map(|(_, name)| name)
}

/// Words a remedy for a misspelt name: it offers the nearest valid one, or else lists them.
pub fn suggest<'a>(written: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    if valid.is_empty() {
        return "remove it".into();
    }
    // No spelling is near to these, which stand for two dtypes.
    let is_fp8 = ["fp8", "f8", "float8"].iter().any(|it| it.eq_ignore_ascii_case(written));
    if is_fp8 && valid.contains(&"e4m3") && valid.contains(&"e5m2") {
        return "did you mean `e4m3` or `e5m2`?".into();
    }
    match (nearest_name(written, valid.iter().copied()), valid.split_at_checked(LISTED_NAMES)) {
        (Some(name), _) => format!("did you mean `{name}`?"),
        (None, Some((listed, rest))) if !rest.is_empty() => {
            format!("use one of: {} and {} more", listed.join(", "), rest.len())
        }
        (None, _) => format!("use one of: {}", valid.join(", ")),
    }
}
