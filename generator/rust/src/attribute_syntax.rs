//! Reads an attribute's arguments into YAML nodes: `key = value`, `key(…)`, `[…]` and `(…)`.
//!
//! `syn::Meta` cannot read them: a key may be a keyword, and a value need not be a Rust expression.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Wording};
use kernsmith_spec::yaml::{Entry, Kind, Node};

use super::cfg::Cfg;
use super::items::{Item, cfg_call};
use super::scalar_writer::Writer;
use super::tokens::{self, Token, span_of, split};

/// Turns a module's tokens into nodes, with every cfg evaluated.
pub struct Translator<'a> {
    pub source: &'a str,
    pub cfg: Cfg<'a>,
    pub errors: Vec<Diagnostic>,
}

impl Translator<'_> {
    /// Reports an error, and returns a node for which the spec's reader reports no second one.
    pub fn refuse(
        &mut self,
        span: Span,
        message: impl Into<Wording>,
        remedy: impl Into<Wording>,
    ) -> Node {
        self.errors.push(Diagnostic::error(span, message, remedy));
        Node { span, kind: Kind::Invalid }
    }

    pub fn written(&self, span: Span) -> &str {
        &self.source[span.start..span.end]
    }

    /// Reads `key = value, key(…), …`.
    pub fn entries(&mut self, tokens: &[Token]) -> Vec<Entry> {
        let mut entries = Vec::new();
        for part in self.parts(tokens) {
            if let Some(entry) = self.entry(part) {
                self.insert(&mut entries, entry);
            }
        }
        entries
    }

    pub fn insert(&mut self, entries: &mut Vec<Entry>, entry: Entry) {
        if entries.iter().any(|earlier| earlier.key == entry.key) {
            self.refuse(entry.key_span, format!("`{}` appears twice", entry.key), "remove one");
        } else {
            entries.push(entry);
        }
    }

    /// Splits tokens at their commas, and drops the parts whose `#[cfg]` is false.
    fn parts<'t>(&mut self, tokens: &'t [Token]) -> Vec<&'t [Token]> {
        let mut kept = Vec::new();
        for part in split(tokens) {
            let Some(part) = self.cfg.configure(Item::new(part)) else { continue };
            if let Some(other) = part.attributes.first() {
                self.refuse(other.span(), "only `#[cfg]` can stand here", "remove it");
            }
            if part.tokens.is_empty() {
                self.refuse(part.span, "this attribute stands on nothing", "remove it");
            } else {
                kept.push(part.tokens);
            }
        }
        kept
    }

    fn entry(&mut self, tokens: &[Token]) -> Option<Entry> {
        let span = span_of(tokens);
        let key = if let [alone] = tokens { alone.word() } else { key_of(&tokens[0]) };
        let Some(key) = key else {
            self.refuse(span, "this is not a key", "write `key = value` or `key(…)`");
            return None;
        };
        let value = match &tokens[1..] {
            [group] if group.inside('(').is_some() => self.parenthesised(group),
            [_, value @ ..] if is_assignment(tokens) && !value.is_empty() => self.value(value),
            [colon, ..] if colon.is(':') => {
                self.refuse(colon.span, "a key takes `=`, not `:`", format!("write `{key} = …`"))
            }
            _ => {
                let remedy = format!("write `{key} = …` or `{key}(…)`, with C++ in a string");
                self.refuse(span, format!("`{key}` has no value"), remedy)
            }
        };
        Some(entry(key, tokens[0].span, value))
    }

    /// Reads the parentheses of `key(…)` as a map if they hold keys, and otherwise as a list.
    fn parenthesised(&mut self, group: &Token) -> Node {
        let inside = group.contents().unwrap_or_default();
        if inside.is_empty() || has_keys(inside) {
            map(self.entries(inside), group.span)
        } else {
            self.list(inside, group.span)
        }
    }

    fn list(&mut self, tokens: &[Token], span: Span) -> Node {
        let items = self.parts(tokens).into_iter().map(|item| self.value(item));
        Node { span, kind: Kind::List(items.collect()) }
    }

    fn value(&mut self, tokens: &[Token]) -> Node {
        if let [only] = tokens {
            match &only.kind {
                tokens::Kind::Group('[', items) => return self.list(items, only.span),
                tokens::Kind::Group('(', inside) if inside.is_empty() || has_keys(inside) => {
                    return map(self.entries(inside), only.span);
                }
                tokens::Kind::Group('(', inside) if inside.iter().any(|token| token.is(',')) => {
                    return self.list(inside, only.span);
                }
                tokens::Kind::Group('{', inside) if looks_like_map(inside) => {
                    let remedy = "write a map in parentheses: `(m = 128, n = 64)`";
                    return self.refuse(only.span, "braces hold an expression, not a map", remedy);
                }
                tokens::Kind::Text(_) => {
                    let mut writer = Writer::default();
                    writer.string(only, self.source);
                    return writer.quoted(only.span);
                }
                _ => {}
            }
        }
        self.expression(tokens, span_of(tokens))
    }

    pub fn expression(&mut self, tokens: &[Token], span: Span) -> Node {
        let mut writer = Writer::default();
        self.write(tokens, &mut writer);
        writer.plain(span)
    }

    /// Writes tokens as an expression's text, with each `cfg!` replaced by its value.
    pub fn write(&mut self, mut tokens: &[Token], writer: &mut Writer) {
        while let [token, rest @ ..] = tokens {
            if let Some((predicate, span)) = cfg_call(tokens) {
                writer.token(&self.cfg.may_hold(predicate, span).to_string(), span);
                tokens = &tokens[3..];
                continue;
            }
            let Span { start, end } = token.span;
            if let tokens::Kind::Group(opening, inside) = &token.kind {
                writer.token(&opening.to_string(), Span { start, end: start + 1 });
                self.write(inside, writer);
                writer.token(&tokens::closing(*opening).to_string(), Span { start: end - 1, end });
            } else if token.is('#') {
                let remedy = "choose with `if cfg!(…)`, and comment with `//`";
                self.refuse(token.span, "an expression cannot hold an attribute", remedy);
                tokens = rest.get(1..).unwrap_or_default();
                continue;
            } else {
                writer.token(self.written(token.span), token.span);
            }
            tokens = rest;
        }
    }
}

