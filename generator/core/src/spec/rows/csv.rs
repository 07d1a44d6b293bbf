//! Rows as a spreadsheet or a script saves them: a line of column names, then a line for each row.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::Size;
use super::table::Table;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::spec::reader::trimmed;

/// In the order in which they are looked for. A tab may be padding beside another.
const DELIMITERS: [u8; 4] = *b",;|\t";
const HEADER: &str =
    "the first line names the columns, as in `dtype,block`; start a title with `#`";

pub fn read(table: &mut Table, used: &mut Size) -> Result<(), Diagnostic> {
    let mut counted = Records::new(table.text);
    counted.next();
    while let Some(record) = counted.next() {
        used.spend(Size { bytes: 0, rows: 1, values: record.fields.len() })?;
    }

    let mut records = Records::new(table.text);
    let points_group_digits = records.delimiter == b';';
    let Some(header) = records.next() else { return Ok(()) };
    let mut columns: Vec<(usize, Field)> = Vec::new();
    for field in &header.fields {
        let name = header.text(field);
        let column = table.column(&name, field.at.clone()).map_err(|mut error| {
            error.remedy += &format!("; {HEADER}");
            error
        })?;
        if columns.iter().any(|(earlier, _)| *earlier == column) {
            let message = format!("the column `{name}` appears twice");
            return Err(Diagnostic::error(table.span(field.at.clone()), message, "remove one"));
        }
        columns.push((column, field.clone()));
    }

    while let Some(record) = records.next().filter(|_| !table.is_full()) {
        let has_name = |field: &&Field| columns.iter().any(|(_, name)| name.index == field.index);
        if let Some(open) = record.fields.iter().find(|field| field.is_unclosed(table.text)) {
            let quote = open.at.start..open.at.start + 1;
            let remedy = "end the value with `\"`, and double a quote inside it";
            table.error(quote, "this quote is not closed at the value's end", remedy);
            continue;
        }
        if let Some(extra) = record.fields.iter().find(|field| !has_name(field)) {
            let remedy = if extra.index == 0 {
                "name the column or remove it; in pandas, save with `index=False`".to_owned()
            } else {
                format!("quote a value that holds the separator; {HEADER}")
            };
            let span = table.span(extra.at.clone());
            return Err(Diagnostic::error(span, "this value's column has no name", remedy));
        }
        for (column, name) in &columns {
            let field = record.fields.iter().find(|field| field.index == name.index);
            let text = field.map(|field| record.text(field)).unwrap_or_default();
            let at = field.map_or(&record.at, |field| &field.at).clone();
            if points_group_digits && may_be_thousands(&text) {
                let remedy =
                    format!("write `{}`, or `{text}0` for a fraction", text.replace('.', ""));
                table.error(at, format!("`{text}` is ambiguous in a file with `;`"), remedy);
            } else {
                table.cell(*column, name.at.clone(), &text, at);
            }
        }
        table.end_row(record.at.clone());
    }
    Ok(())
}

/// Where `;` separates the cells, `1.024` is often a thousand and twenty-four.
fn may_be_thousands(text: &str) -> bool {
    text.split_once('.').is_some_and(|(whole, rest)| {
        matches!(whole.parse::<i16>(), Ok(-999..=-1 | 1..=999))
            && rest.len() == 3
            && rest.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// Reads field by field, which tells where each one is written.
struct Records<'a> {
    text: &'a str,
    next: usize,
    delimiter: u8,
    parser: csv_core::Reader,
    record: Record,
}

#[derive(Default)]
struct Record {
    at: Range<usize>,
    /// Those that are not blank, up to one more than a file may have.
    fields: Vec<Field>,
    unquoted: Vec<u8>,
}

#[derive(Clone)]
struct Field {
    index: usize,
    at: Range<usize>,
    unquoted: Range<usize>,
}

impl Record {
    fn text(&self, field: &Field) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.unquoted[field.unquoted.clone()].trim_ascii())
    }
}

impl Field {
    fn is_unclosed(&self, text: &str) -> bool {
        let written = &text[self.at.clone()];
        written.strip_prefix('"').is_some_and(|rest| !rest.ends_with('"') || rest.contains('\n'))
    }
}

impl<'a> Records<'a> {
    fn new(text: &'a str) -> Self {
        let mut next = 0;
        // Excel's own way to name the separator.
        let declared = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        let declared = declared.filter(|delimiter| DELIMITERS.contains(delimiter));
        if declared.is_some() {
            next = "sep=;".len();
        }
        let mut lines = text.split(['\n', '\r']).map(str::trim_ascii);
        let header = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("");
        let found = DELIMITERS.into_iter().find(|delimiter| header.as_bytes().contains(delimiter));
        let delimiter = declared.or(found).unwrap_or(b',');
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        Records { text, next, delimiter, parser, record: Record::default() }
    }

    /// Skips comments, and records whose fields are all blank.
    fn next(&mut self) -> Option<&Record> {
        self.record.fields.clear();
        self.record.unquoted.clear();
        while self.record.fields.is_empty() {
            self.skip(b" \t\r\n");
            let rest = self.text.get(self.next..).filter(|rest| !rest.is_empty())?;
            if rest.starts_with('#') {
                self.next += rest.find(['\n', '\r']).unwrap_or(rest.len());
                continue;
            }
            let start = self.next;
            let mut index = 0;
            while self.field(index) {
                index += 1;
            }
            self.record.at = trimmed(self.text, start..self.next);
        }
        Some(&self.record)
    }

    /// Returns whether the record has another field.
    fn field(&mut self, index: usize) -> bool {
        // The parser would take a quote after padding for text.
        self.skip(b" \t");
        let Record { fields, unquoted, .. } = &mut self.record;
        let (start, unquoted_start) = (self.next, unquoted.len());
        let mut chunk = [0; 64];
        let (end, is_last) = loop {
            let input = &self.text.as_bytes()[self.next..];
            let (result, read, written) = self.parser.read_field(input, &mut chunk);
            self.next += read;
            unquoted.extend_from_slice(&chunk[..written]);
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                // What ends a field is read with it, unless that is the file's end.
                ReadFieldResult::Field { record_end } => {
                    break (self.next - read.min(1), record_end);
                }
                ReadFieldResult::End => break (self.next, true),
            }
        };
        if !unquoted[unquoted_start..].trim_ascii().is_empty() && fields.len() <= limits::AXES {
            let at = trimmed(self.text, start..end);
            fields.push(Field { index, at, unquoted: unquoted_start..unquoted.len() });
        }
        !is_last
    }

    fn skip(&mut self, blanks: &[u8]) {
        let rest = self.text.as_bytes()[self.next..].iter();
        self.next +=
            rest.take_while(|byte| blanks.contains(byte) && **byte != self.delimiter).count();
    }
}
