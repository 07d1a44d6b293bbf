//! Makes users' text safe to stand in a comment, a docstring or a string of any language.

/// Replaces every character of a file name that could be special in some language.
pub fn comment_safe(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-+ ".contains(c) { c } else { '_' };
    text.chars().map(safe).collect()
}

/// Returns the text as one line that opens, closes and escapes nothing, and is otherwise unchanged.
pub fn doc_safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if matches!(
            (safe.chars().next_back(), character),
            (Some('*'), '/' | '\\') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            safe.push(' ');
        }
        safe.push(match character {
            '\\' => '/',
            '"' => '\'',
            // Compilers refuse the Unicode controls that reorder text.
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => ' ',
            other if other.is_control() => ' ',
            other => other,
        });
    }
    safe.truncate(safe.trim_end().len());
    safe
}

/// Puts C++ on one line. A definition of many lines is cut, since its start is enough to know it by.
pub fn shown_on_one_line(cpp: &str) -> String {
    const SHOWN_CHARACTERS: usize = 400;
    let line = cpp.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(SHOWN_CHARACTERS).filter(|_| cpp.trim().contains('\n')) {
        Some((end, _)) => format!("{} ...", &line[..end]),
        None => line,
    }
}
