//! Evaluates `#[cfg]`, `#[cfg_attr]` and `cfg!` as rustc will.

use std::env;

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use serde::{Deserialize, Serialize};

use super::items::{Attribute, Item};
use super::tokens::{Token, span_of, split};

/// One run of a build script serves compilations that differ in these cfgs.
const UNSEEN: [&str; 5] = ["test", "doc", "doctest", "miri", "clippy"];

/// One configuration option, such as `unix` or `feature = "half"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CfgOption {
    pub name: String,
    pub value: Option<String>,
}

impl CfgOption {
    /// Returns whether this option is set, according to the variables that cargo gives build.rs.
    pub fn is_set_by_cargo(&self) -> bool {
        let shout = |name: &str| name.to_uppercase().replace('-', "_");
        let values = env::var(format!("CARGO_CFG_{}", shout(&self.name)));
        match (values, &self.value) {
            (Ok(values), Some(value)) => values.split(',').any(|one| one == value),
            (Ok(values), None) => values.is_empty(),
            (Err(_), Some(feature)) if self.name == "feature" => {
                env::var_os(format!("CARGO_FEATURE_{}", shout(feature))).is_some()
            }
            (Err(_), _) => false,
        }
    }
}

pub type CfgOptions<'a> = &'a dyn Fn(&CfgOption) -> bool;

/// Evaluates cfg predicates, and records which options they read and which code they removed.
pub struct Cfg<'a> {
    cfg_options: CfgOptions<'a>,
    pub consulted: Vec<Spanned<CfgOption>>,
    pub dropped: Vec<Span>,
    pub errors: Vec<Diagnostic>,
}

impl<'a> Cfg<'a> {
    pub fn new(cfg_options: CfgOptions<'a>) -> Self {
        Cfg { cfg_options, consulted: Vec::new(), dropped: Vec::new(), errors: Vec::new() }
    }

    /// Expands the item's attributes, or returns `None` if a `cfg` removes the item.
    pub fn configure<'t>(&mut self, item: Item<'t>) -> Option<Item<'t>> {
        let attributes = self.expand(&item.attributes);
        if attributes.is_none() {
            self.dropped.push(item.span);
        }
        Some(Item { attributes: attributes?, ..item })
    }

    /// Removes the `cfg`s and expands the `cfg_attr`s, or returns `None` if a `cfg` is false.
    pub fn expand<'t>(&mut self, attributes: &[Attribute<'t>]) -> Option<Vec<Attribute<'t>>> {
        let mut kept = Vec::new();
        for &attribute in attributes {
            match attribute.name() {
                "cfg" if !self.may_hold(attribute.arguments(), attribute.span()) => return None,
                "cfg" => {}
                "cfg_attr" => {
                    let mut parts = split(attribute.arguments());
                    if self.may_hold(parts.next().unwrap_or_default(), attribute.span()) {
                        kept.extend(self.expand(&parts.map(Attribute).collect::<Vec<_>>())?);
                    } else {
                        self.dropped.push(attribute.span());
                    }
                }
                _ => kept.push(attribute),
            }
        }
        Some(kept)
    }

    pub fn may_hold(&mut self, predicate: &[Token], whole: Span) -> bool {
        self.only(predicate, whole).unwrap_or(true)
    }

    fn only(&mut self, list: &[Token], whole: Span) -> Option<bool> {
        match split(list).collect::<Vec<_>>()[..] {
            [predicate] => self.evaluate(predicate),
            _ => self.malformed(whole),
        }
    }

    /// Returns `None`, and reports an error, if a build script cannot know the predicate's value.
    fn evaluate(&mut self, predicate: &[Token]) -> Option<bool> {
        let span = span_of(predicate);
        match (predicate[0].word(), &predicate[1..]) {
            (Some("true"), []) => Some(true),
            (Some("false"), []) => Some(false),
            (Some(name), []) if UNSEEN.contains(&name) => {
                let message = format!("build.rs cannot see `cfg({name})`, so no kernel can use it");
                let remedy = format!(
                    "use a cargo feature, or put `#[cfg({name})]` on a library module of its own"
                );
                self.errors.push(Diagnostic::error(span, message, remedy));
                None
            }
            (Some(name), []) => Some(self.consult(name, None, span)),
            (Some(name), [equals, value]) if equals.is('=') && value.text().is_some() => {
                Some(self.consult(name, value.text(), span))
            }
            (Some(name), [group]) if group.inside('(').is_some() => {
                let list = group.contents()?;
                match name {
                    "not" => self.only(list, span).map(|holds| !holds),
                    "any" => self.decided_by(true, list),
                    "all" => self.decided_by(false, list),
                    _ => self.malformed(span),
                }
            }
            _ => self.malformed(span),
        }
    }

    /// Evaluates `any` (which one true decides) or `all` (which one false decides).
    fn decided_by(&mut self, decisive: bool, list: &[Token]) -> Option<bool> {
        let verdicts: Vec<_> = split(list).map(|predicate| self.evaluate(predicate)).collect();
        if verdicts.contains(&Some(decisive)) {
            return Some(decisive);
        }
        (!verdicts.contains(&None)).then_some(!decisive)
    }

    fn consult(&mut self, name: &str, value: Option<&str>, span: Span) -> bool {
        let option = CfgOption { name: name.into(), value: value.map(str::to_owned) };
        let holds = (self.cfg_options)(&option);
        self.consulted.push(Spanned { value: option, span });
        holds
    }

    fn malformed(&mut self, span: Span) -> Option<bool> {
        let remedy = "write one, such as `feature = \"half\"` or `all(unix, not(windows))`";
        self.errors.push(Diagnostic::error(span, "this is not a cfg predicate", remedy));
        None
    }
}
