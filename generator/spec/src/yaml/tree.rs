//! Builds the tree from the parser's events, within the limits, refusing what YAML would misread.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::bounds::{Size, too_deep};
use super::merge::merged;
use super::quoting::{
    BRACES, COMMA, TAG, item_at, missing_value, needs_quotes, open_brackets, quoted, rust_pointer,
    value_at,
};
use super::syntax_errors::SyntaxError;
use super::thousands::split_number;
use super::{Entry, Kind, Node, Scalar};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};

pub enum Stop {
    Empty,
    Syntax(SyntaxError),
    Refused(Diagnostic),
}

/// Builds the tree. `blanked` holds the offsets of values that were reported and replaced by `~`.
pub fn build(
    text: &str,
    blanked: &[usize],
    room: usize,
    diagnostics: &mut Diagnostics,
) -> Result<Node, Stop> {
    let body = text.trim_start_matches('\u{feff}');
    let bom = text.len() - body.len();
    let offsets = (!text.is_ascii()).then(|| body.char_indices().map(|(at, _)| bom + at).collect());
    let mut builder = Builder {
        text,
        parser: Parser::new_from_str(body),
        offsets,
        blanked,
        room,
        anchors: HashMap::new(),
        size: Size::default(),
        open_flow: None,
        last_scalar: Span::default(),
        reported_until: 0,
        diagnostics,
    };
    builder.stream()
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The parser counts characters, so text that is not ASCII needs each character's byte offset.
    offsets: Option<Vec<usize>>,
    blanked: &'a [usize],
    room: usize,
    anchors: HashMap<usize, (Node, Size)>,
    /// This counts all that was read, but its `depth` is the deepest level under the current node.
    size: Size,
    open_flow: Option<usize>,
    last_scalar: Span,
    /// The last misread value ends here. Its other fragments are dropped without further errors.
    reported_until: usize,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Builder<'a> {
    fn stream(&mut self) -> Result<Node, Stop> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => break,
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, _) if is_empty(&event) => {}
                (event, span) if root.is_none() => root = Some(self.node(event, span, 0)?),
                (_, span) => {
                    self.diagnostics.push(Diagnostic::error(
                        value_at(self.text, span.start, false),
                        "a second YAML document starts here, but a spec is one document",
                        "remove the `---` above, or give each library its own file",
                    ));
                    break;
                }
            }
        }
        root.ok_or(Stop::Empty)
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Stop> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let start = self.offset(span.start);
                Ok((event, Span { start, end: self.offset(span.end).max(start) }))
            }
            Some(Err(error)) => {
                let offset = self.offset(*error.marker());
                // The scanner runs ahead of the events, and may meet its own limit before ours.
                if error.info().contains("recursion limit") {
                    return Err(Stop::Refused(too_deep(Span { start: offset, end: offset + 1 })));
                }
                let cause = error.info().to_owned();
                Err(Stop::Syntax(SyntaxError {
                    offset,
                    cause,
                    open_flow: self.open_flow,
                    after: self.last_scalar,
                }))
            }
            None => Ok((Event::StreamEnd, Span::default())),
        }
    }

    fn offset(&self, marker: Marker) -> usize {
        match &self.offsets {
            Some(offsets) => offsets.get(marker.index()).copied().unwrap_or(self.text.len()),
            None => marker.index().min(self.text.len()),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Stop> {
        let before = self.size;
        self.size.depth = depth;
        let (node, anchor, tag) = match event {
            Event::Alias(anchor) => (self.alias(anchor, span, depth)?, 0, None),
            Event::Scalar(text, style, anchor, tag) => {
                self.grow(Size { nodes: 1, bytes: text.len(), depth }, span)?;
                let node =
                    if tag.is_some() { invalid(span) } else { self.scalar(&text, style, span) };
                (node, anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => {
                (self.collection(span, depth, Self::list)?, anchor, tag)
            }
            Event::MappingStart(anchor, tag) => {
                (self.collection(span, depth, Self::map)?, anchor, tag)
            }
            _ => return Err(refuse(span, "invalid YAML: a value is missing", "add it")),
        };
        let node = match tag {
            Some(tag) => self.tagged(&tag, span),
            // The anchor in `&mut f32[n]` would silently take the `mut` away.
            None if anchor != 0 && self.text[span.start..].starts_with("&mut ") => {
                self.report(rust_pointer(value_at(self.text, span.start, self.open_flow.is_some())))
            }
            None => node,
        };
        if anchor != 0 {
            let Size { nodes, bytes, depth: deepest } = self.size;
            let size = Size {
                nodes: nodes - before.nodes,
                bytes: bytes - before.bytes,
                depth: deepest - depth,
            };
            self.anchors.insert(anchor, (node.clone(), size));
        }
        self.size.depth = self.size.depth.max(before.depth);
        Ok(node)
    }

    fn grow(&mut self, by: Size, span: Span) -> Result<(), Stop> {
        self.size.nodes += by.nodes;
        self.size.bytes += by.bytes;
        self.size.depth = self.size.depth.max(by.depth);
        if self.diagnostics.is_full() {
            return Err(refuse(span, "too many errors to read on", "correct the ones above"));
        }
        self.size.check(self.room, span).map_err(Stop::Refused)
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Stop> {
        let Some((node, size)) = self.anchors.get(&anchor).cloned() else {
            let message = "this alias is inside the value that it names";
            return Ok(self.report(Diagnostic::error(span, message, "move it out of that value")));
        };
        self.grow(Size { depth: depth + size.depth, ..size }, span)?;
        Ok(node)
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, event: Span) -> Node {
        let (scalar, span) = Scalar::new(text, style, self.text, event);
        self.last_scalar = span;
        if !scalar.is_plain() || span.start < self.reported_until {
            return Node { span, kind: Kind::Scalar(scalar) };
        }
        if text == "~" && self.blanked.contains(&span.start) {
            return invalid(span);
        }
        if matches!(text, "" | "~" | "null" | "Null" | "NULL") {
            let remedy =
                format!("give a value or remove it; if it is text, write {}", quoted(text));
            let remedy = if text.is_empty() { "give a value or remove it" } else { &remedy };
            return self.report(Diagnostic::error(span, "YAML reads this as no value", remedy));
        }
        if let Some(open) = self.open_flow
            && self.text[span.end..].trim_start_matches(' ').starts_with(',')
        {
            // In a list, `a<b, c>d` may be two conditions.
            let may_be_template = self.text[open..].starts_with('{') && text.contains('<');
            if open_brackets(text, [b"(", b")"]) > 0 || may_be_template {
                let value = match may_be_template {
                    true => item_at(self.text, span.start),
                    false => value_at(self.text, span.start, true),
                };
                if value.end > span.end {
                    return self.report(needs_quotes(self.text, value, COMMA));
                }
            }
        }
        Node { span, kind: Kind::Scalar(scalar) }
    }

    fn tagged(&mut self, tag: &Tag, event: Span) -> Node {
        let span = value_at(self.text, event.start, self.open_flow.is_some());
        if tag.is_yaml_core_schema() {
            let remedy = "remove the tag; quotes make a value text";
            return self.report(Diagnostic::error(span, "a spec takes no YAML tags", remedy));
        }
        self.report(needs_quotes(self.text, span, TAG))
    }

    fn collection(
        &mut self,
        start: Span,
        depth: usize,
        read: fn(&mut Self, Span, usize) -> Result<Node, Stop>,
    ) -> Result<Node, Stop> {
        self.grow(Size { nodes: 1, bytes: 0, depth: depth + 1 }, start)?;
        let outer = self.open_flow;
        if self.text[start.start..start.end].ends_with(['[', '{']) {
            self.open_flow = Some(start.end - 1);
        }
        let node = read(self, start, depth + 1)?;
        self.open_flow = outer;
        Ok(node)
    }

    fn list(&mut self, start: Span, depth: usize) -> Result<Node, Stop> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                if let Some(error) = split_number(self.text, &items) {
                    self.diagnostics.push(error);
                    return Ok(invalid(self.extent(start, span)));
                }
                return Ok(Node { span: self.extent(start, span), kind: Kind::List(items.into()) });
            }
            let is_fragment = span.start < self.reported_until;
            let item = self.node(event, span, depth)?;
            if !is_fragment {
                items.push(item);
            }
        }
    }

    fn map(&mut self, start: Span, depth: usize) -> Result<Node, Stop> {
        let mut entries = Vec::new();
        let end = loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                break span;
            }
            let is_fragment = span.start < self.reported_until;
            let key = self.node(event, span, depth)?;
            let (event, span) = self.next()?;
            let value = match &key.kind {
                _ if is_fragment && is_empty(&event) => continue,
                Kind::Scalar(name) if is_empty(&event) => {
                    self.grow(Size { nodes: 1, bytes: 0, depth }, key.span)?;
                    if entries.is_empty() && self.is_braced_text(name, key.span) {
                        let braces = value_at(self.text, self.open_flow.unwrap_or(0), true);
                        self.next()?;
                        return Ok(self.report(needs_quotes(self.text, braces, BRACES)));
                    }
                    self.diagnostics.push(missing_value(self.text, &name.text, key.span));
                    invalid(key.span)
                }
                _ => self.node(event, span, depth)?,
            };
            match key.kind {
                Kind::Scalar(name) if !is_fragment => {
                    entries.push(Entry { key: name.text, key_span: key.span, value });
                }
                Kind::List(_) | Kind::Map(_) => {
                    let message = "a key must be a name, not a list or a map";
                    self.diagnostics.push(Diagnostic::error(
                        key.span,
                        message,
                        "write `name: value`",
                    ));
                }
                _ => {}
            }
        };
        Ok(Node {
            span: self.extent(start, end),
            kind: Kind::Map(merged(entries, self.diagnostics)),
        })
    }

    /// Returns whether a map in braces holds only this key, as the text `{dtype}` appears to.
    fn is_braced_text(&self, key: &Scalar, span: Span) -> bool {
        self.open_flow.is_some_and(|open| self.text[open..].starts_with('{'))
            && self.text[span.end..].trim_start_matches(' ').starts_with('}')
            && !key.text.contains(':')
    }

    /// Returns a collection's span. The parser's runs on to the next token after a block.
    fn extent(&self, start: Span, end: Span) -> Span {
        let end = if self.open_flow.is_some() { end.start + 1 } else { end.start };
        let written = self.text.get(start.start..end).unwrap_or_default();
        Span { start: start.start, end: start.start + written.trim_end().len() }
    }

    fn report(&mut self, diagnostic: Diagnostic) -> Node {
        let span = diagnostic.span.unwrap_or_default();
        if span.start >= self.reported_until {
            self.reported_until = span.end;
            self.diagnostics.push(diagnostic);
        }
        invalid(span)
    }
}

fn is_empty(event: &Event) -> bool {
    matches!(event, Event::Scalar(text, ScalarStyle::Plain, _, None) if text.is_empty())
}

fn invalid(span: Span) -> Node {
    Node { span, kind: Kind::Invalid }
}

fn refuse(span: Span, message: &str, remedy: &str) -> Stop {
    Stop::Refused(Diagnostic::error(span, message, remedy))
}