/// A key that is no Rust word, such as a file's name, is written as a string.
fn key_of(token: &Token) -> Option<&str> {
    if let tokens::Kind::Text(text) = &token.kind { Some(text) } else { token.word() }
}

/// Matches `key = …`, but not `key == …`.
fn is_assignment(tokens: &[Token]) -> bool {
    let [key, equals, rest @ ..] = tokens else { return false };
    key_of(key).is_some() && equals.is('=') && !rest.first().is_some_and(|next| next.is('='))
}

/// Tells a map from a list. `key(a, b)` alone does not make a map, as it reads as a call.
fn has_keys(tokens: &[Token]) -> bool {
    split(tokens).any(|part| match Item::new(part).tokens {
        [key, group] if key_of(key).is_some() && group.inside('(').is_some_and(has_keys) => true,
        [_, colon, next, ..] if colon.is(':') && !next.is(':') => true,
        other => is_assignment(other),
    })
}

fn looks_like_map(tokens: &[Token]) -> bool {
    tokens.first().is_some_and(|first| !first.is_word("let")) && has_keys(tokens)
}

pub fn entry(key: &str, key_span: Span, value: Node) -> Entry {
    Entry { key: key.into(), key_span, value }
}

pub fn map(entries: Vec<Entry>, span: Span) -> Node {
    Node { span, kind: Kind::Map(entries.into()) }
}

/// Makes a scalar whose errors point at `span`, even if the source has other text there.
pub fn word(text: &str, span: Span) -> Node {
    let mut writer = Writer::default();
    writer.push(text, span);
    writer.plain(span)
}
