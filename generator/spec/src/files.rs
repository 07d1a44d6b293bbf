//! Reads a kernel's `files`, which print its rows in a shape of the user's own.

use std::path::{Component, Path};

use super::keys::{self, is_attempted};
use super::reader::{Reader, find};
use super::yaml::{Entry, Kind, Node};
use super::{Each, Layout, Listing, Piece, Text};
use crate::diagnostic::{Span, Spanned};

const EXAMPLE: &str = "files: {cases.inc: {each: \"CASE({head})\"}}";
const LONGEST_PATH: usize = 200;

impl Reader<'_> {
    pub fn files(&mut self, node: &Node) -> Vec<Listing> {
        let entries = self.map(node, "a map from each file's name to its parts", EXAMPLE);
        self.each(entries.unwrap_or_default(), Self::listings).concat()
    }

    fn listings(&mut self, entry: &Entry) -> Option<Vec<Listing>> {
        let path = &*entry.key;
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "_-./".contains(character);
        let steps: Vec<_> = Path::new(path).components().collect();
        let stays_inside = steps.iter().all(|step| matches!(step, Component::Normal(_)));
        let is_normal = stays_inside && steps.len() == path.split('/').count();
        if !is_normal || !path.chars().all(is_plain) || path.len() > LONGEST_PATH {
            let remedy = "use a relative path of ASCII letters, digits and `_ - . /`, without `..`";
            self.error(entry.key_span, format!("{path:?} is not a safe file name"), remedy);
            return None;
        }
        let path = Spanned { value: path.to_owned(), span: entry.key_span };
        let parts = self.items(&entry.value, "a map with `each`", EXAMPLE);
        Some(self.each(parts, |reader, part| reader.listing(&path, part)))
    }

    fn listing(&mut self, path: &Spanned<String>, node: &Node) -> Option<Listing> {
        let entries = self.map(node, "a map with `each`", EXAMPLE)?;
        let [conditions, order] = [("where", "where: head > 64"), ("sort", "sort: [dtype, -head]")]
            .map(|(key, example)| {
                let items = find(entries, key).map_or(&[][..], Node::items);
                self.each(items, |reader, item| reader.expression(item, example))
            });
        let layout = self.layout(entries, node.span, &keys::FILE)?;
        Some(Listing { path: path.clone(), layout, conditions, order })
    }

    fn layout(&mut self, entries: &[Entry], span: Span, valid: &[&str]) -> Option<Layout> {
        for entry in entries.iter().filter(|entry| !valid.contains(&&*entry.key)) {
            self.unknown_key(entry, valid);
        }
        if !is_attempted(entries, "each") {
            self.error_like(span, "this part of a file has no `each`", EXAMPLE);
        }
        let [before, between, after] = ["before", "between", "after"]
            .map(|key| find(entries, key).and_then(|node| self.text_with_margins(node)));
        let each = find(entries, "each")?;
        let each = match &each.kind {
            Kind::Map(inner) => Each::Group(self.layout(inner, each.span, &keys::GROUP)?.into()),
            _ => Each::Row(self.text_with_margins(each)?),
        };
        Some(Layout { before, each, between, after })
    }

    /// Reads a text, and keeps the white space at its ends, which lays the file out.
    fn text_with_margins(&mut self, node: &Node) -> Option<Text> {
        let scalar = self.scalar(node, "text", "each: \"CASE({head})\"")?;
        let whole = &*scalar.text;
        let mut text = self.text(scalar, 0..whole.len(), node.span)?;
        let start = whole.len() - whole.trim_ascii_start().len();
        let end = start + whole.trim_ascii().len();
        text.value.insert(0, Piece::Literal(whole[..start].into()));
        text.value.push(Piece::Literal(whole[end..].into()));
        Some(text)
    }
}
