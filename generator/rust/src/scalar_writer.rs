//! Builds a YAML scalar from Rust tokens, and maps each piece of its text back to a token.

use kernsmith_spec::diagnostic::Span;
use kernsmith_spec::yaml::{Kind, Node, Scalar};

use super::tokens::Token;

#[derive(Default)]
pub struct Writer {
    text: String,
    /// Each pair is where a piece starts in `text`, and the span that the piece came from.
    pieces: Vec<(usize, Span)>,
}

impl Writer {
    pub fn push(&mut self, text: &str, span: Span) {
        self.pieces.push((self.text.len(), span));
        self.text.push_str(text);
    }

    /// Adds a token. Any gap before it becomes one space, so `-O3` and `9.0+PTX` stay whole.
    pub fn token(&mut self, text: &str, span: Span) {
        if let Some(&(_, last)) = self.pieces.last().filter(|(_, last)| last.end < span.start) {
            self.push(" ", Span { start: last.end, end: span.start });
        }
        self.push(text, span);
    }

    /// Adds a string literal's value, and maps each character to its spelling in the source.
    pub fn string(&mut self, literal: &Token, source: &str) {
        let value = literal.text().unwrap_or_default();
        let written = &source[literal.span.start..literal.span.end];
        let is_raw = written.starts_with('r');
        let mut position = written.find('"').map_or(0, |quote| quote + 1);
        for character in value.chars() {
            position += continuation_bytes(&written[position..], is_raw);
            let length = character_bytes(&written[position..], is_raw);
            let start = literal.span.start + position;
            self.push(character.encode_utf8(&mut [0; 4]), Span { start, end: start + length });
            position += length;
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn plain(self, span: Span) -> Node {
        self.finish(true, span)
    }

    /// Finishes a scalar that is never read as a number or a bool.
    pub fn quoted(self, span: Span) -> Node {
        self.finish(false, span)
    }

    fn finish(self, plain: bool, span: Span) -> Node {
        Node { span, kind: Kind::Scalar(Scalar::pieced(&self.text, plain, span, self.pieces)) }
    }
}

/// Counts the leading bytes that are line continuations, which add nothing to a string's value.
fn continuation_bytes(written: &str, is_raw: bool) -> usize {
    let mut rest = written;
    while !is_raw && (rest.starts_with("\\\n") || rest.starts_with("\\\r")) {
        rest = rest[1..].trim_start_matches([' ', '\t', '\n', '\r']);
    }
    written.len() - rest.len()
}

/// Counts the bytes that spell the first character, which may be an escape.
fn character_bytes(written: &str, is_raw: bool) -> usize {
    match written.as_bytes() {
        [b'\r', b'\n', ..] => 2,
        [b'\\', b'x', ..] if !is_raw => 4,
        [b'\\', b'u', ..] if !is_raw => written.find('}').map_or(2, |brace| brace + 1),
        [b'\\', ..] if !is_raw => 2,
        _ => written.chars().next().map_or(0, char::len_utf8),
    }
}
