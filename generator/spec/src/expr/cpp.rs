//! Reads the text of a `cpp("…")`, and checks that it stays one C++ expression on one line.

use std::ops::Range;

use super::parse::{ExprText, parse_source, split_template};
use crate::Piece;
use crate::diagnostic::{Diagnostic, Span};

pub(super) fn misplaced(span: Span) -> Diagnostic {
    Diagnostic::error(
        span,
        "`cpp(\"…\")` has no value here: only a template's dispatcher evaluates it",
        "use it in a buffer's length, `launch`, `select` or `prefer`",
    )
}

pub(super) fn parse(
    source: &ExprText,
    call: &syn::ExprCall,
    whole: Range<usize>,
) -> Result<Vec<Piece>, Diagnostic> {
    let (pieces, span) = string_argument(source, "cpp", call, whole)?;
    let outline = pieces.iter().map(|piece| match piece {
        Piece::Literal(literal) => literal.as_str(),
        Piece::Printed(_) => "0",
    });
    one_line(&outline.collect::<String>(), span)?;
    Ok(pieces)
}

/// Reads the one string of a call of `cpp` or `format`, in which `{expr}` prints a value.
pub(super) fn string_argument(
    source: &ExprText,
    function: &str,
    call: &syn::ExprCall,
    whole: Range<usize>,
) -> Result<(Vec<Piece>, Span), Diagnostic> {
    if source.inside_string {
        let message = format!("`{function}(\"…\")` cannot stand inside another string's braces");
        return Err(source.error(whole, message, "write the C++ itself, without braces"));
    }
    let literal = match call.args.first() {
        Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(literal), .. }))
            if call.args.len() == 1 && literal.suffix().is_empty() =>
        {
            literal
        }
        _ => {
            let remedy =
                format!("write `{function}(\"rows_of<{{dtype}}>\")`; `{{name}}` prints a value");
            return Err(source.error(whole, format!("`{function}` takes one string"), remedy));
        }
    };
    let (text, quoted) = (literal.value(), literal.span().byte_range());
    let start = quoted.start + source.text[quoted.clone()].find('"').map_or(0, |quote| quote + 1);
    // Escapes move the text's bytes, so an error in such a string marks all of it.
    let is_verbatim = source.text[start..].starts_with(&text);
    let locate = |part: Range<usize>| {
        let exact = start + part.start..start + part.end;
        (source.locate)(if is_verbatim { exact } else { quoted.clone() })
    };
    // `parse` cannot be used here: it would invalidate the spans of the enclosing expression.
    let pieces = split_template(&text, &locate, |text, locate| {
        parse_source(&ExprText { text, locate, inside_string: true })
    })?;
    Ok((pieces, (source.locate)(quoted.clone())))
}

/// Puts the text on one line, and refuses it if it could affect the C++ around it.
pub(super) fn one_line(text: &str, span: Span) -> Result<String, Diagnostic> {
    let line = text.trim().replace(['\n', '\r', '\t'], " ");
    match scan(&line) {
        Ok(()) => Ok(line),
        Err((flaw, remedy)) => Err(Diagnostic::error(span, format!("this C++ {flaw}"), remedy)),
    }
}

fn scan(line: &str) -> Result<(), (String, &'static str)> {
    const ONE_EXPRESSION: &str = "write one C++ expression; put the rest in a header's function";
    let unpaired = |mark| (format!("has a `{mark}` without a partner"), "close it, or remove it");
    if line.is_empty() {
        return Err(("is empty".into(), ONE_EXPRESSION));
    }
    if line.contains(char::is_control) {
        return Err(("has a control character".into(), "remove it"));
    }
    let mut open = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '/' if rest.starts_with("//") || rest.starts_with("/*") => {
                return Err(("has a comment".into(), "move the comment out of the string"));
            }
            '(' | '[' | '{' => open.push(first),
            ')' | ']' | '}' => match (open.pop(), first) {
                (Some('('), ')') | (Some('['), ']') | (Some('{'), '}') => {}
                _ => return Err(unpaired(first)),
            },
            '"' | '\'' => length = quoted_length(rest, first).ok_or_else(|| unpaired(first))?,
            ';' if open.contains(&'{') => {}
            ';' | '#' | '\\' => return Err((format!("has a stray `{first}`"), ONE_EXPRESSION)),
            _ if is_word(first) => {
                // In a number, `'` separates digits.
                let continues = |next| is_word(next) || first.is_ascii_digit() && next == '\'';
                length = rest.find(|next| !continues(next)).unwrap_or(rest.len());
                let (word, after) = rest.split_at(length);
                if word.ends_with('\'') {
                    return Err(unpaired('\''));
                }
                if word.ends_with('R') && after.starts_with('"') {
                    return Err(("has a raw string".into(), "write an ordinary string"));
                }
            }
            _ => {}
        }
        rest = &rest[length..];
    }
    open.pop().map_or(Ok(()), |bracket| Err(unpaired(bracket)))
}

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the length of the string or character literal that starts `text`.
pub(crate) fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => _ = characters.next(),
            (index, character) if character == quote => return Some(index + 1),
            _ => {}
        }
    }
}
