//! Explains a YAML syntax error by what the author probably meant.

use super::quoting::{BRACES, TAG, item_at, needs_quotes, open_brackets, rust_pointer, value_at};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::wording;

const COLON: &str = "YAML reads `: ` as the end of a key";
const FLOW: [&[u8]; 2] = [b"[{", b"]}"];

pub struct SyntaxError {
    pub offset: usize,
    /// The cause is the parser's own message.
    pub cause: String,
    /// This is the offset of the innermost `[` or `{` that is known to be open.
    pub open_flow: Option<usize>,
    /// This is the last scalar that was read before the error.
    pub after: Span,
}

/// Reports the error. If it lies within one value, returns that value so that parsing can skip it.
pub fn explain(text: &str, error: &SyntaxError, diagnostics: &mut Diagnostics) -> Option<Span> {
    let line_start = text[..error.offset].rfind(['\n', '\r']).map_or(0, |index| index + 1);
    if report_tabs(text, line_start, error, diagnostics) {
        return None;
    }
    if let Some((value, diagnostic)) =
        cut_item(text, error).or_else(|| unquoted_value(text, line_start, error))
    {
        diagnostics.push(diagnostic);
        return Some(value);
    }
    diagnostics.push(structural(text, line_start, error));
    None
}

/// If a tab is the cause, reports every line that is indented with one.
fn report_tabs(
    text: &str,
    line_start: usize,
    error: &SyntaxError,
    diagnostics: &mut Diagnostics,
) -> bool {
    let tab_in = |line: &str| {
        let content = line.trim_start_matches([' ', '\t']);
        let indentation = &line[..line.len() - content.len()];
        indentation.find('\t').filter(|_| content.starts_with(|c| !matches!(c, '#' | '\n' | '\r')))
    };
    if tab_in(&text[line_start..]).is_none() && !error.cause.contains(" tab") {
        return false;
    }
    let (mut start, mut found) = (0, false);
    for line in text.split_inclusive(['\n', '\r']) {
        if let Some(tab) = tab_in(line) {
            let span = Span { start: start + tab, end: start + tab + 1 };
            let message = "YAML does not allow a tab for indentation";
            diagnostics.push(Diagnostic::error(span, message, "indent with spaces"));
            found = true;
            if diagnostics.is_full() {
                break;
            }
        }
        start += line.len();
    }
    found
}

/// Explains a value inside `{}` or `[]` that YAML ends early, such as `f32[n]` or `f<{a}>`.
fn cut_item(text: &str, error: &SyntaxError) -> Option<(Span, Diagnostic)> {
    let Span { start, end } = error.after;
    let is_value =
        text[error.open_flow?..].starts_with('[') || text[..start].trim_end().ends_with(':');
    let is_adjacent = text.get(end..error.offset)?.trim_start_matches(' ').is_empty();
    let read = &text[start..end];
    if !is_value || !is_adjacent || read.is_empty() || read.starts_with(['"', '\'']) {
        return None;
    }
    let message = match text[error.offset..].chars().next()? {
        '{' => BRACES,
        '[' => "inside `{ }` or `[ ]`, YAML reads these brackets as a list, not as text",
        ':' if open_brackets(read, [b"(", b")"]) > 0 => COLON,
        _ => return None,
    };
    let span = item_at(text, start);
    let value = &text[span.start..span.end];
    // `{a: b c: [1]}` and `{a: b {c: 1}}` lack a comma, not quotes.
    let is_whole = span.end > error.offset && open_brackets(value, FLOW) == 0;
    (is_whole && (!value.contains(": ") || value.contains('"')))
        .then(|| (span, needs_quotes(text, span, message)))
}

