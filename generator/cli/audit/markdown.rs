//! Renders a document as a comment on a pull request.

use super::table::{Document, Labels, NoteKind, Priority, Row, Table};
use super::terminal::elide;
use super::text::spans;

/// A GitHub comment holds 65,536 characters. The rest is left for what a workflow adds.
const MOST_BYTES: usize = 60_000;
const OPEN_ROWS: usize = 12;
const NAME_COLUMNS: usize = 160;
const PROSE_COLUMNS: usize = 1_000;

pub fn render(document: &Document) -> String {
    let mut rows = document.tables.iter().map(|table| table.rows.len()).max().unwrap_or_default();
    // No row is shorter than ten bytes.
    rows = rows.min(MOST_BYTES / 10);
    loop {
        let text = within(document, rows);
        if text.len() <= MOST_BYTES || rows == 0 {
            return text;
        }
        rows = rows * 3 / 4;
    }
}

fn within(document: &Document, most_rows: usize) -> String {
    let mut blocks = vec![format!("### Size of {}", code(&document.subject))];
    blocks.push(prose(&document.summary.join(" ")));
    let mut tables: Vec<&Table> = document.tables.iter().collect();
    tables.sort_by_key(|table| table.priority);
    blocks.extend(tables.into_iter().map(|it| table(it, most_rows)));
    blocks.extend(document.legend().map(|legend| format!("<sub>{}</sub>", prose(&legend))));
    blocks.join("\n\n")
}

fn table(table: &Table, most_rows: usize) -> String {
    let (shown, rest) = table.rows.split_at(most_rows.min(table.rows.len()));
    let mut blocks = Vec::new();
    if !shown.is_empty() {
        let has_shares = table.has_shares();
        let mut headings = [&[table.label_heading], &table.headings[..]].concat();
        headings.extend(has_shares.then_some("share"));
        let rule = format!("|---|{}", "--:|".repeat(headings.len() - 1));
        let mut lines = vec![format!("| {} |", headings.join(" | ")), rule];
        lines.extend(shown.iter().map(|it| row(it, table.labels, has_shares)));
        blocks.push(lines.join("\n"));
    }
    let mut remarks: Vec<_> = table.remarks.iter().map(|remark| prose(remark)).collect();
    if !rest.is_empty() {
        remarks.insert(0, format!("{} more rows would not fit in a comment.", rest.len()));
    }
    blocks.extend((!remarks.is_empty()).then(|| remarks.join(" ")));
    let body = blocks.join("\n\n");
    if table.priority == Priority::Background || shown.len() > OPEN_ROWS {
        // Markdown is not read within this tag.
        let title = entities(&table.title);
        return format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>");
    }
    let sign = if table.priority == Priority::Alert { "❌ " } else { "" };
    format!("#### {sign}{}\n\n{body}", prose(&table.title)).trim_end().to_owned()
}

fn row(row: &Row, labels: Labels, has_shares: bool) -> String {
    let name = |text: &str| code(&elide(text, NAME_COLUMNS));
    let mut label = match labels {
        Labels::Names => name(&row.label),
        Labels::Prose if row.notes.is_empty() => prose(&row.label),
        Labels::Prose => format!("<b>{}</b>", prose(&row.label)),
    };
    for note in &row.notes {
        let text = match note.kind {
            NoteKind::Example => name(&note.text),
            NoteKind::Remedy => prose(&note.text),
            NoteKind::Flag | NoteKind::Command => code(&note.text),
        };
        label += &format!("<br>{} {text}", note.kind.label());
    }
    let figures = row.figures.iter().cloned().chain(has_shares.then(|| row.percent()));
    // No-break spaces keep a figure on one line.
    let figures = figures.map(|it| it.replace(' ', "\u{a0}").replace('<', "&lt;"));
    format!("| {label} | {} |", figures.collect::<Vec<_>>().join(" | "))
}

/// Sets `text` as code, in which GitHub makes no mention, link or emoji.
fn code(text: &str) -> String {
    // Markdown dialects disagree on how to escape these characters in a table's cell.
    if text.trim().is_empty() || text.contains(['`', '|', '\\']) {
        return format!("<code>{}</code>", entities(text));
    }
    format!("`{text}`")
}

fn entities(text: &str) -> String {
    let is_markup = |c: char| c.is_ascii_punctuation() && !",;'-".contains(c);
    text.chars().map(|c| if is_markup(c) { format!("&#{};", c as u32) } else { c.into() }).collect()
}

/// A sentence may quote a name, so each word that could be markup is set as code.
fn prose(text: &str) -> String {
    let text = elide(text, PROSE_COLUMNS);
    let mut written = String::new();
    for (span, is_code) in spans(&text) {
        let words = || span.split(' ').map(word).collect::<Vec<_>>().join(" ");
        let piece = if is_code { code(span) } else { words() };
        // Two backticks in a row would close nothing.
        if written.ends_with('`') && piece.starts_with('`') {
            written.push(' ');
        }
        written += &piece;
    }
    written
}

fn word(word: &str) -> String {
    let (stem, stops) = word.split_at(word.trim_end_matches([',', '.', ';', ':']).len());
    let is_plain = stem.chars().all(|c| c.is_alphanumeric() || ",.;'()%+-/~?…“”".contains(c))
        && !stem.to_ascii_lowercase().contains("www.");
    (if is_plain { stem.replace('~', "\\~") } else { code(stem) }) + stops
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_a_sentence_is_set_as_code() {
        for (sentence, written) in [
            ("Use `-G`, or ~2 MB (less).", "Use `-G`, or \\~2 MB (less)."),
            ("by @octocat: #1, www.a.b", "by `@octocat`: `#1`, `www.a.b`"),
            ("<b>x</b> *y* [z](w)", "`<b>x</b>` `*y*` `[z](w)`"),
            ("a|b c`d", "<code>a&#124;b</code> <code>c&#96;d</code>"),
            ("`a`@b", "`a` `@b`"),
        ] {
            assert_eq!(prose(sentence), written);
        }
    }
}
