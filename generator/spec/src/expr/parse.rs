//! Parses text into an `Expr`, using syn.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};

use super::{Expr, common_mistakes, lower};
use crate::diagnostic::{Diagnostic, Span, Wording};
use crate::{Piece, limits};

/// syn's recursion takes less stack than this for each token, even in a debug build.
const STACK_PER_TOKEN: usize = 64 << 10;
/// A number's length is limited because syn reads it in quadratic time.
const LONGEST_NUMBER: usize = 400;

/// An expression's text, and the map from its bytes to the spec's.
pub(super) struct ExprText<'a> {
    pub text: &'a str,
    pub locate: Locate<'a>,
    /// This text is a `{…}` inside a `cpp("…")` or a `format("…")`, where neither is allowed.
    pub inside_string: bool,
}

impl ExprText<'_> {
    pub fn error(
        &self,
        range: Range<usize>,
        message: impl Into<Wording>,
        remedy: impl Into<Wording>,
    ) -> Diagnostic {
        Diagnostic::error((self.locate)(range), message, remedy)
    }

    fn too_large(&self, message: String) -> Diagnostic {
        self.error(0..self.text.len(), message, "simplify it, or split it into several")
    }
}

/// Parses an expression. `locate` turns a range of `text` into a span of the spec.
///
/// This clears the thread's proc-macro2 span table, which would otherwise keep every text.
pub fn parse(text: &str, locate: Locate) -> Result<Expr, Diagnostic> {
    let result = parse_source(&ExprText { text, locate, inside_string: false });
    proc_macro2::extra::invalidate_current_thread_spans();
    result
}

pub(super) fn parse_source(source: &ExprText) -> Result<Expr, Diagnostic> {
    let text = source.text;
    if text.len() > limits::EXPRESSION_BYTES {
        let limit = limits::EXPRESSION_BYTES;
        return Err(source.too_large(format!("this expression is longer than {limit} bytes")));
    }
    common_mistakes::check_characters(source)?;
    let written: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        let start = error.span().byte_range().start;
        let length = text[start..].chars().next().map_or(0, char::len_utf8);
        source.error(
            start..start + length,
            "this bracket or quote has no partner, or the text is not part of an expression",
            "close every `(`, `[`, `{` and `\"`; inside YAML's `{…}` or `[…]`, quote an \
             expression that has a comma",
        )
    })?;
    if written.is_empty() {
        return Err(source.error(0..text.len(), "this expression is empty", "write a value"));
    }

    let mut count = 0;
    let tokens = prepare(source, written.clone(), 0, &mut count)?;
    let stack = (count + 4) * STACK_PER_TOKEN;
    stacker::maybe_grow(stack, stack, || match bare_block.parse2(tokens) {
        Ok(statements) => lower::statements(source, &statements, 0..text.len()),
        Err(error) => Err(common_mistakes::explain(source, written)
            .unwrap_or_else(|| syntax_error(source, &error))),
    })
}

/// Parses `let`s and then one expression. A block's parser would read `if a { 1 } else { 2 } - 3`
/// as two statements.
fn bare_block(input: ParseStream) -> syn::Result<Vec<syn::Stmt>> {
    let mut statements = Vec::new();
    while input.peek(syn::Token![let]) {
        statements.push(input.parse()?);
    }
    if !input.is_empty() {
        statements.push(syn::Stmt::Expr(input.parse()?, input.parse()?));
    }
    Ok(statements)
}

fn syntax_error(source: &ExprText, error: &syn::Error) -> Diagnostic {
    let range = error.span().byte_range();
    let message = error.to_string();
    if range.is_empty() {
        let end = source.text.trim_end().len();
        let last = source.text[..end].char_indices().next_back().map_or(0, |(index, _)| index);
        return source.error(last..end, "this expression ends too early", "finish it");
    }
    if message.contains("chained") {
        return source.error(range, message, "write `a < b && b < c`");
    }
    let message = format!("unexpected `{}` in this expression", &source.text[range.clone()]);
    source.error(range, message, "use Rust's syntax, as in `if a > 0 { a * b } else { min(a, b) }`")
}