fn unquoted_value(
    text: &str,
    line_start: usize,
    error: &SyntaxError,
) -> Option<(Span, Diagnostic)> {
    let before = &text[line_start..error.offset];
    let item = || before.trim_start().starts_with("- ").then(|| before.find("- ")).flatten();
    let lead = before.rfind(": ").or_else(item)? + 2;
    let start = error.offset - before[lead..].trim_start().len();
    let in_flow = error.open_flow.is_some_and(|open| open < line_start)
        || open_brackets(&before[..lead], FLOW) > 0;
    let span = value_at(text, start, in_flow);
    let value = &text[span.start..span.end];
    if span.end <= error.offset || open_brackets(value, FLOW) != 0 {
        return None;
    }
    let message = match value.chars().next()? {
        '!' => TAG,
        _ if ["&[", "*const ", "*mut "].iter().any(|start| value.starts_with(start)) => {
            return Some((span, rust_pointer(span)));
        }
        '*' => {
            let message = format!("`{value}` is an alias, but no anchor above has that name");
            let remedy = "mark a value above with `&name`, or quote this one if it is text";
            return Some((span, Diagnostic::error(span, message, remedy)));
        }
        '@' | '%' | '`' | '|' | '>' => "YAML gives this value's first character a meaning",
        '"' | '\'' if error.cause.contains("escape") => {
            let message = "inside double quotes, YAML reads a backslash as an escape";
            return Some((span, Diagnostic::error(span, message, "use single quotes")));
        }
        '"' | '\'' if error.cause.contains("trailing") => {
            "YAML ends this value at its first closing quote"
        }
        '[' => return None,
        _ if value.contains('{') && !value.contains(':') => BRACES,
        _ if !in_flow && text[error.offset..].starts_with(':') => {
            let mut diagnostic = needs_quotes(text, span, COLON);
            diagnostic.remedy = wording!("put each key on its own line, or {}", diagnostic.remedy);
            return Some((span, diagnostic));
        }
        _ => return None,
    };
    Some((span, needs_quotes(text, span, message)))
}

fn structural(text: &str, line_start: usize, error: &SyntaxError) -> Diagnostic {
    let at = |start: usize| {
        let length = text[start..].chars().next().map_or(0, char::len_utf8);
        Span { start, end: start + length }
    };
    let message = format!("invalid YAML: {}", error.cause);
    if text[line_start..].starts_with("```") {
        let message = "this is a Markdown code fence, not YAML";
        return Diagnostic::error(at(line_start), message, "remove the lines that start with ```");
    }
    if error.cause.contains("quoted scalar") {
        return Diagnostic::error(at(error.offset), message, "close the quotes");
    }
    if let Some(open) = error.open_flow.filter(|open| *open < line_start) {
        let line = text[..line_start].matches('\n').count() + 1;
        return Diagnostic::error(
            at(open),
            format!("this bracket is still open at line {line}, where YAML fails: {}", error.cause),
            "close it, and indent any lines inside it further than its key",
        );
    }
    if let Some(colon) = unspaced_colon(text, line_start) {
        let remedy = if text[colon + 1..].starts_with(char::is_whitespace) {
            "replace the Unicode space here with a plain one"
        } else {
            "add the space"
        };
        return Diagnostic::error(at(colon), "a key's colon needs a space after it", remedy);
    }
    let remedy = if text[line_start..error.offset].contains(['[', '{']) {
        "check the brackets and commas, and quote a value that holds any of `{ } [ ] , : #`"
    } else {
        "write `key: value`, and indent the keys of one map alike"
    };
    Diagnostic::error(at(error.offset), message, remedy)
}

/// Finds `key:value`, which the parser often notices only on the next line.
fn unspaced_colon(text: &str, line_start: usize) -> Option<usize> {
    let previous = text[..line_start].trim_end().rfind(['\n', '\r']).map_or(0, |index| index + 1);
    [previous, line_start].into_iter().find_map(|start| {
        let key = text[start..].trim_start();
        let rest = key.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let value = rest.strip_prefix(':')?;
        value.starts_with(|c: char| !c.is_ascii_whitespace()).then(|| text.len() - rest.len())
    })
}
