//! Gives symbols readable names. Each is worked out when first asked for, from any thread.

mod demangle;
mod distinct;
mod mangled;
mod short;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use kernsmith_binary::model::{Audit, NameId};

pub(crate) use self::short::argument;
use self::syntax::Term;

pub struct Names<'a> {
    symbols: &'a [Box<str>],
    shorts: Vec<OnceLock<Box<str>>>,
    templates: Vec<OnceLock<Box<str>>>,
}

impl<'a> Names<'a> {
    pub fn new(audit: &'a Audit) -> Self {
        Self::of_symbols(&audit.names)
    }

    pub fn of_symbols(symbols: &'a [Box<str>]) -> Self {
        let cells = || vec![OnceLock::new(); symbols.len()];
        Names { symbols, shorts: cells(), templates: cells() }
    }

    pub fn symbol(&self, id: NameId) -> &'a str {
        &self.symbols[id as usize]
    }

    /// Returns a name such as `reduce_kernel<512, 1, ReduceOp<…>>`, which two symbols may share.
    pub fn short(&self, id: NameId) -> &str {
        self.shorts[id as usize].get_or_init(|| match self.term(id) {
            Some(term) => short::name(&term).into(),
            None => short::undemangled(self.symbol(id)).into(),
        })
    }

    /// Returns short names, and adds to those that would be the same what tells them apart.
    pub fn distinct(&self, ids: &[NameId]) -> Vec<String> {
        distinct::names(self, ids)
    }

    /// Returns the whole signature, or the symbol itself if it cannot be demangled.
    pub fn full(&self, id: NameId) -> String {
        let symbol = self.symbol(id);
        demangle::signature(symbol).unwrap_or_else(|| symbol.to_owned())
    }

    /// Returns the qualified name up to its first template argument: `at::native::reduce_kernel`.
    pub fn template(&self, id: NameId) -> &str {
        self.templates[id as usize].get_or_init(|| {
            let demangled = || self.term(id).map(|term| term.template());
            let symbol = self.symbol(id);
            mangled::template(symbol).or_else(demangled).unwrap_or_else(|| symbol.into()).into()
        })
    }

    /// Tells whether a lambda is among the template arguments, at any depth.
    pub fn is_lambda(&self, id: NameId) -> bool {
        mangled::is_lambda(self.symbol(id)).unwrap_or_else(|| self.full(id).contains("{lambda("))
    }

    /// Hashes a function so that two builds agree, whatever their file hashes and library versions.
    pub(crate) fn identity(&self, id: NameId) -> u128 {
        let plain = match demangle::signature(self.symbol(id)) {
            Some(signature) => demangle::without_generated_namespaces(&signature),
            None => mangled::without_generated_namespaces(self.symbol(id)),
        };
        xxhash_rust::xxh3::xxh3_128(plain.as_bytes())
    }

    pub(crate) fn term_or_template(&self, id: NameId) -> Term {
        self.term(id).unwrap_or_else(|| Term::parse(self.template(id)))
    }

    /// Parses the demangled name. Returns `None` for a mangled symbol that cannot be demangled.
    pub(crate) fn term(&self, id: NameId) -> Option<Term> {
        let symbol = mangled::without_static_prefix(self.symbol(id));
        if !symbol.starts_with("_Z") {
            return Some(Term::word(symbol));
        }
        Some(Term::parse(&demangle::without_generated_namespaces(&demangle::name(symbol)?)))
    }
}
