//! Splits C++ text into tokens, just finely enough to find where its statements end.

use std::ops::Range;

/// A word, a literal, a directive's line, a whole group in brackets, or a punctuator.
#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    /// The range is an offset into the text that was split.
    pub range: Range<usize>,
}

impl<'a> Token<'a> {
    /// Returns the text between the braces, if this token is a group in braces.
    pub fn braced(&self) -> Option<&'a str> {
        self.text.strip_prefix('{')?.strip_suffix('}')
    }
}

/// Splits the text and drops its comments. A bracket that is never closed takes the rest.
pub fn split(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut depth, mut start, mut end) = (Vec::new(), 0_usize, 0, 0);
    while end < text.len() {
        if depth == 0 {
            start = end;
        }
        let piece = first_piece(&text[end..]);
        end += piece.len();
        match piece {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_blank =
            piece.trim().is_empty() || piece.starts_with("//") || piece.starts_with("/*");
        if depth == 0 && !is_blank || depth > 0 && end == text.len() {
            tokens.push(Token { text: &text[start..end], range: start..end });
        }
    }
    tokens
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn first_piece(text: &str) -> &str {
    let through = |from: usize, closing: &str| {
        text[from..].find(closing).map_or(text.len(), |at| from + at + closing.len())
    };
    let first = text.chars().next().unwrap_or_default();
    let length = match first {
        '/' if text.starts_with("/*") => through(2, "*/"),
        '/' if text.starts_with("//") => unescaped(text, '\n'),
        '#' => unescaped(text, '\n'),
        '"' | '\'' => (unescaped(text, first) + 1).min(text.len()),
        _ if is_word(first) => {
            // The `'` of `1'000` opens no character literal.
            let continues = |next: char| is_word(next) || next == '\'' && first.is_ascii_digit();
            let word = text.find(|next| !continues(next)).unwrap_or(text.len());
            let raw = text[word..].strip_prefix('"').filter(|_| text[..word].ends_with('R'));
            match raw.and_then(|raw| raw.split_once('(')) {
                Some((delimiter, _)) => through(word, &format!("){delimiter}\"")),
                None => word,
            }
        }
        _ if text.starts_with("::") || text.starts_with("->") => 2,
        _ => first.len_utf8(),
    };
    &text[..length]
}

/// Finds the next `wanted` after the first character that has no backslash before it.
fn unescaped(text: &str, wanted: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        if character == wanted {
            return at;
        } else if character == '\\' {
            characters.next();
        }
    }
    text.len()
}
