//! What the terminal, Markdown and HTML outputs all show. Its text has no hidden characters.

use super::text::{ESTIMATE, percent, visible};

const LEGEND: &str = "Stored bytes are in the file; raw bytes are after decompression.";
const ESTIMATE_LEGEND: &str = "`~` marks an estimate.";

pub struct Document {
    /// The files.
    pub subject: String,
    pub summary: Vec<String>,
    pub tables: Vec<Table>,
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    pub role: Role,
    pub labels: Labels,
    pub label_heading: &'static str,
    /// One per `Row::figures`.
    pub headings: Vec<&'static str>,
    pub rows: Vec<Row>,
    /// Sentences below the rows.
    pub remarks: Vec<String>,
}

/// The most urgent comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Alert,
    #[default]
    Answer,
    /// It is not what was asked for, and may be folded away.
    Background,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Labels {
    /// Set as code, and elided if they are too long.
    #[default]
    Names,
    /// Wrapped if they are too long.
    Prose,
}

pub struct Row {
    pub label: String,
    pub figures: Vec<String>,
    /// Of the whole, from 0 to 1.
    pub share: Option<f64>,
    pub notes: Vec<Note>,
}

pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoteKind {
    /// Holds a name.
    Example,
    /// Prose.
    Remedy,
    /// To be copied, and so never elided or wrapped.
    Flag,
}

impl Document {
    /// `None` if no table needs one.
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
        Table { title: visible(title), label_heading, headings, ..Table::default() }
    }

    pub fn remark(&mut self, text: &str) {
        self.remarks.push(visible(text));
    }

    pub fn has_shares(&self) -> bool {
        self.rows.iter().any(|row| row.share.is_some())
    }

    /// It needs the whole width of a page.
    pub fn is_wide(&self) -> bool {
        self.rows.is_empty() || self.has_notes() || self.rows.iter().any(|row| row.label.len() > 72)
    }

    pub fn has_notes(&self) -> bool {
        self.rows.iter().any(|row| !row.notes.is_empty())
    }
}

impl Row {
    pub fn new(label: &str, figures: impl Into<Vec<String>>) -> Row {
        Row { label: visible(label), figures: figures.into(), share: None, notes: Vec::new() }
    }

    pub fn sharing(self, part: u64, whole: u64) -> Row {
        Row { share: (whole > 0).then(|| part as f64 / whole as f64), ..self }
    }

    pub fn note(&mut self, kind: NoteKind, text: &str) {
        self.notes.push(Note { kind, text: visible(text) });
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
        }
    }
}
