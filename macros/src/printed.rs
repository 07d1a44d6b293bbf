//! Prints a macro's input as text, and maps each offset of that text back to its token.

use kernsmith_spec::diagnostic::Span as Range;
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;

pub struct Printed {
    pub text: String,
    pub tokens: Vec<Token>,
    /// Each pair is a token's or a bracket's range in `text` and its span. They are in text order.
    leaves: Vec<(Range, Span)>,
}

pub struct Token {
    pub tree: TokenTree,
    pub range: Range,
    pub children: Vec<Token>,
}

/// The kind of token printed last, which decides whether the next needs a space before it.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Word,
    Literal,
    /// Punctuation that is not joined to the next.
    Mark,
    Other,
}

impl Printed {
    pub fn new(stream: TokenStream) -> Printed {
        let mut printed = Printed { text: String::new(), tokens: Vec::new(), leaves: Vec::new() };
        printed.tokens = printed.stream(stream, &mut Last::Other);
        printed
    }

    /// Returns the spans of the first and the last token in a range.
    pub fn ends(&self, range: Option<Range>) -> (Span, Span) {
        let ends = range.and_then(|range| {
            let first = self.leaves.partition_point(|(leaf, _)| leaf.end <= range.start);
            let after = self.leaves.partition_point(|(leaf, _)| leaf.start < range.end);
            Some((self.leaves.get(first)?.1, self.leaves.get(after.max(first + 1) - 1)?.1))
        });
        ends.unwrap_or((Span::call_site(), Span::call_site()))
    }

    /// Returns the outermost tokens that lie wholly in a range.
    pub fn within(&self, range: Range) -> TokenStream {
        let mut level = &self.tokens;
        let surrounds = |it: &&Token| it.range.start < range.start && range.end < it.range.end;
        while let Some(group) = level.iter().find(surrounds) {
            level = &group.children;
        }
        level.iter().filter(|token| token.is_in(range)).map(|token| token.tree.clone()).collect()
    }

    fn stream(&mut self, stream: TokenStream, last: &mut Last) -> Vec<Token> {
        stream.into_iter().map(|tree| self.token(tree, last)).collect()
    }

    /// A space goes only where tokens would merge, since `-1` and `9.0+PTX` must stay whole.
    fn token(&mut self, tree: TokenTree, last: &mut Last) -> Token {
        let is_apart = match &tree {
            TokenTree::Ident(_) | TokenTree::Literal(_) => {
                matches!(last, Last::Word | Last::Literal)
            }
            TokenTree::Punct(punct) => match punct.as_char() {
                _ if *last == Last::Mark => true,
                '.' => *last == Last::Literal,
                '#' | '\'' => *last != Last::Other,
                _ => false,
            },
            TokenTree::Group(_) => false,
        };
        if is_apart {
            self.text.push(' ');
        }
        let start = self.text.len();
        let mut children = Vec::new();
        match &tree {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                children = self.stream(group.stream(), last);
            }
            TokenTree::Group(group) => {
                let (opening, closing) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    _ => ("(", ")"),
                };
                self.leaf(opening, group.span_open());
                children = self.stream(group.stream(), &mut Last::Other);
                self.leaf(closing, group.span_close());
                *last = Last::Other;
            }
            leaf => {
                self.leaf(&leaf.to_string(), leaf.span());
                *last = match leaf {
                    TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint => Last::Other,
                    TokenTree::Punct(_) => Last::Mark,
                    TokenTree::Literal(_) => Last::Literal,
                    _ => Last::Word,
                };
            }
        }
        Token { tree, range: Range { start, end: self.text.len() }, children }
    }

    fn leaf(&mut self, text: &str, span: Span) {
        let start = self.text.len();
        self.text.push_str(text);
        self.leaves.push((Range { start, end: self.text.len() }, span));
    }
}

impl Token {
    pub fn is_in(&self, range: Range) -> bool {
        range.start <= self.range.start && self.range.end <= range.end
    }
}

impl ToTokens for Token {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tree.to_tokens(tokens);
    }
}
