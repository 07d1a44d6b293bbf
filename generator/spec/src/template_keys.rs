//! Reads the keys of a kernel that has `global`, `host` or `text`.

use std::collections::BTreeSet;

use super::keys::{self, is_attempted};
use super::matrix::is_bare_list;
use super::reader::{Reader, find, is_identifier};
use super::values::literal;
use super::yaml::{Entry, Kind, Node};
use super::{Argument, ArgumentKind, Form, Launch, Requirement, Template, Text};
use crate::diagnostic::{Span, Wording, example, suggest};
use crate::expr::{self, Expr, Value};
use crate::{diagnostic, wording};

const LAUNCH_EXAMPLE: &str = "launch: {grid: rows, block: 256}";

impl Reader<'_> {
    /// Reads a template. `entries` are the keys that its form takes, out of those `written`.
    pub fn template(
        &mut self,
        form: Form,
        cpp: &Node,
        entries: &[Entry],
        written: &[Entry],
    ) -> Option<Template> {
        let key = |key| find(entries, key);
        let example = match form {
            Form::Global => "global: scale<{dtype}>",
            Form::Host => "host: launch_scale<{dtype}>",
            Form::Text => "text: template class Tile<{dtype}>;",
        };
        let cpp = self.cpp(cpp, example);
        let declare = key("declare")
            .and_then(|node| self.cpp(node, "declare: extern template class Tile<{dtype}>;"));
        let includes = self.each(key("include").map_or(&[][..], Node::items), Self::include);
        let namespace = key("namespace").and_then(|node| self.namespace(node));
        let requires = key("requires").map(|node| self.requires(node)).unwrap_or_default();

        let symbol = key("symbol").and_then(|node| self.cpp(node, "symbol: scale_{dtype.name}"));
        let args = self.args(key("args"), key("launch_args"), form);
        let mut launch = key("launch").map(|node| self.launch(node));
        if let Some(entry) =
            entries.iter().find(|entry| ["args", "launch_args"].contains(&&*entry.key))
            && form == Form::Global
            && launch.is_none()
        {
            if !is_attempted(written, "launch") {
                let remedy = wording!(
                    "add one, such as {}, or remove {} to get its address",
                    diagnostic::example(LAUNCH_EXAMPLE),
                    Wording::args()
                );
                let message = wording!("this kernel has {} but no `launch`", Wording::args());
                self.error(entry.key_span, message, remedy);
            }
            launch = Some(Launch {
                grid: placeholder_sizes(entry.key_span),
                block: placeholder_sizes(entry.key_span),
                shared: None,
                cluster: Vec::new(),
                cooperative: None,
                early_start: None,
            });
        }
        let safe = key("safe").and_then(|node| self.safe(node, &args, written));
        let mut overlaps = Vec::new();
        for (name, is_in_place) in [("in_place", true), ("may_overlap", false)] {
            if let Some(node) = key(name) {
                overlaps.extend(self.overlaps(name, node, &args, is_in_place));
            }
        }
        let interchangeable =
            key("interchangeable").is_some_and(|node| self.is_true(node, "interchangeable: true"));
        let select = key("select").map(|node| self.select(node)).unwrap_or_default();
        let prefer = key("prefer").map(|node| self.prefer(node)).unwrap_or_default();
        let params = key("params").and_then(|node| self.params(node));

        let template = Template {
            form,
            cpp: cpp?,
            declare,
            includes,
            namespace,
            requires,
            args,
            launch,
            symbol,
            select,
            prefer,
            params,
            safe,
            overlaps,
            interchangeable,
            reference: None,
        };
        let reference = key("reference").and_then(|node| self.reference(node, &template));
        Some(Template { reference, ..template })
    }

    pub fn cpp(&mut self, node: &Node, example: &str) -> Option<Text> {
        let scalar = self.scalar(node, "C++ text", example)?;
        if scalar.text.trim().is_empty() {
            self.error_like(node.span, "this text is empty", example);
            return None;
        }
        self.text(scalar, 0..scalar.text.len(), node.span)
    }

    pub fn include(&mut self, node: &Node) -> Option<Text> {
        const EXAMPLE: &str = "include: [mine.cuh, <cub/cub.cuh>]";
        let scalar = self.scalar(node, "a header's name", EXAMPLE)?;
        if let Some(header) = scalar.text.trim().strip_prefix("#include") {
            let remedy = wording!("write {}", example(&format!("include: {}", header.trim())));
            self.error(node.span, "`include` takes a header's name, not a directive", remedy);
            return None;
        }
        if is_bare_list(scalar) && scalar.text.contains(", ") {
            self.needs_brackets(node.span, &scalar.text);
            return None;
        }
        self.cpp(node, EXAMPLE)
    }

    fn namespace(&mut self, node: &Node) -> Option<String> {
        let written = &self.scalar(node, "a C++ namespace", "namespace: flash::sm90")?.text;
        let path = written.strip_prefix("::").unwrap_or(written);
        if !path.split("::").all(is_identifier) {
            let remedy = "join identifiers with `::`, as in `flash::sm90`";
            self.error(node.span, format!("`{written}` is not a valid namespace"), remedy);
            return None;
        }
        Some(path.to_owned())
    }

    fn requires(&mut self, node: &Node) -> BTreeSet<Requirement> {
        let words = self.words(node, &[','], "requires: [cutlass]");
        let known = self.each(&words, |reader, word| {
            let remedy = match word.value.to_ascii_lowercase().as_str() {
                "cutlass" => return Some(Requirement::Cutlass),
                "cute" => "write `cutlass`, which holds CuTe".to_owned(),
                "cub" | "thrust" | "cccl" | "libcudacxx" | "cuda" => {
                    "remove it: CUDA's and CCCL's headers are always found".to_owned()
                }
                other => suggest(other, ["cutlass"]) + "; other headers go in `include_dirs`",
            };
            reader.error(word.span, format!("unknown library `{}`", word.value), remedy);
            None
        });
        known.into_iter().collect()
    }

    pub fn launch(&mut self, node: &Node) -> Launch {
        let written = self.map(node, "a map with `grid` and `block`", LAUNCH_EXAMPLE);
        let entries = written.unwrap_or_default();
        for entry in entries.iter().filter(|entry| !keys::LAUNCH.contains(&&*entry.key)) {
            self.unknown_key(entry, &keys::LAUNCH);
        }
        let [grid, block] = ["grid", "block"].map(|key| {
            if written.is_some() && !is_attempted(entries, key) {
                self.error_like(node.span, format!("this `launch` has no `{key}`"), LAUNCH_EXAMPLE);
            }
            let sizes = find(entries, key).and_then(|node| self.dimensions(key, node));
            sizes.unwrap_or_else(|| placeholder_sizes(node.span))
        });
        let shared = find(entries, "shared")
            .and_then(|node| self.expression(node, "shared: cols * dtype.bits / 8"));
        let cluster = find(entries, "cluster").and_then(|node| self.dimensions("cluster", node));
        let cooperative = find(entries, "cooperative")
            .and_then(|node| self.expression(node, "cooperative: true"));
        let early_start = find(entries, "early_start")
            .and_then(|node| self.expression(node, "early_start: true"));
        let cluster = cluster.unwrap_or_default();
        Launch { grid, block, shared, cluster, cooperative, early_start }
    }

    fn dimensions(&mut self, key: &str, node: &Node) -> Option<Vec<Expr>> {
        if let Kind::Scalar(scalar) = &node.kind
            && let Some(sizes) = comma_separated(&scalar.text)
        {
            self.needs_brackets(node.span, sizes);
            return None;
        }
        let items = node.items();
        if !(1..=3).contains(&items.len()) {
            let message = format!("`{key}` has {} values", items.len());
            self.error(node.span, message, "give one to three: x, y and z");
            return None;
        }
        let example = format!("{key}: [x, y]");
        let sizes = self.each(items, |reader, item| reader.expression(item, &example));
        (sizes.len() == items.len()).then_some(sizes)
    }

    fn is_true(&mut self, node: &Node, example: &str) -> bool {
        const EXPECTED: &str = "`true` or `false`";
        match self.scalar(node, EXPECTED, example).map(literal) {
            Some(Ok(Value::Bool(truth))) => return truth,
            Some(_) => self.mismatch(node, EXPECTED, example),
            None => {}
        }
        false
    }

    fn safe(&mut self, node: &Node, args: &[Argument], written: &[Entry]) -> Option<Span> {
        if !self.is_true(node, "safe: true") {
            return None;
        }
        if !is_attempted(written, "args") {
            let message = wording!(
                "`safe` vouches for the lengths in {}, but this kernel has no {}",
                Wording::args(),
                Wording::args()
            );
            self.error(node.span, message, "add them, or remove `safe`");
            return None;
        }
        if let Some(opaque) =
            args.iter().find(|arg| matches!(arg.kind, ArgumentKind::Struct { .. }))
        {
            let name = &opaque.name.value;
            let message =
                format!("this kernel cannot be `safe`: nothing checks the struct `{name}`");
            self.error(node.span, message, "remove `safe`, or pass the fields as arguments");
            return None;
        }
        Some(node.span)
    }
}

/// Replaces sizes that had an error, so that planning can look for more.
fn placeholder_sizes(span: Span) -> Vec<Expr> {
    vec![Expr { kind: expr::Kind::Int(1), span }]
}

/// Returns the list of sizes, if the text is `x, y`, `(x, y)` or `dim3(x, y)`.
fn comma_separated(text: &str) -> Option<&str> {
    let text = text.trim();
    let enclosed = text.strip_prefix("dim3").unwrap_or(text).strip_prefix('(');
    let has_outer_comma = |text: &&str| {
        let mut depth = 0;
        text.chars().any(|character| {
            depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
            character == ',' && depth == 0
        })
    };
    let inner = enclosed.and_then(|rest| rest.strip_suffix(')'));
    [Some(text), inner]
        .into_iter()
        .flatten()
        .filter(|text| !text.contains('"'))
        .find(has_outer_comma)
}
