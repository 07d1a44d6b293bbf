//! Renders a document as plain text. Figures come first, so that long names leave them aligned.

use std::env;

use console::{Style, Term};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::table::{Document, Labels, NoteKind, Priority, Row, Table};

const GAP: &str = "  ";
const BAR_COLUMNS: usize = 10;
/// Longer lines of prose are hard to read.
const PROSE_COLUMNS: usize = 120;
/// Bars are dropped to leave a label this many columns, and shares to leave it `SHORT_LABEL`.
const ROOMY_LABEL: usize = 48;
const SHORT_LABEL: usize = 24;
/// With less room than this, labels go on lines of their own.
const SHORTEST_LABEL: usize = 20;
/// A table with more figures than this lists whole kernels' names. Those differ in their middle, so
/// they need `SHORTEST_NAME` columns.
const FEW_FIGURES: usize = 4;
const SHORTEST_NAME: usize = 44;

#[derive(Clone, Copy)]
pub struct Terminal {
    /// A pipe or a file has no width, and gets every name whole.
    pub columns: Option<usize>,
    pub has_color: bool,
}

impl Terminal {
    pub fn of_stdout() -> Terminal {
        let set = env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).filter(|n| *n > 0);
        let measured = || Term::stdout().size_checked().map(|(_, columns)| columns.into());
        Terminal { columns: set.or_else(measured), has_color: console::colors_enabled() }
    }
}

pub fn render(document: &Document, terminal: Terminal) -> String {
    let columns = terminal.columns.unwrap_or(usize::MAX);
    let mut page = Page { columns, has_color: terminal.has_color, text: String::new() };
    page.line("", &elide(&document.subject, columns), &Style::new().bold());
    document.summary.iter().for_each(|line| page.prose("", line, &Style::new()));
    for table in &document.tables {
        page.text.push('\n');
        page.table(table);
    }
    if let Some(legend) = document.legend() {
        page.text.push('\n');
        page.prose("", &legend, &Style::new().dim());
    }
    page.text
}

struct Page {
    columns: usize,
    has_color: bool,
    text: String,
}

/// Which columns fit, and how wide they are.
struct Layout {
    widths: Vec<usize>,
    has_shares: bool,
    has_bars: bool,
    is_stacked: bool,
}

impl Layout {
    const SHARE_COLUMNS: usize = "100.0%".len();

    fn new(table: &Table, columns: usize) -> Layout {
        let widest = |(at, heading): (usize, &&str)| {
            table.rows.iter().map(|row| row.figures[at].len()).fold(heading.len(), usize::max)
        };
        let widths: Vec<_> = table.headings.iter().enumerate().map(widest).collect();
        let room = columns.saturating_sub(widths.iter().map(|width| width + GAP.len()).sum());
        let label = table.rows.iter().map(|row| row.label.width()).max().unwrap_or_default();
        let label = label.max(table.label_heading.len());
        let share = Self::SHARE_COLUMNS + GAP.len();
        let has_shares = table.has_shares() && room >= share + label.min(SHORT_LABEL);
        let has_bars =
            has_shares && room >= share + BAR_COLUMNS + GAP.len() + label.min(ROOMY_LABEL);
        let shortest = if widths.len() > FEW_FIGURES { SHORTEST_NAME } else { SHORTEST_LABEL };
        Layout { widths, has_shares, has_bars, is_stacked: room < label.min(shortest) }
    }

    /// Formats all the columns that come before a label.
    fn figures(&self, figures: &[impl AsRef<str>], share: &str, bar: &str) -> String {
        let cells = figures.iter().zip(&self.widths);
        let mut line: String = cells.map(|(it, w)| format!("{:>w$}{GAP}", it.as_ref())).collect();
        if self.has_shares {
            line += &format!("{share:>0$}{GAP}", Self::SHARE_COLUMNS);
        }
        if self.has_bars {
            line += &format!("{bar:BAR_COLUMNS$}{GAP}");
        }
        line
    }
}

impl Page {
    fn table(&mut self, table: &Table) {
        let bold = Style::new().bold();
        self.prose(
            "",
            &table.title,
            &if table.priority == Priority::Alert { bold.red() } else { bold },
        );
        let layout = Layout::new(table, self.columns);
        if !table.rows.is_empty() {
            let headings = layout.figures(&table.headings, "share", "");
            let label = if layout.is_stacked { "" } else { table.label_heading };
            self.line("", (headings + label).trim_end(), &Style::new().dim());
        }
        for (at, row) in table.rows.iter().enumerate() {
            if at > 0 && !row.notes.is_empty() {
                self.text.push('\n');
            }
            self.row(row, table.labels, &layout);
        }
        table.remarks.iter().for_each(|remark| self.prose("", remark, &Style::new().dim()));
    }

