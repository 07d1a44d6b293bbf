//! Parses YAML text into a tree of located nodes. No other module sees the parser.

mod bounds;
mod merge;
mod quoting;
mod scalar;
mod syntax_errors;
mod thousands;
mod tree;

use std::rc::Rc;

pub use bounds::too_deep;
pub use scalar::Scalar;

use crate::diagnostic::{Diagnostic, Diagnostics, Span};

/// At most this many bytes are parsed again to find the syntax errors after the first.
const REPARSED_BYTES: usize = 256 << 10;

/// A YAML value with its location. It is cheap to clone, so an alias shares its anchor's node.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(Scalar),
    List(Rc<[Node]>),
    /// The keys are distinct, and any `<<` has been merged.
    Map(Rc<[Entry]>),
    /// A value whose error has already been reported.
    Invalid,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Rc<str>,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    /// Returns a list's items. Any other node stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

/// Parses a spec. Returns `None` after an error that leaves the document's structure unknown.
pub fn parse(text: &str, diagnostics: &mut Diagnostics) -> Option<Node> {
    diagnostics.take(bounds::check_text(text))?;
    let empty = Diagnostic::error(
        Span::default(),
        "the spec is empty",
        "a spec needs `name` and `kernels`",
    );
    parse_with_room(text, 0, empty, diagnostics)
}

/// Parses a text of any length, with the limits on its values and bytes raised to at least `room`.
/// `empty` is the error for a text with no value.
pub fn parse_with_room(
    text: &str,
    room: usize,
    empty: Diagnostic,
    diagnostics: &mut Diagnostics,
) -> Option<Node> {
    diagnostics.take(bounds::check_no_nul(text))?;
    // A value that broke the syntax is blanked, keeping every offset, and the rest is parsed again.
    let mut text = text.to_owned();
    let mut blanked = Vec::new();
    loop {
        let error = match tree::build(&text, &blanked, room, diagnostics) {
            Ok(root) => return Some(root),
            Err(tree::Stop::Refused(diagnostic)) => {
                diagnostics.push(diagnostic);
                return None;
            }
            Err(tree::Stop::Empty) => {
                diagnostics.push(empty);
                return None;
            }
            Err(tree::Stop::Syntax(error)) => error,
        };
        let value = syntax_errors::explain(&text, &error, diagnostics)?;
        if blanked.contains(&value.start) || (blanked.len() + 1) * text.len() > REPARSED_BYTES {
            return None;
        }
        blanked.push(value.start);
        let blank = "~".to_owned() + &" ".repeat(value.end - value.start - 1);
        text.replace_range(value.start..value.end, &blank);
    }
}
