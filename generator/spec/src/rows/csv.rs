//! Reads rows from CSV: a line of column names, then a line for each row.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::Size;
use super::header::{self, Header};
use super::table::Table;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::reader::trimmed;

const HEADER: &str =
    "a line of column names, such as `dtype,block` with no `#` before it, comes before the rows";

pub fn read(table: &mut Table, used: &mut Size) -> Result<(), Diagnostic> {
    let found = header::find(table.text);
    let mut counted = Records::new(table.text, found);
    let (width, mut has_fraction) = (counted.next().map_or(0, |it| it.fields.len()), false);
    while let Some(record) = counted.next() {
        used.spend(Size { bytes: 0, rows: 1, values: record.fields.len() })?;
        has_fraction |= record.fields.iter().any(|field| is_fraction(record.bytes(field)));
    }
    // Where a comma marks fractions, it cannot separate the cells, and a point groups thousands.
    let points_may_group = match found.delimiter {
        b';' => true,
        b',' if width > 1 => false,
        _ => !has_fraction,
    };

    let mut records = Records::new(table.text, found);
    let Some(header) = records.next() else { return Ok(()) };
    let mut columns: Vec<(usize, Field)> = Vec::new();
    let mut names = Vec::new();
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
        names.push(name.into_owned());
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
        if repeats_header(table, record, &names) {
            continue;
        }
        for (column, name) in &columns {
            let field = record.fields.iter().find(|field| field.index == name.index);
            let text = field.map(|field| record.text(field)).unwrap_or_default();
            let at = field.map_or(&record.at, |field| &field.at).clone();
            if points_may_group && may_be_thousands(text.as_bytes()) {
                let remedy =
                    format!("write `{}`, or `{text}0` for a fraction", text.replace('.', ""));
                let message = format!("`{text}` is ambiguous: a point may group thousands");
                table.error(at, message, remedy);
            } else {
                table.cell(*column, name.at.clone(), &text, at);
            }
        }
        table.end_row(record.at.clone());
    }
    Ok(())
}

/// Returns whether a record is the header again, as in files that were concatenated. It also
/// reports one that may be a row, or that has the columns in another order.
fn repeats_header(table: &mut Table, record: &Record, names: &[String]) -> bool {
    let is_name = |field: &Field, name: &String| {
        let text = record.bytes(field);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let text = text.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(text);
        text == name.as_bytes() || names.len() > 1 && text.eq_ignore_ascii_case(name.as_bytes())
    };
    let fields = &record.fields;
    if !names.iter().all(|name| fields.iter().any(|field| is_name(field, name))) {
        return false;
    }
    if !fields.iter().zip(names).all(|(field, name)| is_name(field, name)) {
        let message = "this line repeats the header in another order";
        table.error(record.at.clone(), message, "give all rows the same order of columns");
    } else if names.len() == 1 && !table.is_typed(0) {
        let remedy = "remove it; if it is a value, give the column another name";
        table.error(record.at.clone(), "this line repeats the header", remedy);
    }
    true
}

/// Recognises a cell such as `1.024`, whose point may group thousands.
fn may_be_thousands(cell: &[u8]) -> bool {
    let cell = cell.strip_prefix(b"-").or(cell.strip_prefix(b"+")).unwrap_or(cell);
    let Some((whole @ [b'1'..=b'9', ..], [b'.', group @ ..])) = cell.split_last_chunk::<4>() else {
        return false;
    };
    whole.len() <= 3 && whole.iter().chain(group).all(u8::is_ascii_digit)
}

/// Recognises a number that shows that the file's points mark fractions.
fn is_fraction(cell: &[u8]) -> bool {
    cell.contains(&b'.')
        && !may_be_thousands(cell)
        && str::from_utf8(cell).is_ok_and(|text| text.parse::<f64>().is_ok())
}

/// Reads CSV records field by field, so that each field's position is known.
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
    /// Blank fields are left out, and so are any after the first that passes the limit on columns.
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
    fn bytes(&self, field: &Field) -> &[u8] {
        self.unquoted[field.unquoted.clone()].trim_ascii()
    }

    fn text(&self, field: &Field) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(field))
    }
}

impl Field {
    fn is_unclosed(&self, text: &str) -> bool {
        let written = &text[self.at.clone()];
        written.strip_prefix('"').is_some_and(|rest| !rest.ends_with('"') || rest.contains('\n'))
    }
}

impl<'a> Records<'a> {
    fn new(text: &'a str, Header { start: next, delimiter }: Header) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        Records { text, next, delimiter, parser, record: Record::default() }
    }

    /// Returns the next record, skipping comments and records whose fields are all blank.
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

    /// Reads one field, and returns whether the record has another.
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
                // The parser has also read the field's delimiter, unless the file ends here.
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
