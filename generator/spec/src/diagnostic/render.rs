//! Renders diagnostics for a terminal.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Diagnostic, Diagnostics, Severity, Span};
use crate::{Source, Sources};

const SHOWN_DIAGNOSTICS: usize = 50;
/// A long line is cut to this many bytes on each side of the span's start.
const CONTEXT: usize = 80;
const MESSAGE_CHARS: usize = 600;

impl Diagnostics {
    /// Renders each diagnostic with its `path:line:column`, its source line and its remedy.
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        let renderer = renderer.term_width(4 * CONTEXT);

        // Warnings must not crowd out the errors that stop the build.
        let mut shown: Vec<&Diagnostic> = self.iter().collect();
        shown.sort_by_key(|diagnostic| diagnostic.severity);
        shown.truncate(SHOWN_DIAGNOSTICS);
        shown.sort();

        let mut cursors: Vec<Cursor> = sources.iter().map(Cursor::new).collect();
        let mut parts: Vec<String> = shown
            .iter()
            .map(|diagnostic| render_one(diagnostic, &renderer, &mut cursors) + "\n")
            .collect();
        let hidden = self.found.len() - shown.len();
        if hidden > 0 {
            let bound = if self.is_full() { "at least " } else { "" };
            parts.push(format!("... and {bound}{hidden} more, not shown\n"));
        }
        parts.join("\n")
    }
}

fn render_one(diagnostic: &Diagnostic, renderer: &Renderer, cursors: &mut [Cursor]) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = Group::with_title(level.primary_title(shortened(&diagnostic.message)));
    let remedy = &diagnostic.remedy;
    let help = (!remedy.is_empty()).then(|| Level::HELP.message(shortened(remedy)));
    let Some(span) = diagnostic.span else {
        return renderer.render(&[title.elements(help)]);
    };
    let cursor = &mut cursors[cursors.partition_point(|cursor| cursor.base <= span.start) - 1];
    let span = Span { start: span.start - cursor.base, end: span.end.saturating_sub(cursor.base) };
    let path = &printable(&cursor.path.to_string_lossy());
    cursor.advance_to(span.start);
    let (excerpt, marked) = cursor.excerpt(span);
    let place = |column: usize| format!("{path}:{}:{column}", cursor.line);
    let place_in_excerpt = place(excerpt[..marked.start].chars().count() + 1);
    let snippet = Snippet::source(excerpt)
        .path(path)
        .line_start(cursor.line)
        .annotation(AnnotationKind::Primary.span(marked));
    let rendered = renderer.render(&[title.element(snippet).elements(help)]);
    // The renderer counts columns in the excerpt, which may be cut or have escapes.
    rendered.replacen(&place_in_excerpt, &place(cursor.column()), 1)
}

/// A position in a file. It only moves forward, so that the text is walked once.
struct Cursor<'a> {
    /// The file's spans start at this offset.
    base: usize,
    path: &'a Path,
    text: &'a str,
    offset: usize,
    line: usize,
    line_start: usize,
}

impl<'a> Cursor<'a> {
    fn new((base, Source { path, text }): (usize, &'a Source)) -> Self {
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        Cursor { base, path, text, offset: start, line: 1, line_start: start }
    }

    fn advance_to(&mut self, offset: usize) {
        let target = self.boundary(offset).max(self.offset);
        let bytes = self.text.as_bytes();
        for index in self.offset..target {
            let byte = bytes[index];
            if byte == b'\n' || (byte == b'\r' && bytes.get(index + 1) != Some(&b'\n')) {
                self.line += 1;
                self.line_start = index + 1;
            }
        }
        self.offset = target;
    }

    fn column(&self) -> usize {
        self.text[self.line_start..self.offset].chars().count() + 1
    }

    /// Returns the current line, cut down to the span's surroundings, and the span's range in it.
    fn excerpt(&self, span: Span) -> (String, Range<usize>) {
        let start = self.boundary(self.offset.saturating_sub(CONTEXT)).max(self.line_start);
        let limit = self.boundary(self.offset + CONTEXT);
        let line_end = self.text[self.offset..limit].find(['\n', '\r']);
        let end = line_end.map_or(limit, |length| self.offset + length);
        let marked_end = self.boundary(span.end).clamp(self.offset, end);

        let mut excerpt = String::from(if start > self.line_start { "..." } else { "" });
        excerpt += &printable(self.text[start..self.offset].trim_end_matches('\r'));
        let marked_start = excerpt.len();
        excerpt += &printable(&self.text[self.offset..marked_end]);
        let marked = marked_start..excerpt.len();
        excerpt += &printable(&self.text[marked_end..end]);
        if self.text[end..].starts_with(|next| next != '\n' && next != '\r') {
            excerpt += "...";
        }
        (excerpt, marked)
    }

    fn boundary(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        (0..=offset).rfind(|&index| self.text.is_char_boundary(index)).unwrap_or(0)
    }
}

/// Cuts the middle out of a long message, since that is usually where a huge name stands.
fn shortened(text: &str) -> String {
    let kept = MESSAGE_CHARS / 2;
    let head = text.char_indices().nth(kept).map(|(index, _)| index);
    let tail = text.char_indices().nth_back(kept).map(|(index, _)| index);
    match head.zip(tail) {
        Some((head, tail)) if head < tail => {
            printable(&format!("{} ... {}", &text[..head], &text[tail..]))
        }
        _ => printable(text),
    }
}

/// Spells out the characters that a terminal would obey or hide.
fn printable(text: &str) -> String {
    let mut printed = String::new();
    for character in text.chars() {
        let hidden = matches!(
            character,
            '\u{a0}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}'
        );
        if hidden || (character.is_control() && character != '\t') {
            printed.extend(character.escape_default());
        } else {
            printed.push(character);
        }
    }
    printed
}
