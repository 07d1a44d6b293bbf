//! A value as its author meant it, where YAML reads something else.

use crate::diagnostic::{Diagnostic, Span};

/// Bounds the work per error on a huge line.
const LONGEST: usize = 1000;

/// The rest of the line from `start`, up to a comment or, inside `{}` or `[]`, the end of the item.
pub fn value_at(text: &str, start: usize, in_flow: bool) -> Span {
    let mut depth = 0_usize;
    let mut end = start;
    for (offset, character) in text[start..].char_indices().take(LONGEST) {
        match character {
            '\n' | '\r' => break,
            '#' if end < start + offset => break,
            ',' | '}' | ']' if in_flow && depth == 0 => break,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ' ' | '\t' => continue,
            _ => {}
        }
        end = start + offset + character.len_utf8();
    }
    Span { start, end }
}

/// Opening brackets less closing ones.
pub fn open_brackets(text: &str, [opening, closing]: [&[u8]; 2]) -> isize {
    text.bytes()
        .map(|byte| isize::from(opening.contains(&byte)) - isize::from(closing.contains(&byte)))
        .sum()
}

pub fn quoted(value: &str) -> String {
    if value.contains(['"', '\\']) {
        format!("'{}'", value.replace('\'', "''"))
    } else {
        format!("\"{value}\"")
    }
}

pub fn needs_quotes(text: &str, value: Span, message: &str) -> Diagnostic {
    let remedy = format!("quote the value: {}", quoted(&text[value.start..value.end]));
    Diagnostic::error(value, message, remedy)
}

pub const TAG: &str = "YAML reads a leading `!` as a tag, not as a negation";
pub const BRACES: &str = "YAML reads these braces as a map, not as text";
