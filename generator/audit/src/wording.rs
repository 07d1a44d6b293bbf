//! Formats counts and lists for the sentences of findings and notes.

const LISTED: usize = 5;

/// Writes a count with its noun, such as `1 cubin` or `2,789 cubins`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{digits} {stem}ies"),
        (_, None) => format!("{digits} {noun}s"),
    }
}

/// Lists the first few names, and says how many more there are.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let listed = names.by_ref().take(LISTED).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_lists() {
        assert_eq!(
            [1, 999, 1_234_567].map(|n| count(n, "copy")),
            ["1 copy", "999 copies", "1,234,567 copies"]
        );
        assert_eq!(some_of("a b c d e f g".split(' ')), "a, b, c, d, e and 2 more");
    }
}
