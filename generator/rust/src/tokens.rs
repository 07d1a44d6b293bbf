//! Splits Rust text into token trees with byte spans. proc-macro2's own tokens cannot be kept,
//! because `expr::parse` invalidates their spans.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Brackets may nest this deep in a file, which bounds every recursion over its tokens.
const DEEPEST: usize = 256;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// An identifier or a keyword, with its `r#` if it has one.
    Word(String),
    Punct(char),
    /// A string literal's value.
    Text(String),
    /// Any other literal, as written.
    Literal(String),
    /// An opening bracket, and the tokens up to its closing one.
    Group(char, Vec<Token>),
}

pub fn lex(text: &str) -> Result<Vec<Token>, Diagnostic> {
    let start = code_start(text);
    let stream: TokenStream = text[start..].parse().map_err(|error: proc_macro2::LexError| {
        let message = "this bracket, quote or comment has no partner, or this is not Rust";
        Diagnostic::error(shifted(error.span(), start), message, "mend the syntax")
    })?;
    convert(stream, start, 0)
}

/// Returns the offset after any byte order mark and `#!/…` line.
fn code_start(text: &str) -> usize {
    let code = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_script = code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    text.len() - code.len() + if is_script { code.find('\n').unwrap_or(code.len()) } else { 0 }
}

pub fn shifted(span: proc_macro2::Span, offset: usize) -> Span {
    let range = span.byte_range();
    Span { start: offset + range.start, end: offset + range.end }
}

fn convert(stream: TokenStream, offset: usize, depth: usize) -> Result<Vec<Token>, Diagnostic> {
    let one = |tree: TokenTree| {
        let span = shifted(tree.span(), offset);
        let kind = match tree {
            TokenTree::Ident(word) => Kind::Word(word.to_string()),
            TokenTree::Punct(punct) => Kind::Punct(punct.as_char()),
            TokenTree::Literal(literal) => literal_kind(literal),
            TokenTree::Group(_) if depth == DEEPEST => {
                let message = format!("brackets are nested more than {DEEPEST} levels deep");
                return Err(Diagnostic::error(span, message, "simplify this"));
            }
            TokenTree::Group(group) => {
                let opening = match group.delimiter() {
                    Delimiter::Brace => '{',
                    Delimiter::Bracket => '[',
                    Delimiter::Parenthesis | Delimiter::None => '(',
                };
                Kind::Group(opening, convert(group.stream(), offset, depth + 1)?)
            }
        };
        Ok(Token { kind, span })
    };
    stream.into_iter().map(one).collect()
}

/// Converts a literal, reading CRLF as LF as rustc does.
fn literal_kind(literal: proc_macro2::Literal) -> Kind {
    let written = literal.to_string().replace("\r\n", "\n");
    let is_string = written.starts_with(['"', 'r']) && written.ends_with(['"', '#']);
    match is_string.then(|| syn::parse_str::<syn::LitStr>(&written)) {
        Some(Ok(string)) => Kind::Text(string.value()),
        _ => Kind::Literal(written),
    }
}

impl Token {
    pub fn is(&self, punct: char) -> bool {
        matches!(self.kind, Kind::Punct(own) if own == punct)
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(&self.kind, Kind::Word(own) if own == word)
    }

    /// Returns an identifier or a keyword, without its `r#`.
    pub fn word(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word(word) => Some(word.strip_prefix("r#").unwrap_or(word)),
            _ => None,
        }
    }

    pub fn name(&self) -> Option<Spanned<String>> {
        Some(Spanned { value: self.word()?.to_owned(), span: self.span })
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn inside(&self, opening: char) -> Option<&[Token]> {
        match &self.kind {
            Kind::Group(own, tokens) if *own == opening => Some(tokens),
            _ => None,
        }
    }

    /// Returns the tokens inside a bracket of any kind.
    pub fn contents(&self) -> Option<&[Token]> {
        match &self.kind {
            Kind::Group(_, tokens) => Some(tokens),
            _ => None,
        }
    }
}

pub fn closing(opening: char) -> char {
    match opening {
        '{' => '}',
        '[' => ']',
        _ => ')',
    }
}

pub fn span_of(tokens: &[Token]) -> Span {
    let ends = tokens.first().zip(tokens.last());
    ends.map_or_else(Span::default, |(first, last)| joined(first.span, last.span))
}

pub fn joined(first: Span, last: Span) -> Span {
    Span { start: first.start, end: last.end }
}

pub fn contains(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Splits tokens at their commas, and skips empty parts.
pub fn split(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.split(|token| token.is(',')).filter(|part| !part.is_empty())
}

/// Appends a text that is the same for the same tokens, whatever their layout and however a string
/// or a doc comment is spelt.
pub fn canonical(tokens: &[Token], text: &mut String) {
    for token in tokens {
        match &token.kind {
            Kind::Word(written) | Kind::Literal(written) => text.push_str(written),
            Kind::Punct(punct) => text.push(*punct),
            Kind::Text(value) => text.push_str(&format!("{}\"{value}", value.len())),
            Kind::Group(opening, inside) => {
                text.push(*opening);
                canonical(inside, text);
                text.push(closing(*opening));
            }
        }
        text.push(' ');
    }
}
