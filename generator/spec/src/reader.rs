//! Reads what all parts of a spec are made of: maps, lists, names, expressions and architectures.

use std::collections::HashSet;
use std::ops::Range;

use super::kernel_lets::KernelLets;
use super::values::literal;
use super::yaml::{Entry, Kind, Node, Scalar};
use super::{Piece, Text};
use crate::arch::{self, ArchName, Resolver};
use crate::diagnostic::{Diagnostic, Diagnostics, Span, Spanned, Wording, suggest};
use crate::expr::{self, Expr, Value};
use crate::{diagnostic, wording};

/// Library and kernel names are limited in length because they go into symbols and file names.
const SYMBOL_CHARS: usize = 64;

/// Reads a spec's tree. Its methods return `None` only after an error has been reported.
pub struct Reader<'a> {
    pub text: &'a str,
    pub resolver: Resolver<'a>,
    pub diagnostics: &'a mut Diagnostics,
    /// These lets, axes and arguments had errors. Whatever uses them is left out without another.
    pub undefined: Vec<String>,
    /// This counts the parts left out. The count of errors would miss one that an alias repeats.
    pub omissions: usize,
    /// The kernel being read is a template, so no family will later check its words for dtypes.
    pub is_in_template: bool,
    pub(crate) kernel_lets: KernelLets,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, resolver: Resolver<'a>, diagnostics: &'a mut Diagnostics) -> Self {
        Reader {
            text,
            resolver,
            diagnostics,
            undefined: Vec::new(),
            omissions: 0,
            is_in_template: false,
            kernel_lets: KernelLets::default(),
        }
    }

    pub fn error(&mut self, span: Span, message: impl Into<Wording>, remedy: impl Into<Wording>) {
        self.omissions += 1;
        self.diagnostics.push(Diagnostic::error(span, message, remedy));
    }

    pub fn take<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        self.omissions += usize::from(result.is_err());
        self.diagnostics.take(result)
    }

    /// Reads every item, and keeps those without an error.
    pub fn each<'n, I, T>(
        &mut self,
        items: &'n [I],
        mut read: impl FnMut(&mut Self, &'n I) -> Option<T>,
    ) -> Vec<T> {
        let mut kept = Vec::with_capacity(items.len());
        for item in items {
            if self.diagnostics.is_full() {
                break;
            }
            kept.extend(read(self, item));
        }
        self.omissions += items.len() - kept.len();
        kept
    }

    /// Reports an error whose remedy shows `example`, which is a piece of YAML.
    pub fn error_like(&mut self, span: Span, message: impl Into<Wording>, example: &str) {
        self.error(span, message, wording!("write it like {}", diagnostic::example(example)));
    }

    pub fn mismatch(&mut self, node: &Node, expected: &str, example: &str) {
        let found = match &node.kind {
            Kind::Scalar(scalar) => format!("`{}`", scalar.text),
            Kind::List(items) if items.is_empty() => "an empty list".to_owned(),
            Kind::Map(entries) if entries.is_empty() => "an empty map".to_owned(),
            Kind::List(_) => "a list".to_owned(),
            Kind::Map(_) => "a map".to_owned(),
            Kind::Invalid => {
                self.omissions += 1;
                return;
            }
        };
        self.error_like(node.span, format!("expected {expected}, found {found}"), example);
    }

    pub fn scalar<'n>(
        &mut self,
        node: &'n Node,
        expected: &str,
        example: &str,
    ) -> Option<&'n Scalar> {
        let Kind::Scalar(scalar) = &node.kind else {
            self.mismatch(node, expected, example);
            return None;
        };
        Some(scalar)
    }

    pub fn map<'n>(
        &mut self,
        node: &'n Node,
        expected: &str,
        example: &str,
    ) -> Option<&'n [Entry]> {
        let Kind::Map(entries) = &node.kind else {
            self.mismatch(node, expected, example);
            return None;
        };
        Some(entries)
    }

    /// Returns the items of a list, and reports an error if there are none.
    pub fn items<'n>(&mut self, node: &'n Node, expected: &str, example: &str) -> &'n [Node] {
        if node.items().is_empty() {
            self.mismatch(node, expected, example);
        }
        node.items()
    }

    /// Splits each scalar of a list into words, and returns them all.
    pub fn words(
        &mut self,
        node: &Node,
        separators: &[char],
        example: &str,
    ) -> Vec<Spanned<String>> {
        let lists = self.each(node.items(), |reader, item| {
            let scalar = reader.scalar(item, "a word", example)?;
            let locate = scalar.locator(reader.text);
            let words = split(&scalar.text, separators).map(|range| Spanned {
                value: scalar.text[range.clone()].to_owned(),
                span: locate(range),
            });
            Some(words.collect::<Vec<_>>())
        });
        lists.into_iter().flatten().collect()
    }

    pub fn unknown_key(&mut self, entry: &Entry, valid: &[&str]) {
        let remedy = suggest(&entry.key, valid.iter().copied());
        self.error(entry.key_span, format!("unknown key `{}`", entry.key), remedy);
    }

    pub fn needs_brackets(&mut self, span: Span, values: &str) {
        let remedy = format!("put them in brackets: [{}]", values.trim());
        self.error(span, "several values need a list", remedy);
    }

    /// Reads a list of distinct identifiers.
    pub fn names(
        &mut self,
        what: &str,
        node: &Node,
        example: &str,
    ) -> Option<Spanned<Vec<Spanned<String>>>> {
        let omissions = self.omissions;
        let words = self.words(node, &[','], example);
        let mut seen = HashSet::new();
        let names = self.each(&words, |reader, word| {
            if !seen.insert(&word.value) {
                let message = format!("the {what} `{}` appears twice", word.value);
                reader.error(word.span, message, format!("name each {what} once"));
                return None;
            }
            reader.identifier(what, &word.value, word.span)
        });
        (self.omissions == omissions).then_some(Spanned { value: names, span: node.span })
    }

    /// Checks an identifier. `what` names its kind for the message, such as "axis".
    pub fn identifier(&mut self, what: &str, text: &str, span: Span) -> Option<Spanned<String>> {
        if !is_identifier(text) {
            let remedy = "use ASCII letters, digits and `_`, and do not start with a digit";
            self.error(span, format!("`{text}` is not a valid {what} name"), remedy);
            return None;
        }
        Some(Spanned { value: text.to_owned(), span })
    }

    /// Checks an identifier that becomes part of the library's symbols.
    pub fn symbol(&mut self, what: &str, text: &str, span: Span) -> Option<Spanned<String>> {
        let remedy = if !is_identifier(text) || text.starts_with('_') {
            "use ASCII letters, digits and `_`, and start with a letter".to_owned()
        } else if text.len() > SYMBOL_CHARS {
            format!("use at most {SYMBOL_CHARS} characters")
        } else {
            return Some(Spanned { value: text.to_owned(), span });
        };
        self.error(span, format!("`{text}` is not a valid {what} name"), remedy);
        None
    }

    pub fn expression(&mut self, node: &Node, example: &str) -> Option<Expr> {
        let scalar = self.scalar(node, "an expression", example)?;
        // YAML also spells a bool `True`, which Rust's syntax would read as a name.
        if let Ok(Value::Bool(value)) = literal(scalar) {
            return Some(Expr { kind: expr::Kind::Bool(value), span: node.span });
        }
        self.expression_in(scalar, 0..scalar.text.len())
    }

    pub fn expression_in(&mut self, scalar: &Scalar, part: Range<usize>) -> Option<Expr> {
        let locate = scalar.part_locator(self.text, part.start);
        let mut parsed = self.take(expr::parse(&scalar.text[part], &locate))?;
        self.take(self.kernel_lets.write_into(&mut parsed))?;
        self.is_intact(&parsed).then_some(parsed)
    }

    /// Reads a part of a scalar, without its outer white space, as text with `{expr}`s.
    pub fn text(&mut self, scalar: &Scalar, part: Range<usize>, span: Span) -> Option<Text> {
        let part = trimmed(&scalar.text, part);
        let locate = scalar.part_locator(self.text, part.start);
        let parsed = expr::parse_template(&scalar.text[part], &locate).map_err(|mut error| {
            if !error.remedy.contains("to print a brace") {
                error.remedy += "; `{…}` prints a value here, so double C++'s own braces: `{{ }}`";
            }
            error
        });
        let mut pieces = self.take(parsed)?;
        let mut printed = pieces.iter_mut().filter_map(Piece::expr_mut);
        self.take(printed.try_for_each(|expr| self.kernel_lets.write_into(expr)))?;
        let intact = pieces.iter().filter_map(Piece::expr).all(|expr| self.is_intact(expr));
        intact.then_some(Spanned { value: pieces, span })
    }

    /// Returns false if the expression uses a name that an earlier error left undefined.
    pub fn is_intact(&mut self, expression: &Expr) -> bool {
        let intact = !self.undefined.iter().any(|name| expression.mentions(name));
        self.omissions += usize::from(!intact);
        intact
    }

    /// Returns the valid items of an `archs` list, if there are any.
    pub fn archs(&mut self, node: &Node) -> Option<Vec<ArchName>> {
        const EXPECTED: &str = "an architecture";
        const EXAMPLE: &str = "archs: [sm_80, sm_90]";
        let items = self.items(node, EXPECTED, EXAMPLE);
        let mut listed = Vec::new();
        self.each(items, |reader, item| {
            let scalar = reader.scalar(item, EXPECTED, EXAMPLE)?;
            let locate = scalar.locator(reader.text);
            let locate = |range| Some(locate(range));
            let mut words = arch::parse(&scalar.text, &locate).peekable();
            if words.peek().is_none() {
                reader.mismatch(item, EXPECTED, EXAMPLE);
            }
            for word in words {
                listed.extend(reader.take(word).unwrap_or_default());
                if reader.diagnostics.is_full() {
                    break;
                }
            }
            Some(())
        });
        (!listed.is_empty()).then_some(listed)
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn find<'n>(entries: &'n [Entry], key: &str) -> Option<&'n Node> {
    entries.iter().find(|entry| &*entry.key == key).map(|entry| &entry.value)
}

/// Shrinks a range of `text` to leave out the white space at its ends.
pub fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let rest = text[range.clone()].trim_ascii_start();
    let start = range.end - rest.len();
    start..start + rest.trim_ascii_end().len()
}

/// Returns the ranges of the words between white space and `separators`, which must be ASCII.
fn split(text: &str, separators: &[char]) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    text.split(|c: char| c.is_ascii_whitespace() || separators.contains(&c)).filter_map(
        move |word| {
            let range = next..next + word.len();
            next = range.end + 1;
            (!word.is_empty()).then_some(range)
        },
    )
}
