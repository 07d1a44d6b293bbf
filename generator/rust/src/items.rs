//! Splits tokens into items and their attributes, without parsing the items.
//!
//! `syn::File` would refuse a file for a syntax error in the user's other code, which rustc
//! explains better, and which an editor sends at most keystrokes. Attributes also stand on the keys
//! and values of our own attributes, where syn expects none.

use std::iter;

use kernsmith_spec::diagnostic::Span;

use super::tokens::{Token, joined, span_of, split};

/// The tokens inside `#[…]`.
#[derive(Clone, Copy)]
pub struct Attribute<'t>(pub &'t [Token]);

impl<'t> Attribute<'t> {
    fn path(self) -> &'t [Token] {
        let in_path = |token: &&Token| token.word().is_some() || token.is(':');
        &self.0[..self.0.iter().take_while(in_path).count()]
    }

    /// Returns the last segment of the attribute's path.
    pub fn name(self) -> &'t str {
        self.path().last().and_then(Token::word).unwrap_or_default()
    }

    /// Returns the first segment of the attribute's path, if the path has several.
    pub fn origin(self) -> Option<&'t str> {
        self.path().split_last()?.1.iter().find_map(Token::word)
    }

    pub fn name_span(self) -> Span {
        span_of(self.path())
    }

    pub fn span(self) -> Span {
        span_of(self.0)
    }

    /// Returns the tokens after the attribute's path.
    pub fn rest(self) -> &'t [Token] {
        &self.0[self.path().len()..]
    }

    pub fn arguments(self) -> &'t [Token] {
        self.rest().first().and_then(Token::contents).unwrap_or_default()
    }

    /// Returns this attribute or, for a `cfg_attr`, every attribute that it could expand to.
    pub fn possible(self) -> Vec<Attribute<'t>> {
        if self.name() != "cfg_attr" {
            return vec![self];
        }
        split(self.arguments()).skip(1).flat_map(|inner| Attribute(inner).possible()).collect()
    }
}

/// Anything that can carry attributes: an item, an argument, or an element of a list.
pub struct Item<'t> {
    pub attributes: Vec<Attribute<'t>>,
    pub tokens: &'t [Token],
    /// The span includes the attributes.
    pub span: Span,
}

impl<'t> Item<'t> {
    pub fn new(whole: &'t [Token]) -> Self {
        let (attributes, tokens) = leading_attributes(whole, "#");
        Item { attributes, tokens, span: span_of(whole) }
    }

    pub fn possible_attributes(&self) -> impl Iterator<Item = Attribute<'t>> {
        self.attributes.iter().flat_map(|attribute| attribute.possible())
    }

    /// Returns the item's name, if the item is declared with `keyword`.
    pub fn named_by(&self, keyword: &str) -> Option<&'t Token> {
        let head = self.tokens.iter().take_while(|token| !token.is(':') && !token.is('='));
        head.skip_while(|token| !token.is_word(keyword)).nth(1).filter(|name| name.word().is_some())
    }

    pub fn block(&self) -> Option<Block<'t>> {
        self.tokens.last()?.inside('{').map(Block::new)
    }

    /// Returns whether the item is a macro call, whose braces need not hold Rust items.
    pub fn is_macro(&self) -> bool {
        let mut after_path = self.tokens.iter().skip_while(|it| it.word().is_some() || it.is(':'));
        after_path.next().is_some_and(|token| token.is('!'))
    }
}

/// The contents of a file, or of an item's braces.
pub struct Block<'t> {
    pub inner_attributes: Vec<Attribute<'t>>,
    pub tokens: &'t [Token],
}

impl<'t> Block<'t> {
    pub fn new(whole: &'t [Token]) -> Self {
        let (inner_attributes, tokens) = leading_attributes(whole, "#!");
        Block { inner_attributes, tokens }
    }

    /// Ends an item at a `;` or after braces. That harmlessly cuts some constants in two.
    pub fn items(&self) -> impl Iterator<Item = Item<'t>> + use<'t> {
        let mut rest = self.tokens;
        iter::from_fn(move || {
            let attributes = rest.len() - Item::new(rest).tokens.len();
            let end =
                (attributes + 1..rest.len()).find(|&at| starts_item(&rest[at - 1], &rest[at]));
            let item;
            (item, rest) = rest.split_at(end.unwrap_or(rest.len()));
            (!item.is_empty()).then(|| Item::new(item))
        })
    }
}

/// An attribute or a `pub` starts an item too, so that one which is half typed does not take in the
/// next. Only a generic parameter has an attribute in the middle of an item.
fn starts_item(previous: &Token, token: &Token) -> bool {
    let is_attribute = token.is('#') && !previous.is('<') && !previous.is(',');
    previous.is(';') || previous.inside('{').is_some() || is_attribute || token.is_word("pub")
}

fn leading_attributes<'t>(
    mut tokens: &'t [Token],
    marks: &str,
) -> (Vec<Attribute<'t>>, &'t [Token]) {
    let mut attributes = Vec::new();
    while let Some(inside) = tokens.get(marks.len()).and_then(|group| group.inside('['))
        && marks.chars().zip(tokens).all(|(mark, token)| token.is(mark))
    {
        attributes.push(Attribute(inside));
        tokens = &tokens[marks.len() + 1..];
    }
    (attributes, tokens)
}

/// If `tokens` start with `cfg!(…)`, returns its predicate and the span of the whole call.
pub fn cfg_call(tokens: &[Token]) -> Option<(&[Token], Span)> {
    let [name, bang, group, ..] = tokens else { return None };
    let predicate = group.contents().filter(|_| name.is_word("cfg") && bang.is('!'))?;
    Some((predicate, joined(name.span, group.span)))
}
