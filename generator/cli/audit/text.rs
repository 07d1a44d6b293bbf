//! Formats names and numbers the same way for every output.

use std::fmt::Write;

/// Recognises characters that a terminal would obey, that reorder text, or that cannot be seen.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// Makes `text` one safe line, by spelling out hidden characters as `\n` or `\u{1b}`.
pub fn escape_hidden(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Rewrites hidden characters, and those of `also`, as `\u` escapes, which leaves the JSON value
/// the same. `also` may hold only characters that JSON has nowhere but in strings.
pub fn escape_json(json: &str, also: &[char]) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_hidden(c) || also.contains(&c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                write!(inert, "\\u{unit:04x}").expect("a string takes any text");
            }
        } else {
            inert.push(c);
        }
    }
    inert
}

/// Splits a sentence into pieces, each with whether it stood between backticks.
pub fn spans(text: &str) -> Vec<(&str, bool)> {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).filter(|it| !it.0.is_empty()).collect()
}

/// Formats bytes in powers of 1,000, as `812 B` or `38.2 MB`.
pub fn size(bytes: u64) -> String {
    if bytes < 1_000 {
        return format!("{bytes} B");
    }
    let (mut value, mut units) = (bytes as f64 / 1e3, &["KB", "MB", "GB", "TB"][..]);
    while value >= 999.95 && units.len() > 1 {
        (value, units) = (value / 1e3, &units[1..]);
    }
    format!("{value:.1} {}", units[0])
}

pub const ESTIMATE: char = '~';

pub fn mark_estimate(figure: String, is_estimate: bool) -> String {
    if is_estimate { format!("{ESTIMATE}{figure}") } else { figure }
}

/// Formats a difference with its sign, as `+1.2 MB`, `-3` or `0`.
pub fn change(before: u64, after: u64, write: fn(u64) -> String) -> String {
    match after.abs_diff(before) {
        0 => "0".to_owned(),
        by => format!("{}{}", if after > before { '+' } else { '-' }, write(by)),
    }
}

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".to_owned() } else { format!("{:.1}%", share * 1e2) }
}

/// Quotes `text`, if need be, so that a shell reads it back as one word.
pub fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "=_-.,:/+".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_never_rounds_up_to_a_thousand() {
        let sizes = [999, 1_000, 999_949, 999_950, 4_706_912_592].map(size);
        assert_eq!(sizes, ["999 B", "1.0 KB", "999.9 KB", "1.0 MB", "4.7 GB"]);
    }

    #[test]
    fn inert_json_keeps_its_value() {
        let name = "a\u{9b}\u{202e}\u{e0041}\n</script>\\<";
        let json = escape_json(&serde_json::to_string(name).unwrap(), &['<']);
        assert!(json.is_ascii() && !json.contains('<'), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), name);
    }

    #[test]
    fn a_shell_reads_a_word_back() {
        for text in ["drop=sm_90", "remove=*a<b>*", "it's $(x) `y`"] {
            assert_eq!(shlex::split(&shell_word(text)).unwrap(), [text]);
        }
    }
}
