//! Reads the top level of a spec.

use std::path::{Path, PathBuf};

use super::keys::{self, is_attempted};
use super::reader::{Reader, find};
use super::rows::RowFiles;
use super::yaml::{Entry, Kind, Node};
use super::{Cudart, Export, Goal, Kernel, Options, Search, Sources, Spec};
use crate::arch::Origin;
use crate::diagnostic::{Span, Spanned, Wording, example, suggest};
use crate::wording;

const VERSION: u64 = 1;

impl Reader<'_> {
    pub fn library(
        &mut self,
        root: &Node,
        sources: &mut Sources,
        home: &Path,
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
            wording!("add one, such as {}; it prefixes every symbol", example("name: my_kernels")),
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
        let listed = find(entries, "archs").and_then(|node| self.archs(node));
        let (flags, probe) = (&options.archs, options.probe_gpus);
        let chosen = self.resolver.choose(flags, listed.as_deref(), probe, self.diagnostics);
        let cudart = find(entries, "cudart").and_then(|node| self.cudart(node));
        let export = find(entries, "export").and_then(|node| self.export(node));
        let budget = find(entries, "budget").map(|node| self.budget(node));
        let folders = find(entries, "include_dirs").map_or(&[][..], Node::items);
        let include_dirs = self.each(folders, |reader, node| reader.include_dir(node, home));
        let lets = self.lets(find(entries, "let"), &options.set);

        let node = find(entries, "kernels")?;
        let (expected, example) = ("a map of kernels by name", "kernels: {add: {family: ...}}");
        let written = self.map(node, expected, example)?;
        if written.is_empty() {
            self.mismatch(node, expected, example);
        }
        let mut files = RowFiles::new(sources, home);
        let kernels = self.each(written, |reader, entry| reader.kernel(entry, &chosen, &mut files));
        let is_for_cxx = options.goal == Goal::Sources || kernels.iter().any(Kernel::has_text);
        let export = if is_for_cxx { Some(Export::Cxx) } else { export };
        let origin = sources.spec().path.file_name().unwrap_or_default();
        (!kernels.is_empty() && !self.diagnostics.is_full()).then(|| Spec {
            origin: origin.to_string_lossy().into_owned(),
            // After an error any name will do: planning goes on only to find more.
            name: name.unwrap_or(Spanned { value: "unnamed".to_owned(), span: Span::default() }),
            archs_from_spec: chosen.origin == Origin::Spec,
            archs: chosen.archs,
            cudart: cudart.unwrap_or_default(),
            export: export.unwrap_or_default(),
            budget: budget.unwrap_or_default(),
            search: Search { include_dirs, homes: vec![absolute(home)] },
            sources: sources.clone(),
            lets,
            kernels,
            only: options.only.clone(),
            skip: options.skip.clone(),
            may_be_empty: options.may_be_empty,
            usage: None,
            launches: None,
            unused: options.unused.clone(),
            goal: options.goal,
            tuning: Default::default(),
            trial: options.trial.clone(),
            template_runs: options.template_runs,
        })
    }

    fn check_library_key(&mut self, entry: &Entry) -> Option<()> {
        let key = &*entry.key;
        let is_kernel = matches!(&entry.value.kind, Kind::Map(map)
            if keys::BODIES.iter().any(|(body, _)| find(map, body).is_some()));
        if keys::LIBRARY.contains(&key) {
            return Some(());
        } else if keys::of_kernels().any(|known| known == key) {
            let message = format!("`{key}` is a kernel's key, not the library's");
            self.error(entry.key_span, message, "move it into each kernel that needs it");
        } else if is_kernel {
            let remedy =
                "if it is a kernel, indent it under `kernels`; a value to reuse goes under `let`";
            self.error(entry.key_span, format!("unknown key `{key}`"), remedy);
        } else {
            self.unknown_key(entry, &keys::LIBRARY);
        }
        None
    }

    fn require(&mut self, entries: &[Entry], key: &str, remedy: impl Into<Wording>, root: &Node) {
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

    fn export(&mut self, node: &Node) -> Option<Export> {
        let written = &self.scalar(node, "`c` or `cxx`", "export: cxx")?.text;
        let remedy = match written.to_ascii_lowercase().as_str() {
            "c" => return Some(Export::C),
            "cxx" => return Some(Export::Cxx),
            "c++" | "cpp" => "did you mean `cxx`?".to_owned(),
            other => suggest(other, ["c", "cxx"]),
        };
        self.error(node.span, format!("unknown `export`: `{written}`"), remedy);
        None
    }

    fn include_dir(&mut self, node: &Node, home: &Path) -> Option<PathBuf> {
        let written = self.path(node, "include_dirs: [cuda]")?;
        let folder = absolute(&home.join(written));
        if folder.is_dir() {
            return Some(folder);
        }
        let remedy = if folder.exists() {
            "name the folder that holds it, and the header under a kernel's `include`".into()
        } else if written.starts_with('~') || written.contains('$') {
            "write the path out: `~` and variables are not expanded".into()
        } else {
            wording!("give a folder that exists; a relative path starts at {}", Wording::home())
        };
        self.error(node.span, format!("`{}` is not a folder", folder.display()), remedy);
        None
    }

    pub fn path<'n>(&mut self, node: &'n Node, example: &str) -> Option<&'n str> {
        let written = &self.scalar(node, "a path", example)?.text;
        if written.is_empty() || written.chars().any(char::is_control) {
            let message = "a path cannot be empty, or hold a control character";
            self.error_like(node.span, message, example);
            return None;
        }
        Some(written)
    }
}

fn absolute(path: &Path) -> PathBuf {
    // The folder of a bare file name is empty, which `absolute` refuses.
    let path = Path::new(".").join(path);
    std::path::absolute(&path).unwrap_or(path)
}