/// Checks the limits, and hides every name from syn so that a keyword can be one. A name is later
/// read back from the text.
fn prepare(
    source: &ExprText,
    tokens: TokenStream,
    depth: usize,
    count: &mut usize,
) -> Result<TokenStream, Diagnostic> {
    let mut prepared = Vec::new();
    let mut signs = 0;
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        *count += 1;
        if *count > limits::EXPRESSION_TOKENS {
            let limit = limits::EXPRESSION_TOKENS;
            return Err(source.too_large(format!("this expression has more than {limit} tokens")));
        }
        if depth + signs > limits::EXPRESSION_NESTING {
            let limit = limits::EXPRESSION_NESTING;
            let message = format!("this expression is nested more than {limit} levels deep");
            return Err(source.too_large(message));
        }
        let is_sign = matches!(&token, TokenTree::Punct(punct) if "-!".contains(punct.as_char()));
        let hidden = match token {
            TokenTree::Group(group) => {
                let inner = prepare(source, group.stream(), depth + signs + 1, count)?;
                let mut rebuilt = Group::new(group.delimiter(), inner);
                rebuilt.set_span(group.span());
                rebuilt.into()
            }
            TokenTree::Ident(ident) if ident == "as" && is_cast(prepared.last(), tokens.peek()) => {
                // The parentheses keep syn from reading the `<` of `a as f32 < 1` as generics.
                let span = tokens.next().map_or(ident.span(), |dtype| dtype.span());
                let name = TokenTree::from(Ident::new("name", span));
                let mut dtype = Group::new(Delimiter::Parenthesis, name.into());
                dtype.set_span(span);
                prepared.push(ident.into());
                dtype.into()
            }
            TokenTree::Ident(ident) if !is_syntax(&ident) => {
                Ident::new("name", ident.span()).into()
            }
            TokenTree::Literal(literal) if is_long_number(&literal.to_string()) => {
                let range = literal.span().byte_range();
                return Err(source.error(range, "this number is too long", "use fewer digits"));
            }
            other => other,
        };
        prepared.push(hidden);
        signs = if is_sign { signs + 1 } else { 0 };
    }
    Ok(prepared.into_iter().collect())
}

/// Tells the operator `as` from a name that is spelt so, by the tokens on its two sides.
fn is_cast(before: Option<&TokenTree>, after: Option<&TokenTree>) -> bool {
    let follows_value = |token: &TokenTree| match token {
        TokenTree::Group(_) => true,
        other => common_mistakes::is_operand(other),
    };
    before.is_some_and(follows_value)
        && matches!(after, Some(TokenTree::Ident(name)) if !is_syntax(name))
}

fn is_syntax(ident: &Ident) -> bool {
    ["if", "else", "match", "let", "true", "false", "_"].iter().any(|word| ident == word)
}

fn is_long_number(literal: &str) -> bool {
    literal.len() > LONGEST_NUMBER && literal.starts_with(|first: char| first.is_ascii_digit())
}

/// Reads text in which `{expr}` prints a value, and `{{` and `}}` print braces.
pub fn parse_template(text: &str, locate: Locate) -> Result<Vec<Piece>, Diagnostic> {
    split_template(text, locate, parse)
}

type Locate<'a> = &'a dyn Fn(Range<usize>) -> Span;

pub(super) fn split_template(
    text: &str,
    locate: Locate,
    parse: fn(&str, Locate) -> Result<Expr, Diagnostic>,
) -> Result<Vec<Piece>, Diagnostic> {
    let mut pieces = Vec::new();
    let mut literal = String::new();
    let mut position = 0;
    while let Some(offset) = text[position..].find(['{', '}']) {
        let open = position + offset;
        let rest = &text[open..];
        let brace = &rest[..1];
        literal.push_str(&text[position..open]);
        if rest[1..].starts_with(brace) {
            literal.push_str(brace);
            position = open + 2;
            continue;
        }
        let Some(length) = closing_brace(rest) else {
            return Err(Diagnostic::error(
                locate(open..open + 1),
                format!("this `{brace}` has no partner"),
                format!("write `{{name}}` to print a value, or `{brace}{brace}` to print a brace"),
            ));
        };
        if !literal.is_empty() {
            pieces.push(Piece::Literal(std::mem::take(&mut literal)));
        }
        let shifted = |range: Range<usize>| locate(open + 1 + range.start..open + 1 + range.end);
        let inner = &rest[1..length];
        let is_cpp_block = inner.trim_start_matches([' ', '\r']).starts_with('\n');
        let printed = parse(inner, &shifted).map_err(|error| match is_cpp_block {
            true => {
                let message = "this `{` starts a value to print, but no expression follows";
                Diagnostic::error(
                    locate(open..open + 1),
                    message,
                    "write `{{` and `}}` to print a brace",
                )
            }
            false => error,
        });
        pieces.push(Piece::Printed(printed?));
        position = open + length + 1;
    }
    literal.push_str(&text[position..]);
    if !literal.is_empty() {
        pieces.push(Piece::Literal(literal));
    }
    Ok(pieces)
}

/// Finds the `}` that matches the `{` at the start of `text`.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    for (index, character) in outside_strings(text) {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => return Some(index),
            '}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quotes = Quotes::default();
    text.char_indices().filter(move |&(_, character)| quotes.is_outside(character))
}

/// Tracks whether a scan over a text is inside a string literal.
#[derive(Default)]
pub(super) struct Quotes {
    inside: bool,
    escaped: bool,
}

impl Quotes {
    pub fn is_outside(&mut self, next: char) -> bool {
        if next == '"' && !self.escaped {
            self.inside = !self.inside;
        }
        self.escaped = self.inside && next == '\\' && !self.escaped;
        !self.inside
    }
}
