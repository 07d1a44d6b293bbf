//! Reads a template's `in_place` and `may_overlap`.

use crate::diagnostic::{Span, Wording, suggest};
use crate::reader::Reader;
use crate::yaml::Node;
use crate::{Argument, ArgumentKind, Overlap, diagnostic, wording};

impl Reader<'_> {
    pub fn overlaps(
        &mut self,
        key: &str,
        node: &Node,
        args: &[Argument],
        is_in_place: bool,
    ) -> Vec<Overlap> {
        let example = format!("{key}: {{out: [x, y]}}");
        let entries = self.map(node, "a map from `mut` buffers to other buffers", &example);
        let mut overlaps = Vec::new();
        for entry in entries.unwrap_or_default() {
            if self.buffer_is_mutable(&entry.key, entry.key_span, args) == Some(false) {
                let message = format!("`{}` is not `mut`", entry.key);
                let remedy = wording!(
                    "put the buffer that is written first: {}",
                    diagnostic::example(&example)
                );
                self.error(entry.key_span, message, remedy);
            }
            let others = self.names("buffer", &entry.value, &example);
            for other in others.into_iter().flat_map(|others| others.value) {
                if other.value == *entry.key {
                    let message = format!("`{}` is paired with itself", other.value);
                    self.error(other.span, message, "name another buffer");
                } else if self.buffer_is_mutable(&other.value, other.span, args).is_some() {
                    let buffers = [entry.key.to_string(), other.value];
                    overlaps.push(Overlap { buffers, is_in_place });
                }
            }
        }
        overlaps
    }

    /// Returns `None`, and reports an error, if there is no such buffer.
    fn buffer_is_mutable(&mut self, name: &str, span: Span, args: &[Argument]) -> Option<bool> {
        let buffers = args.iter().filter_map(|argument| match argument.kind {
            ArgumentKind::Buffer { mutable, .. } => Some((argument.name.value.as_str(), mutable)),
            _ => None,
        });
        let found = buffers.clone().find(|(own, _)| *own == name);
        // The buffer may be missing only because of an error in `args`, which has been reported.
        if found.is_none() && self.undefined.is_empty() {
            let remedy = match buffers.clone().next() {
                Some(_) => suggest(name, buffers.map(|(own, _)| own)).into(),
                None => wording!("add it to {}, or remove this key", Wording::args()),
            };
            self.error(
                span,
                wording!(
                    "{} no buffer `{name}`",
                    Wording::either("`args` has", "the arguments have")
                ),
                remedy,
            );
        }
        found.map(|(_, mutable)| mutable)
    }
}
