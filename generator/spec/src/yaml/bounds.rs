//! Enforces the limits on a document's size and depth.

use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
use crate::source::too_large;

/// The size that a node would have with its aliases expanded.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub nodes: usize,
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    /// Checks the limits. `room` raises those on values and on bytes to at least that many.
    pub fn check(self, room: usize, span: Span) -> Result<(), Diagnostic> {
        if self.depth > limits::NESTING {
            Err(too_deep(span))
        } else if self.nodes > limits::NODES.max(room) {
            Err(too_many_values(span))
        } else if self.bytes > limits::SPEC_BYTES.max(room) {
            Err(too_much(span, &format!("{} MiB of text", limits::SPEC_BYTES >> 20)))
        } else {
            Ok(())
        }
    }
}

/// Refuses a huge document without parsing it, which takes seconds in an unoptimised build script.
/// Each separator outside a comment counts as a value.
pub fn check_text(text: &str) -> Result<(), Diagnostic> {
    if text.len() > limits::SPEC_BYTES {
        return Err(too_large("the spec"));
    }
    let (mut values, mut in_comment, mut previous) = (0, false, b'\n');
    for (offset, &byte) in text.as_bytes().iter().enumerate() {
        match (previous, byte) {
            (_, b'\n' | b'\r') => in_comment = false,
            (b' ' | b'\t' | b'\n' | b'\r', b'#') => in_comment = true,
            (_, b',') | (b':' | b'-', b' ') if !in_comment => values += 1,
            _ => {}
        }
        if values > limits::NODES {
            return Err(too_many_values(Span { start: offset, end: offset + 1 }));
        }
        previous = byte;
    }
    Ok(())
}

/// Refuses a NUL character, which the parser would take for the end of the document.
pub fn check_no_nul(text: &str) -> Result<(), Diagnostic> {
    let Some(start) = text.find('\0') else { return Ok(()) };
    let span = Span { start, end: start + 1 };
    Err(Diagnostic::error(span, "YAML cannot hold a NUL character", "save the file as UTF-8"))
}

pub fn too_deep(span: Span) -> Diagnostic {
    let message =
        format!("maps and lists nest deeper than the limit of {} levels", limits::NESTING);
    Diagnostic::error(span, message, "flatten them")
}

fn too_many_values(span: Span) -> Diagnostic {
    too_much(span, &format!("{} values", limits::NODES))
}

fn too_much(span: Span, limit: &str) -> Diagnostic {
    Diagnostic::error(
        span,
        format!("the file, with any aliases expanded, passes the limit of {limit} here"),
        "use ranges and `let` instead of long lists and nested aliases",
    )
}
