//! Defines the tables that the terminal, Markdown and HTML outputs all show. Hidden characters are
//! spelled out as text is added.

use super::text::{ESTIMATE, escape_hidden, percent};

const LEGEND: &str = "Stored bytes are in the file; raw bytes are after decompression.";
const ESTIMATE_LEGEND: &str = "`~` marks an estimate.";

pub struct Document {
    /// The subject is the audited file's name, or the number of files.
    pub subject: String,
    pub summary: Vec<String>,
    pub tables: Vec<Table>,
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    pub priority: Priority,
    pub labels: Labels,
    pub label_heading: &'static str,
    /// There is a heading for each of `Row::figures`.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Row>,
    pub remarks: Vec<String>,
}

/// How much a table matters to the reader. The variants sort with the most urgent first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Alert,
    #[default]
    Answer,
    /// The table is not what was asked for, and may be folded away.
    Background,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Labels {
    /// The labels are set as code, and elided if they are too long.
    #[default]
    Names,
    /// The labels are sentences, and are wrapped if they are too long.
    Prose,
}

pub struct Row {
    pub label: String,
    pub figures: Vec<String>,
    /// This is the row's share of the whole, from 0 to 1.
    pub share: Option<f64>,
    pub notes: Vec<Note>,
}

pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoteKind {
    /// The note holds a name, which may be elided.
    Example,
    /// The note is prose, which may be wrapped.
    Remedy,
    /// The note is meant to be copied, so it is never elided or wrapped.
    Flag,
    /// The note is a whole command, which may be continued over several lines.
    Command,
}

impl Document {
    /// Explains the tables' terms, or returns `None` if no table uses them.
    pub fn legend(&self) -> Option<String> {
        let mut rows = self.tables.iter().flat_map(|table| &table.rows);
        if rows.any(|row| row.figures.iter().any(|figure| figure.starts_with(ESTIMATE))) {
            return Some(format!("{LEGEND} {ESTIMATE_LEGEND}"));
        }
        let has_raw = self.tables.iter().any(|table| table.headings.contains(&"raw"));
        has_raw.then(|| LEGEND.to_owned())
    }
}

impl Table {
    pub fn new(title: &str, label_heading: &'static str, headings: &[&'static str]) -> Table {
        let headings = headings.to_vec();
        Table { title: escape_hidden(title), label_heading, headings, ..Table::default() }
    }

    pub fn remark(&mut self, text: &str) {
        self.remarks.push(escape_hidden(text));
    }

    pub fn has_shares(&self) -> bool {
        self.rows.iter().any(|row| row.share.is_some())
    }

    /// Tells whether the table needs the whole width of the HTML page.
    pub fn is_wide(&self) -> bool {
        self.rows.is_empty() || self.has_notes() || self.rows.iter().any(|row| row.label.len() > 72)
    }

    pub fn has_notes(&self) -> bool {
        self.rows.iter().any(|row| !row.notes.is_empty())
    }
}

impl Row {
    pub fn new(label: &str, figures: impl Into<Vec<String>>) -> Row {
        Row { label: escape_hidden(label), figures: figures.into(), share: None, notes: Vec::new() }
    }

    pub fn with_share(self, part: u64, whole: u64) -> Row {
        Row { share: (whole > 0).then(|| part as f64 / whole as f64), ..self }
    }

    pub fn note(&mut self, kind: NoteKind, text: &str) {
        self.notes.push(Note { kind, text: escape_hidden(text) });
    }

    pub fn percent(&self) -> String {
        self.share.map(percent).unwrap_or_default()
    }
}

impl NoteKind {
    pub fn label(self) -> &'static str {
        match self {
            NoteKind::Example => "e.g.",
            NoteKind::Remedy => "fix:",
            NoteKind::Flag => "try:",
            NoteKind::Command => "run:",
        }
    }
}
