//! Decides what each macro call expands to. It works on the call's tokens printed as text, and
//! answers in spans of that text.

use std::env;
use std::path::{Path, PathBuf};

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};

use super::editor::{self, Link};
use super::items::Item;
use super::library::translate;
use super::module::Module;
use super::record::{Package, Record};
use super::{preview, tokens};

/// rust-analyzer puts this word where code is missing, and reports the syntax error itself.
const PLACEHOLDER: &str = "__ra_fixup";

/// Says where a macro is called.
pub struct Site {
    pub package: Package,
    /// The path is absolute. An editor may not provide it.
    pub file: Option<PathBuf>,
    pub has_build_script: bool,
    pub records: Vec<Record>,
    /// rust-analyzer expands the macro, and not rustc.
    pub is_in_editor: bool,
}

impl Site {
    /// `file` is the path as rustc spells it.
    pub fn from_cargo(file: Option<PathBuf>) -> Site {
        let package = Package::from_cargo();
        Site {
            file: file.and_then(|file| file.canonicalize().ok()).filter(|file| file.is_file()),
            has_build_script: env::var_os("OUT_DIR").is_some(),
            records: Record::announced(&package),
            is_in_editor: env::current_exe().is_ok_and(|program| {
                program
                    .file_name()
                    .is_some_and(|it| it.as_encoded_bytes().starts_with(b"rust-analyzer"))
            }),
            package,
        }
    }

    /// Reports that build.rs has not built `file`. `method` is the method of `Build` that would do
    /// so.
    fn not_built(&self, span: Span, what: &str, method: &str, file: &Path) -> Diagnostic {
        let line = format!("kernsmith::Build::new().{method}({file:?}).compile()");
        // An editor goes on after build.rs has failed, and does not run it again for a new module.
        if self.is_in_editor && self.package.folder.join("build.rs").is_file() {
            let remedy = format!(
                "once build.rs has `.{method}({file:?})` and `cargo check` passes, run the editor's \
                 command \"Rebuild proc macros and build scripts\""
            );
            let message = format!("build.rs had not compiled {what} when the editor last ran it");
            return Diagnostic::error(span, message, remedy);
        }
        if self.has_build_script {
            let remedy = format!("add this line to its `main`:\n    {line}?;");
            return Diagnostic::error(span, format!("build.rs does not compile {what}"), remedy);
        }
        let remedy = format!(
            "add `kernsmith` to [build-dependencies], and put this in build.rs, beside Cargo.toml:\n    \
             fn main() -> Result<(), kernsmith::Error> {{ {line} }}"
        );
        Diagnostic::error(span, format!("there is no build.rs to compile {what}"), remedy)
    }
}

#[derive(Debug, Default)]
pub struct Expansion {
    /// These spans hold the kernels' declarations, which the macro removes.
    pub removed: Vec<Span>,
    /// This library's bindings take the place of the declarations.
    pub library: Option<String>,
    /// The module has changed since build.rs compiled that library.
    pub is_stale: bool,
    /// Each entry is a cfg that build.rs consulted, and whether it held there. rustc must agree.
    pub assumed: Vec<Spanned<bool>>,
    pub errors: Vec<Diagnostic>,
    pub is_in_editor: bool,
    /// Only an editor gets these.
    pub links: Vec<Link>,
}

impl From<Diagnostic> for Expansion {
    fn from(error: Diagnostic) -> Self {
        Expansion { errors: vec![error], ..Expansion::default() }
    }
}

/// `text` is `#[library(…)]` and its item.
pub fn library(text: &str, site: &Site) -> Expansion {
    let expanded = tokens::lex(text).and_then(|tokens| {
        let item = Item::new(&tokens);
        Ok(expand(&Module::new(item.attributes[0], &item)?, text, site))
    });
    expanded.unwrap_or_else(Expansion::from)
}

fn expand(module: &Module, text: &str, site: &Site) -> Expansion {
    let relative = site.file.as_ref().map(|file| site.package.relative(file));
    let same_name = site.records.iter().filter(|record| {
        record.module.as_ref() == Some(&module.name.value)
            && relative.as_ref().is_none_or(|file| record.is_of(file))
    });
    let fingerprint = module.fingerprint();
    let removed = module.declarations().map(|item| removed_part(&item)).collect();
    let links = if site.is_in_editor { editor::links(module) } else { Vec::new() };
    let mut expansion =
        Expansion { removed, links, is_in_editor: site.is_in_editor, ..Expansion::default() };

    if let Some(record) = same_name.clone().find(|record| record.fingerprint == fingerprint) {
        // build.rs has checked these very tokens, under the real cfgs.
        let consulted = translate(module, text, &|it| record.holding.contains(it)).consulted;
        let verdict =
            |Spanned { value, span }| Spanned { value: record.holding.contains(&value), span };
        expansion.assumed = consulted.into_iter().map(verdict).collect();
        expansion.library = record.library.clone();
        return expansion;
    }
    if !(site.is_in_editor && text.contains(PLACEHOLDER)) {
        expansion.errors = preview::errors(module, text, site.file.as_deref());
    }
    match same_name.clone().next() {
        // An editor is always a few keystrokes ahead of build.rs. It evaluates no constants, so it
        // misses the error for a stale module and keeps the last bindings.
        Some(record) => {
            expansion.library = record.library.clone();
            expansion.is_stale = true;
        }
        None if expansion.errors.is_empty() => {
            let inside = relative.filter(|file| !file.starts_with(".."));
            let file = inside.or(site.file.clone()).unwrap_or("src/lib.rs".into());
            expansion.errors.push(site.not_built(module.name.span, "this module", "source", &file));
        }
        None => {}
    }
    expansion
}

/// A kernel's attribute that is typed above some other item must not take that item away.
fn removed_part(item: &Item) -> Span {
    match item.tokens.first().filter(|_| !item.tokens.iter().any(|token| token.is_word("fn"))) {
        Some(first) => Span { start: item.span.start, end: first.span.start },
        None => item.span,
    }
}

/// `text` is what stands in `bindings!(…)`.
pub fn bindings(text: &str, site: &Site) -> Expansion {
    let tokens = tokens::lex(text).unwrap_or_default();
    let span = tokens::span_of(&tokens);
    let parts: Vec<_> = tokens::split(&tokens).collect();
    let Some(path) = (if let [[literal]] = parts[..] { literal.text() } else { None }) else {
        let remedy = "write it like `bindings!(\"kernels.yaml\")`";
        return Diagnostic::error(span, "expected a spec's path in a string", remedy).into();
    };
    let relative = site.package.relative(Path::new(path));
    match site.records.iter().find(|record| record.module.is_none() && record.is_of(&relative)) {
        Some(record) => Expansion { library: record.library.clone(), ..Expansion::default() },
        None if site.package.folder.join(path).is_file() => {
            site.not_built(span, "this spec", "spec", Path::new(path)).into()
        }
        None => {
            let remedy = "give the path from the package's folder, as `Build::spec` takes it";
            Diagnostic::error(span, format!("there is no file `{path}`"), remedy).into()
        }
    }
}
