//! One entry of `kernels`.

use std::collections::HashSet;

use super::library::{self, is_attempted};
use super::reader::{Reader, find};
use super::yaml::{Entry, Node};
use super::{Body, Kernel, Piece, Problem};
use crate::arch::Choice;
use crate::diagnostic::Spanned;
use crate::expr;

pub const KEYS: [&str; 10] = [
    "family", "matrix", "where", "archs", "flags", "defines", "unit", "problems", "inputs", "expr",
];
pub const TEMPLATE_KEYS: [&str; 12] = [
    "global",
    "host",
    "text",
    "declare",
    "args",
    "launch",
    "rows",
    "safe",
    "include",
    "include_dirs",
    "namespace",
    "requires",
];
const DISPATCH_KEYS: [&str; 3] = ["select", "prefer", "params"];

impl Reader<'_> {
    pub fn kernel(&mut self, entry: &Entry, choice: &Choice) -> Option<Kernel> {
        let name = self.symbol("kernel", &entry.key, entry.key_span);
        let entries = self.map(&entry.value, "a kernel's keys", "family: elementwise")?;
        let (omissions, lost_lets) = (self.omissions, self.lost.len());
        let has_family = find(entries, "family").is_some();
        self.each(entries, |reader, entry| reader.check_kernel_key(entry, has_family));
        self.require_family(entry, entries);

        let key = |key| find(entries, key);
        let family = key("family").and_then(|node| {
            let scalar = self.scalar(node, "a family's name", "family: elementwise")?;
            Some(Spanned { value: scalar.text.to_string(), span: node.span })
        });
        let matrix = key("matrix").map(|node| self.matrix(node)).unwrap_or_default();
        let conditions = self.each(key("where").map_or(&[][..], Node::items), |reader, node| {
            reader.expression(node, "where: dtype != f64")
        });
        let archs = match key("archs").and_then(|node| self.archs(node)) {
            Some(own) => self.resolver.narrow(&own, choice, self.diagnostics),
            None => choice.archs.clone(),
        };
        let flags = key("flags").map(|node| self.flags(node)).unwrap_or_default();
        let defines = key("defines").map(|node| self.defines(node)).unwrap_or_default();
        let unit = key("unit").and_then(|node| self.unit(node));
        let problems = self.each(key("problems").map_or(&[][..], Node::items), Self::problem);
        let inputs = key("inputs").and_then(|node| self.inputs(node));
        let expr = key("expr").and_then(|node| self.expression(node, "expr: a * b + 1"));
        self.lost.truncate(lost_lets);

        Some(Kernel {
            name: name.unwrap_or(Spanned { value: entry.key.to_string(), span: entry.key_span }),
            doc: Vec::new(),
            body: Body::Family(family?),
            matrix,
            conditions,
            archs,
            flags,
            defines,
            unit,
            problems,
            inputs,
            expr,
            damaged: self.omissions > omissions,
        })
    }

    fn check_kernel_key(&mut self, entry: &Entry, has_family: bool) -> Option<()> {
        let (key, span) = (&*entry.key, entry.key_span);
        if KEYS.contains(&key) {
            return Some(());
        } else if has_family && DISPATCH_KEYS.contains(&key) {
            let message =
                format!("this `{key}` rule can never fire: a family dispatches on its arguments");
            self.error(span, message, "remove it; `matrix` and `where` choose what is built");
        } else if TEMPLATE_KEYS.contains(&key) || DISPATCH_KEYS.contains(&key) {
            self.template_only(span, key);
        } else if library::KEYS.contains(&key) {
            let message = format!("`{key}` is the library's key, not a kernel's");
            self.error(span, message, "move it to the top level, or remove it");
        } else if matches!(key, "op" | "ops" | "dtype" | "dtypes") {
            let remedy = format!(
                "axes go in the matrix: `matrix: {{{}: [...]}}`",
                key.trim_end_matches('s')
            );
            self.error(span, format!("unknown key `{key}`"), remedy);
        } else {
            self.unknown_key(entry, &KEYS);
        }
        None
    }

    fn require_family(&mut self, kernel: &Entry, entries: &[Entry]) {
        let is_template = entries.iter().any(|entry| TEMPLATE_KEYS.contains(&&*entry.key));
        if !is_template && !is_attempted(entries, "family") {
            let message = format!("the kernel `{}` has no `family`", kernel.key);
            self.error(kernel.key_span, message, "add one, such as `family: elementwise`");
        }
    }

    fn unit(&mut self, node: &Node) -> Option<Spanned<Vec<Piece>>> {
        let scalar = self.scalar(node, "a file name", "unit: \"add_{dtype.name}\"")?;
        let pieces = self.take(expr::parse_template(&scalar.text, &scalar.locator(self.text)))?;
        let intact = pieces.iter().all(|piece| match piece {
            Piece::Literal(_) => true,
            Piece::Printed(expression) => self.is_intact(expression),
        });
        intact.then_some(Spanned { value: pieces, span: node.span })
    }

    fn problem(&mut self, node: &Node) -> Option<Problem> {
        let entries = self.map(node, "a map of sizes", "problems: [{shape: [4096, 4096]}]")?;
        let sizes = self.each(entries, |reader, entry| {
            let name = Spanned { value: entry.key.to_string(), span: entry.key_span };
            Some((name, Spanned { value: reader.value(&entry.value)?, span: entry.value.span }))
        });
        (sizes.len() == entries.len()).then_some(Problem { sizes, span: node.span })
    }

    fn inputs(&mut self, node: &Node) -> Option<Spanned<Vec<Spanned<String>>>> {
        let omissions = self.omissions;
        let words = self.words(node, &[','], "inputs: [a, b]");
        let mut seen = HashSet::new();
        let names = self.each(&words, |reader, word| {
            if !seen.insert(&word.value) {
                let message = format!("the input `{}` appears twice", word.value);
                reader.error(word.span, message, "give each input its own name");
                return None;
            }
            reader.identifier("input", &word.value, word.span)
        });
        (self.omissions == omissions).then_some(Spanned { value: names, span: node.span })
    }
}