    fn row(&mut self, row: &Row, labels: Labels, layout: &Layout) {
        let mut lead = layout.figures(&row.figures, &row.percent(), &bar(row.share));
        if layout.is_stacked {
            self.line("", lead.trim_end(), &Style::new());
            lead = GAP.to_owned();
        }
        let style = if row.notes.is_empty() { Style::new() } else { Style::new().yellow() };
        match labels {
            Labels::Names => self.name(&lead, &row.label, &style),
            Labels::Prose => self.prose(&lead, &row.label, &style),
        }
        let is_roomy = lead.width() + ROOMY_LABEL <= self.columns;
        let indent = if is_roomy { lead.width() } else { GAP.len() };
        for note in &row.notes {
            let lead = format!("{:indent$}{} ", "", note.kind.label());
            match note.kind {
                NoteKind::Example => self.name(&lead, &note.text, &Style::new().dim()),
                NoteKind::Remedy => self.prose(&lead, &note.text, &Style::new()),
                NoteKind::Flag => self.line(&lead, &note.text, &Style::new().cyan()),
                NoteKind::Command => {
                    let lines = continued(&note.text, lead.width(), self.columns);
                    self.line(&lead, &lines, &Style::new().cyan());
                }
            }
        }
    }

    fn name(&mut self, lead: &str, name: &str, style: &Style) {
        self.line(lead, &elide(name, self.columns.saturating_sub(lead.width())), style);
    }

    fn prose(&mut self, lead: &str, text: &str, style: &Style) {
        let room = self.columns.min(PROSE_COLUMNS).saturating_sub(lead.width());
        let longest_word = self.columns.saturating_sub(lead.width());
        let indent = " ".repeat(lead.width());
        for (at, line) in wrap(text, room, longest_word).iter().enumerate() {
            self.line(if at == 0 { lead } else { &indent }, line, style);
        }
    }

    fn line(&mut self, lead: &str, text: &str, style: &Style) {
        let text = style.apply_to(text).force_styling(self.has_color);
        self.text += &format!("{lead}{text}\n");
    }
}

fn bar(share: Option<f64>) -> String {
    let eighths = (share.unwrap_or_default().min(1.0) * (BAR_COLUMNS * 8) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn wrap(text: &str, columns: usize, longest_word: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').map(|word| elide(word, longest_word)) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= columns => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word),
        }
    }
    lines
}

/// Breaks a command that starts at column `start` into lines that a shell joins again. The later
/// lines are not indented, since a break may fall within a long path.
fn continued(command: &str, start: usize, columns: usize) -> String {
    // A line may have to end in a closing quote and a backslash.
    const ENDING: usize = 2;
    let (mut text, mut column, mut is_quoted, mut is_escaped) =
        (String::new(), start, false, false);
    for word in command.split_inclusive(' ') {
        let fits_alone = word.width() + ENDING < columns;
        for (at, character) in word.chars().enumerate() {
            let width = character.width().unwrap_or_default();
            let needed = if at == 0 && fits_alone { word.width() } else { width };
            if column + needed + ENDING > columns && !is_escaped {
                text += if is_quoted { "'\\\n'" } else { "\\\n" };
                column = usize::from(is_quoted);
            }
            is_quoted ^= character == '\'' && !is_escaped;
            is_escaped = character == '\\' && !is_quoted;
            text.push(character);
            column += width;
        }
    }
    text
}

/// Cuts out the middle: a name starts with its template, and its last arguments tell it apart.
pub fn elide(name: &str, columns: usize) -> String {
    if name.width() <= columns {
        return name.to_owned();
    }
    let mut room = columns.saturating_sub(1);
    loop {
        let head = &name[..bytes_within(name.chars(), room - room / 2)];
        let tail = &name[name.len() - bytes_within(name.chars().rev(), room / 2)..];
        let elided = format!("{head}…{tail}");
        // A sequence, such as an emoji's, can be wider than its characters.
        if elided.width() <= columns || room == 0 {
            return elided;
        }
        room -= 1;
    }
}

fn bytes_within(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fitting = chars.take_while(|c| {
        used += c.width().unwrap_or_default();
        used <= columns
    });
    fitting.map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_continued_command_means_the_same() {
        let command =
            r"kernsmith slim '/a long/path/it'\''s/$(x)\/größe.so' -o slim/ --arch sm_80,sm_90";
        for columns in 12..99 {
            let lines = continued(command, 5, columns);
            assert_eq!(shlex::split(&lines), shlex::split(command), "{lines}");
            assert!(lines.lines().all(|line| line.width() <= columns), "{lines}");
        }
        assert_eq!(continued(command, 5, usize::MAX), command);
    }

    #[test]
    fn a_name_loses_its_middle() {
        assert_eq!(elide("scale<float, 1024>", 18), "scale<float, 1024>");
        assert_eq!(elide("scale<float, 1024>", 12), "scale<…1024>");
        assert_eq!(elide("行列の積を求める", 9), "行列…める");
        for columns in 1..20 {
            assert!(elide(&"❤\u{fe0f}行a".repeat(9), columns).width() <= columns);
        }
    }
}
