//! Finds the `#[library]` modules of a file.

use std::path::Path;

use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use sha2::{Digest, Sha256};

use super::cfg::{Cfg, CfgOptions};
use super::items::{Attribute, Block, Item};
use super::tokens::{Token, canonical};

/// A library's name may have at most this many characters.
const NAME_CHARS: usize = 64;

pub struct Module<'t> {
    pub name: Spanned<String>,
    /// These modules and functions enclose this one in its file. The outermost comes first.
    pub parents: Vec<String>,
    pub attribute: Attribute<'t>,
    pub block: Block<'t>,
}

impl<'t> Module<'t> {
    pub fn new(attribute: Attribute<'t>, item: &Item<'t>) -> Result<Self, Diagnostic> {
        let name = item.named_by("mod").and_then(Token::name);
        let (name, block) = name.zip(item.block()).ok_or_else(|| {
            let message = "`#[library]` goes on a module that has its items in braces";
            Diagnostic::error(attribute.name_span(), message, "write `mod gpu { … }` below it")
        })?;
        Ok(Module { name, parents: Vec::new(), attribute, block })
    }

    pub fn declarations(&self) -> impl Iterator<Item = Item<'t>> + use<'t> {
        self.block.items().filter(is_declaration)
    }

    /// Returns the module's path within its file, such as `outer::gpu`.
    pub fn path(&self) -> String {
        [&self.parents[..], std::slice::from_ref(&self.name.value)].concat().join("::")
    }

    /// Hashes the tokens that build.rs and the macro both see. The module's other attributes are
    /// left out, inner ones too, because rustc rewrites them before it calls the macro.
    pub fn fingerprint(&self) -> String {
        let mut text = String::new();
        canonical(self.attribute.arguments(), &mut text);
        text += &format!("\n{}\n", self.name.value);
        canonical(self.block.tokens, &mut text);
        digest(text.as_bytes())
    }

    /// Joins the package's name and the module's path, so that two crates' `mod gpu` can be linked.
    pub fn default_name(&self, package: &str, file: &Path) -> String {
        let file = file.with_extension("");
        let file = file.strip_prefix("src").unwrap_or(&file);
        let mut path: Vec<&str> = file.iter().filter_map(|part| part.to_str()).collect();
        if file.is_absolute() {
            path.drain(..path.len() - 1);
        }
        path.pop_if(|stem| matches!(*stem, "lib" | "main" | "mod"));
        path.extend(self.parents.iter().chain([&self.name.value]).map(String::as_str));
        let whole = format!("{package}/{}", path.join("/"));

        let words = whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut name = words.collect::<Vec<_>>().join("_");
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name.insert_str(0, "lib");
        }
        if name.len() > NAME_CHARS || !whole.is_ascii() {
            let suffix = digest(whole.as_bytes());
            name.truncate(NAME_CHARS - suffix.len());
            name += &suffix;
        }
        name
    }
}

pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn declares_kernel(attribute: Attribute) -> bool {
    attribute.name() == "kernel" || kernsmith_families::names().any(|name| name == attribute.name())
}

/// A function without a body counts even if it has no kernel attribute, as it can be nothing else.
fn is_declaration(item: &Item) -> bool {
    item.possible_attributes().any(declares_kernel)
        || (item.named_by("fn").is_some() && item.tokens.last().is_some_and(|last| last.is(';')))
}

/// The result of searching a file for `#[library]` modules.
#[derive(Default)]
pub struct Found<'t> {
    /// A module is listed unless its cfgs are certainly false.
    pub modules: Vec<Module<'t>>,
    /// If a cfg removed some item, it is no mistake that the file has no library.
    pub dropped_any: bool,
    pub errors: Vec<Diagnostic>,
}

pub fn find<'t>(file: &'t [Token], cfg_options: CfgOptions) -> Found<'t> {
    let mut names = vec!["library"];
    collect_aliases(file, &mut names);
    // This `Cfg` reads the user's other code, so its errors are left for rustc to report.
    let mut search = Search { names, cfg: Cfg::new(cfg_options), found: Found::default() };
    search.block(&Block::new(file), &[]);
    search.found
}

/// Returns the path of each module that is a library under some choice of cfgs.
pub fn possible_paths(file: &[Token]) -> Vec<String> {
    let mut names = vec!["library"];
    collect_aliases(file, &mut names);
    let mut paths = Vec::new();
    let mut pending = vec![(Block::new(file), Vec::new())];
    while let Some((block, parents)) = pending.pop() {
        for item in block.items().filter(|item| !item.is_macro()) {
            let attribute = item.possible_attributes().find(|it| is_library(&names, *it, &item));
            if let Some(Ok(module)) = attribute.map(|it| Module::new(it, &item)) {
                paths.push(Module { parents: parents.clone(), ..module }.path());
            }
            pending.extend(item.block().map(|inner| (inner, path_into(&item, &parents))));
        }
    }
    paths.sort();
    paths.dedup();
    paths
}

/// Returns the modules and functions that enclose the contents of `item`.
fn path_into(item: &Item, parents: &[String]) -> Vec<String> {
    let name = item.named_by("mod").or(item.named_by("fn")).and_then(Token::word);
    parents.iter().cloned().chain(name.map(str::to_owned)).collect()
}

/// Collects the other names of the attribute, as from `use kernsmith_macros::library as cuda`.
fn collect_aliases<'t>(tokens: &'t [Token], names: &mut Vec<&'t str>) {
    let renames = |three: &&[Token]| three[0].is_word("library") && three[1].is_word("as");
    names.extend(tokens.windows(3).filter(renames).filter_map(|three| three[2].word()));
    tokens.iter().filter_map(Token::contents).for_each(|inside| collect_aliases(inside, names));
}

struct Search<'t, 'a> {
    names: Vec<&'t str>,
    cfg: Cfg<'a>,
    found: Found<'t>,
}

impl<'t> Search<'t, '_> {
    fn block(&mut self, block: &Block<'t>, parents: &[String]) {
        if !self.keeps(block) {
            return;
        }
        for item in block.items().filter(|item| !item.is_macro()) {
            let Some(attributes) = self.cfg.expand(&item.attributes) else {
                self.found.dropped_any = true;
                continue;
            };
            if let Some(&attribute) =
                attributes.iter().find(|it| is_library(&self.names, **it, &item))
            {
                match Module::new(attribute, &item) {
                    Ok(module) if !self.keeps(&module.block) => {}
                    Ok(module) => {
                        self.found.modules.push(Module { parents: parents.into(), ..module });
                    }
                    Err(error) => self.found.errors.push(error),
                }
            } else if item.possible_attributes().any(|it| is_library(&self.names, it, &item)) {
                self.found.dropped_any = true;
            }
            if let Some(inner) = item.block() {
                self.block(&inner, &path_into(&item, parents));
            }
        }
    }

    fn keeps(&mut self, block: &Block) -> bool {
        let kept = self.cfg.expand(&block.inner_attributes).is_some();
        self.found.dropped_any |= !kept;
        kept
    }
}

/// Under a path other than `kernsmith_macros`, the attribute may belong to a renamed dependency or
/// to another crate. It then counts only if its module declares kernels.
fn is_library(names: &[&str], attribute: Attribute, item: &Item) -> bool {
    let has_kernels = |block: Block| block.items().any(|item| is_declaration(&item));
    names.contains(&attribute.name())
        && (attribute.origin() == Some("kernsmith_macros") || item.block().is_some_and(has_kernels))
}
