//! Detects a number with a comma between its thousands, which a list in `[ ]` would split in two.

use super::{Kind, Node};
use crate::diagnostic::{Diagnostic, Span};

/// Refuses `1,024`, and `16,384` in a list that has a space after its other commas. `[64,128,256]`
/// is three numbers. `items` are those of a list in `text`.
pub fn split_number(text: &str, items: &[Node]) -> Option<Diagnostic> {
    let gap = |pair: &[Node]| text.get(pair[0].span.end..pair[1].span.start).unwrap_or_default();
    let is_spaced = items.windows(2).any(|pair| gap(pair).starts_with(", "));
    items.windows(2).filter(|pair| gap(pair) == ",").find_map(|pair| {
        let (high, low) = (digits(&pair[0])?, digits(&pair[1])?);
        let is_grouped = high.len() <= 3 && low.len() == 3 && (is_spaced || low.starts_with('0'));
        is_grouped.then(|| {
            Diagnostic::error(
                Span { start: pair[0].span.start, end: pair[1].span.end },
                format!("`{high},{low}` may be one number or two"),
                format!("write `{high}{low}`, or put a space after the comma"),
            )
        })
    })
}

fn digits(node: &Node) -> Option<&str> {
    let Kind::Scalar(scalar) = &node.kind else { return None };
    let digits = scalar.text.trim_start_matches(['-', '+']);
    (scalar.is_plain() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}
