//! Holds a scalar's text, and maps ranges of that text back to the file.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use saphyr_parser::ScalarStyle;

use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Scalar {
    /// The text has no quotes, and its escapes are resolved.
    pub text: Rc<str>,
    style: ScalarStyle,
    /// The body is where the text is written: inside its quotes, or below its `|` or `>`.
    body: Span,
    /// A scalar from a macro has pieces, each an offset in `text` and the span it came from.
    pieces: Option<Rc<[(usize, Span)]>>,
}

impl Scalar {
    /// Returns the scalar and its span. The parser's span may include an anchor or a comment.
    pub(super) fn new(text: &str, style: ScalarStyle, source: &str, event: Span) -> (Self, Span) {
        let mut written = &source[event.start..event.end];
        while written.starts_with(['&', '#']) {
            let is_comment = written.starts_with('#');
            let end = written.find(|c| c == '\n' || c == '\r' || (!is_comment && is_blank(c)));
            written = written[end.unwrap_or(written.len())..].trim_start_matches(is_blank);
        }
        let start = event.end - written.len();
        let (body, span) = match style {
            ScalarStyle::Plain => (start..event.end, start..event.end),
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                let quote = &written[..1];
                let closing = units(&written[1..], style).find(|(_, unit)| *unit == quote);
                let end = closing.map_or(event.end - 1, |(offset, _)| start + 1 + offset);
                (start + 1..end, start..end + 1)
            }
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let lines = &written[written.find(['\n', '\r']).unwrap_or(written.len())..];
                let lines = lines.trim_start_matches(is_blank);
                let first = event.end - lines.len();
                let body = first..first + lines.trim_end_matches(is_blank).len();
                (body.clone(), if body.is_empty() { start..start + 1 } else { body })
            }
        };
        let body = Span { start: body.start, end: body.end };
        (
            Scalar { text: text.into(), style, body, pieces: None },
            Span { start: span.start, end: span.end },
        )
    }

    /// Makes a scalar that may be read as a number or a bool, and whose errors point at `span`.
    pub fn plain(text: &str, span: Span) -> Self {
        Scalar::pieced(text, true, span, vec![(0, span)])
    }

    /// Makes a scalar from a macro's tokens. A piece as long as its span maps byte for byte.
    pub fn pieced(text: &str, plain: bool, body: Span, pieces: Vec<(usize, Span)>) -> Self {
        let style = if plain { ScalarStyle::Plain } else { ScalarStyle::DoubleQuoted };
        Scalar { text: text.into(), style, body, pieces: Some(pieces.into()) }
    }

    /// Returns whether the scalar has no quotes, and so may be a number or a bool.
    pub fn is_plain(&self) -> bool {
        self.style == ScalarStyle::Plain
    }

    /// Maps a range of `text` to the place in `source` where it is written.
    pub fn locator<'a>(&'a self, source: &'a str) -> impl Fn(Range<usize>) -> Span + 'a {
        let Span { start: base, end: limit } = self.body;
        let verbatim = source.get(base..limit) == Some(&self.text);
        let visible = OnceCell::new();
        move |range| {
            if let Some(pieces) = &self.pieces {
                return self.locate_in_pieces(pieces, range).unwrap_or(self.body);
            } else if verbatim {
                return Span { start: base + range.start, end: base + range.end };
            }
            let visible = visible.get_or_init(|| self.visible_characters(source));
            let first = visible.partition_point(|(offset, _)| *offset < range.start);
            let after = visible.partition_point(|(offset, _)| *offset < range.end);
            let start = visible.get(first).map_or(limit, |(_, span)| span.start);
            Span { start, end: if after > first { visible[after - 1].1.end } else { start } }
        }
    }

    /// Works as `locator` does, for ranges that are counted from `start`.
    pub fn part_locator<'a>(
        &'a self,
        source: &'a str,
        start: usize,
    ) -> impl Fn(Range<usize>) -> Span + 'a {
        let locate = self.locator(source);
        move |range| locate(start + range.start..start + range.end)
    }

    fn locate_in_pieces(&self, pieces: &[(usize, Span)], range: Range<usize>) -> Option<Span> {
        let written = |offset: usize| {
            let index = pieces.partition_point(|(start, _)| *start <= offset).checked_sub(1)?;
            let (start, span) = pieces[index];
            let end = pieces.get(index + 1).map_or(self.text.len(), |(next, _)| *next);
            let byte = span.start + offset - start;
            let is_verbatim = end - start == span.end - span.start && offset < end;
            Some(if is_verbatim { Span { start: byte, end: byte + 1 } } else { span })
        };
        let last = range.end.saturating_sub(1).max(range.start);
        Some(Span { start: written(range.start)?.start, end: written(last)?.end })
    }

    /// Pairs each character of `text` that is not white space with its span. YAML folds and strips
    /// only white space, so these characters are in the same order as in the source.
    fn visible_characters(&self, source: &str) -> Vec<(usize, Span)> {
        let base = self.body.start;
        let written = units(&source[base..self.body.end], self.style)
            .filter(|(_, unit)| !stands_for_blank(unit))
            .map(|(offset, unit)| Span { start: base + offset, end: base + offset + unit.len() });
        let read = self.text.char_indices().filter(|(_, character)| !is_blank(*character));
        read.map(|(offset, _)| offset).zip(written).collect()
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// Splits written text into single characters and whole escapes, each with its offset.
fn units(written: &str, style: ScalarStyle) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, rest) = (next, &written[next..]);
        let length = match (style, rest.as_bytes()) {
            (ScalarStyle::SingleQuoted, [b'\'', b'\'', ..]) => 2,
            (ScalarStyle::DoubleQuoted, [b'\\', b'x', ..]) => 4,
            (ScalarStyle::DoubleQuoted, [b'\\', b'u', ..]) => 6,
            (ScalarStyle::DoubleQuoted, [b'\\', b'U', ..]) => 10,
            (ScalarStyle::DoubleQuoted, [b'\\', ..]) => 2,
            _ => rest.chars().next()?.len_utf8(),
        };
        next += length;
        Some((offset, rest.get(..length)?))
    })
}

fn stands_for_blank(unit: &str) -> bool {
    match unit.strip_prefix('\\').filter(|escape| !escape.is_empty()) {
        Some("n" | "r" | "t") => true,
        Some(code) if code.len() > 1 => {
            u32::from_str_radix(&code[1..], 16).ok().and_then(char::from_u32).is_some_and(is_blank)
        }
        Some(escaped) => escaped.starts_with(is_blank),
        None => unit.starts_with(is_blank),
    }
}
