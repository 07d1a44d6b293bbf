//! Lays the files of one spec end to end, so that a span can point into any of them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;

use super::Source;
use crate::diagnostic::Span;

/// The spec and its row, usage and tuning files. A clone shares their text.
#[derive(Clone, Debug)]
pub struct Sources(Vec<Arc<File>>);

#[derive(Debug)]
struct File {
    base: usize,
    source: Source,
    line_starts: OnceLock<Vec<usize>>,
    is_json: OnceLock<bool>,
}

/// A line of a file, which displays as `path:line`.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub path: &'a Path,
    pub line: usize,
}

impl Sources {
    pub fn new(spec: Source) -> Self {
        Sources(vec![Arc::new(File::new(0, spec))])
    }

    /// Adds a file, and returns the offset at which its spans start.
    pub fn add(&mut self, source: Source) -> usize {
        let base = self.0.last().map_or(0, |last| last.base + last.source.text.len() + 1);
        self.0.push(Arc::new(File::new(base, source)));
        base
    }

    pub fn spec(&self) -> &Source {
        &self.0[0].source
    }

    /// Visits each file with its offset, starting with the spec.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Source)> {
        self.0.iter().map(|file| (file.base, &file.source))
    }

    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        file.source.text.get(span.start - file.base..span.end - file.base).unwrap_or_default()
    }

    pub fn place(&self, span: Span) -> Place<'_> {
        let file = self.file(span);
        let starts = file.line_starts.get_or_init(|| line_starts(file.source.text.as_bytes()));
        let line = starts.partition_point(|&start| start <= span.start - file.base);
        Place { path: &file.source.path, line }
    }

    /// Returns whether the file that holds the span is valid JSON, whatever its name.
    pub fn is_json(&self, span: Span) -> bool {
        let file = self.file(span);
        *file.is_json.get_or_init(|| serde_json::from_str::<IgnoredAny>(&file.source.text).is_ok())
    }

    fn file(&self, span: Span) -> &File {
        &self.0[self.0.partition_point(|file| file.base <= span.start) - 1]
    }
}

impl File {
    fn new(base: usize, source: Source) -> Self {
        File { base, source, line_starts: OnceLock::new(), is_json: OnceLock::new() }
    }
}

fn line_starts(text: &[u8]) -> Vec<usize> {
    let ends_line = |&index: &usize| {
        text[index] == b'\n' || (text[index] == b'\r' && text.get(index + 1) != Some(&b'\n'))
    };
    [0].into_iter().chain((0..text.len()).filter(ends_line).map(|index| index + 1)).collect()
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.path.display(), self.line)
    }
}
