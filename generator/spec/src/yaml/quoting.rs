//! Finds the value that an author meant where YAML reads something else, and says how to quote it.

use crate::diagnostic::{Diagnostic, Span};

/// A value is scanned for at most this many characters, to bound the work on a huge line.
const LONGEST: usize = 1000;

/// Returns the value at `start`. It ends with its line, at a comment, or with its flow item.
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

/// Returns an item inside `{}` or `[]`, continued past the commas of `f<a, b>`.
pub fn item_at(text: &str, start: usize) -> Span {
    let is_open = |span: Span| open_brackets(&text[span.start..span.end], [b"<", b">"]) > 0;
    let first = value_at(text, start, true);
    let mut whole = first;
    while is_open(whole) {
        let Some(rest) = text[whole.end..].trim_start_matches(' ').strip_prefix(',') else {
            return first;
        };
        let next = value_at(text, text.len() - rest.len(), true);
        if next.end - start > LONGEST || text[next.start..next.end].contains(": ") {
            return first;
        }
        whole.end = next.end;
    }
    whole
}

/// Returns the number of opening brackets minus that of closing ones.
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

/// Explains a key, at `span`, to which YAML gave no value.
pub fn missing_value(text: &str, key: &str, span: Span) -> Diagnostic {
    let message = format!("`{key}` has no value");
    let after = text[span.end..].trim_start_matches([' ', '\t']);
    let remedy = match after.strip_prefix(':').map(|rest| rest.trim_start_matches([' ', '\t'])) {
        Some(rest) if rest.starts_with('#') && rest[1..].starts_with(char::is_alphabetic) => {
            let comment = value_at(text, text.len() - rest.len(), false);
            let comment = quoted(&text[comment.start..comment.end]);
            format!("`#` starts a comment; if this is the value, quote it: {comment}")
        }
        Some(rest) if rest.starts_with('&') => {
            return rust_pointer(value_at(text, text.len() - rest.len(), false));
        }
        Some(_) => "give it one, indented if it is on the next line, or remove the key".to_owned(),
        None if key.contains(':') => {
            format!("put a space after the colon: `{}`", key.replacen(':', ": ", 1))
        }
        None => "write `key: value`; several values need brackets, as in `key: [a, b]`".to_owned(),
    };
    Diagnostic::error(span, message, remedy)
}

/// Explains a Rust type such as `&mut [T]` or `*const T`, which YAML misreads.
pub fn rust_pointer(value: Span) -> Diagnostic {
    Diagnostic::error(
        value,
        "YAML reads a leading `&` or `*` as an anchor or an alias, not as part of a type",
        "write a buffer as `T[n]`, or `mut T[n]` if the kernel writes to it, and a struct as \
         `cpp(\"Type\")`",
    )
}

pub const COMMA: &str = "inside `{ }` or `[ ]`, YAML splits this value at its comma";
pub const TAG: &str = "YAML reads a leading `!` as a tag, not as a negation";
pub const BRACES: &str = "YAML reads these braces as a map, not as text";
