//! Reads a spec's `budget: 2MB` or `budget: {file: 2MB, device: 200KB}`.

use super::reader::Reader;
use super::yaml::{Kind, Node};
use crate::budget::{self, Limit, Measure, ParseError};
use crate::diagnostic::{Diagnostic, Span};

impl Reader<'_> {
    pub fn budget(&mut self, node: &Node) -> Vec<Limit> {
        match &node.kind {
            Kind::Map(entries) if !entries.is_empty() => self.each(entries, |reader, entry| {
                let of = reader.take(entry.key.parse().map_err(at(entry.key_span)));
                let bytes = reader.size(&entry.value, "device: 200KB");
                Some(Limit { of: of?, bytes: bytes? })
            }),
            _ => {
                let bytes = self.size(node, "budget: 2MB");
                Vec::from_iter(bytes.map(|bytes| Limit { of: Measure::File, bytes }))
            }
        }
    }

    fn size(&mut self, node: &Node, example: &str) -> Option<u64> {
        let written = &self.scalar(node, "a size", example)?.text;
        self.take(budget::parse_size(written).map_err(at(node.span)))
    }
}

fn at(span: Span) -> impl Fn(ParseError) -> Diagnostic {
    move |mistake| Diagnostic::error(span, mistake.message, mistake.remedy)
}
