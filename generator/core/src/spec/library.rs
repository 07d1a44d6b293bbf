//! The top level of a spec.

use super::kernel;
use super::reader::{Reader, find};
use super::yaml::{Entry, Kind, Node};
use super::{Cudart, Export, Options, Search, Sources, Spec};
use crate::arch::Origin;
use crate::diagnostic::{Span, Spanned, suggest};

const VERSION: u64 = 1;
pub const KEYS: [&str; 7] = ["version", "name", "archs", "let", "cudart", "export", "kernels"];

impl Reader<'_> {
    pub fn library(
        &mut self,
        root: &Node,
        origin: String,
        sources: Sources,
        options: &Options,
    ) -> Option<Spec> {
        let entries = self.map(root, "a map with `name` and `kernels`", "name: my_kernels")?;
        // A newer format may have any keys, so nothing more can be said about it.
        if find(entries, "version").is_some_and(|node| self.is_newer(node)) {
            return None;
        }
        self.each(entries, Self::check_library_key);
        self.require(
            entries,
            "name",
            "add one, such as `name: my_kernels`; it prefixes every symbol",
            root,
        );
        self.require(
            entries,
            "kernels",
            "add `kernels:` and, indented below it, each kernel",
            root,
        );

        let name = find(entries, "name").and_then(|node| {
            let scalar = self.scalar(node, "a name", "name: my_kernels")?;
            self.symbol("library", &scalar.text, node.span)
        });
        let requests = find(entries, "archs").and_then(|node| self.archs(node));
        let (flags, probe) = (&options.archs, options.probe_gpus);
        let choice = self.resolver.choose(flags, requests.as_deref(), probe, self.diagnostics);
        let cudart = find(entries, "cudart").and_then(|node| self.cudart(node));
        if let Some(node) = find(entries, "export") {
            self.export(node);
        }
        let lets = self.lets(find(entries, "let"), &options.set);

        let node = find(entries, "kernels")?;
        let (expected, example) = ("a map of kernels by name", "kernels: {add: {family: ...}}");
        let written = self.map(node, expected, example)?;
        if written.is_empty() {
            self.mismatch(node, expected, example);
        }
        let kernels = self.each(written, |reader, entry| reader.kernel(entry, &choice));
        (!kernels.is_empty() && !self.diagnostics.is_full()).then(|| Spec {
            origin,
            // After an error any name will do: planning goes on only to find more.
            name: name.unwrap_or(Spanned { value: "unnamed".to_owned(), span: Span::default() }),
            archs_from_spec: choice.origin == Origin::Spec,
            archs: choice.archs,
            cudart: cudart.unwrap_or_default(),
            export: Export::C,
            search: Search::default(),
            sources,
            lets,
            kernels,
            only: options.only.clone(),
            skip: options.skip.clone(),
        })
    }

    fn check_library_key(&mut self, entry: &Entry) -> Option<()> {
        let key = &*entry.key;
        let is_kernel =
            matches!(&entry.value.kind, Kind::Map(map) if find(map, "family").is_some());
        if KEYS.contains(&key) {
            return Some(());
        } else if key == "include_dirs" || kernel::TEMPLATE_KEYS.contains(&key) {
            self.template_only(entry.key_span, key);
        } else if kernel::KEYS.contains(&key) {
            let message = format!("`{key}` is a kernel's key, not the library's");
            self.error(entry.key_span, message, "move it into each kernel that needs it");
        } else if is_kernel {
            let remedy =
                "if it is a kernel, indent it under `kernels`; a value to reuse goes under `let`";
            self.error(entry.key_span, format!("unknown key `{key}`"), remedy);
        } else {
            self.unknown_key(entry, &KEYS);
        }
        None
    }

    fn require(&mut self, entries: &[Entry], key: &str, remedy: &str, root: &Node) {
        if !is_attempted(entries, key) {
            let span = entries.first().map_or(root.span, |entry| entry.key_span);
            self.error(span, format!("the spec has no `{key}`"), remedy);
        }
    }

    fn is_newer(&mut self, node: &Node) -> bool {
        let written = match &node.kind {
            Kind::Scalar(scalar) => scalar.text.strip_suffix(".0").unwrap_or(&scalar.text),
            _ => "",
        };
        match written.parse::<u64>() {
            Ok(VERSION) => {}
            Ok(newer @ 2..) => {
                let message = format!(
                    "the spec is in format {newer}, but this Kernsmith reads format {VERSION}"
                );
                self.error(node.span, message, "upgrade Kernsmith");
                return true;
            }
            _ => self.mismatch(node, "the number of the spec's format", "version: 1"),
        }
        false
    }

    fn cudart(&mut self, node: &Node) -> Option<Cudart> {
        let written = &self.scalar(node, "`static` or `shared`", "cudart: shared")?.text;
        match written.to_ascii_lowercase().as_str() {
            "static" => Some(Cudart::Static),
            "shared" => Some(Cudart::Shared),
            _ => {
                let message = format!("unknown way to link cudart: `{written}`");
                self.error(node.span, message, suggest(written, ["static", "shared"]));
                None
            }
        }
    }

    fn export(&mut self, node: &Node) {
        match &node.kind {
            Kind::Scalar(scalar) if scalar.text.eq_ignore_ascii_case("c") => {}
            Kind::Scalar(scalar) if scalar.text.eq_ignore_ascii_case("cxx") => {
                self.template_only(node.span, "export: cxx");
            }
            _ => self.mismatch(node, "`c`", "export: c"),
        }
    }
}

/// Whether the key is there, perhaps misspelt, which has its own error.
pub fn is_attempted(entries: &[Entry], key: &str) -> bool {
    entries.iter().any(|entry| {
        entry.key.len().abs_diff(key.len()) <= 1
            && strsim::osa_distance(&entry.key.to_lowercase(), key) <= 1
    })
}
