//! Collects the cells of a row file, whatever its format, and turns each row into a `Product`.

use std::collections::HashMap;
use std::ops::Range;

use super::column::Column;
use crate::diagnostic::{Diagnostic, Span, Spanned, Wording};
use crate::expr::Value;
use crate::reader::{Reader, is_identifier};
use crate::values::literal;
use crate::yaml::Scalar;
use crate::{Axis, AxisValues, Product, limits};

/// A column's name is limited in length because every row holds a copy of it.
const NAME_BYTES: usize = 64;

/// The cells read so far. The ranges that its methods take are ranges of `text`.
pub struct Table<'a, 'r> {
    pub text: &'a str,
    base: usize,
    reader: &'a mut Reader<'r>,
    omissions: usize,
    columns: Vec<Column>,
    rows: Vec<Spanned<Vec<Cell>>>,
    open_row: Vec<Cell>,
    /// Rows repeat a few words, which are parsed and stored once.
    words: HashMap<String, Value>,
}

struct Cell {
    column: usize,
    name_span: Span,
    value: Spanned<Value>,
}

impl<'a, 'r> Table<'a, 'r> {
    pub fn new(text: &'a str, base: usize, reader: &'a mut Reader<'r>) -> Self {
        Table {
            text,
            base,
            omissions: reader.omissions,
            reader,
            columns: Vec::new(),
            rows: Vec::new(),
            open_row: Vec::new(),
            words: HashMap::new(),
        }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { start: self.base + range.start, end: self.base + range.end }
    }

    pub fn error(
        &mut self,
        at: Range<usize>,
        message: impl Into<Wording>,
        remedy: impl Into<Wording>,
    ) {
        self.reader.error(self.span(at), message, remedy);
    }

    pub fn is_full(&self) -> bool {
        self.reader.diagnostics.is_full()
    }

    /// Finds or adds a column. An error here would recur in every row, so it ends the reading.
    pub fn column(&mut self, name: &str, at: Range<usize>) -> Result<usize, Diagnostic> {
        if let Some(index) = self.columns.iter().position(|column| column.name == name) {
            return Ok(index);
        }
        let refuse = |message: String, remedy: &str| {
            Err(Diagnostic::error(self.span(at.clone()), message, remedy))
        };
        if name.contains('\0') {
            let message = "this file has zero bytes, as UTF-16 without a byte order mark does";
            return refuse(message.to_owned(), "save it as UTF-8");
        }
        if name.len() > NAME_BYTES || !is_column_name(name) {
            let remedy = format!(
                "name an axis, or a field such as `tile.m`, in at most {NAME_BYTES} ASCII \
                 letters, digits and `_`"
            );
            return refuse(format!("`{name}` is not a valid column name"), &remedy);
        }
        if self.columns.len() == limits::AXES {
            let message = format!("this file has more than {} columns", limits::AXES);
            return refuse(message, "leave out those that no kernel needs");
        }
        let path: Vec<String> = name.split('.').map(str::to_owned).collect();
        let overlaps = |other: &&Column| other.path.iter().zip(&path).all(|(a, b)| a == b);
        if let Some(other) = self.columns.iter().find(overlaps) {
            let message = format!("`{name}` and `{}` cannot both be columns", other.name);
            return refuse(message, "an axis is one value or a record, in every row; rename one");
        }
        self.columns.push(Column::new(name, path));
        Ok(self.columns.len() - 1)
    }

    /// Adds a cell to the open row. Quotes mean nothing: tools put them around numbers too.
    pub fn cell(&mut self, column: usize, name_at: Range<usize>, text: &str, at: Range<usize>) {
        let name = &self.columns[column].name;
        if self.open_row.iter().any(|cell| cell.column == column) {
            return self.error(name_at, format!("this row has `{name}` twice"), "remove one");
        }
        let text = text.trim();
        if text.is_empty() {
            return self.error(at, format!("this row has no value for `{name}`"), "give it one");
        }
        let value = match self.value(text) {
            Ok(value) => value,
            Err((cause, remedy)) => return self.error(at, format!("`{text}` {cause}"), remedy),
        };
        let value = Spanned { value, span: self.span(at) };
        self.columns[column].note(&value);
        self.open_row.push(Cell { column, name_span: self.span(name_at), value });
    }

    /// Returns whether the column has cells, and all of them are numbers, bools or dtypes.
    pub fn is_typed(&self, column: usize) -> bool {
        !self.rows.is_empty() && !self.columns[column].has_names()
    }

    pub fn end_row(&mut self, at: Range<usize>) {
        // JSON keys come in any order, which must not show in the instances' names.
        self.open_row.sort_by_key(|cell| cell.column);
        let cells = self.open_row.drain(..).collect();
        self.rows.push(Spanned { value: cells, span: self.span(at) });
    }

    fn value(&mut self, text: &str) -> Result<Value, (&'static str, &'static str)> {
        if let Ok(integer) = text.parse() {
            return Ok(Value::Int(integer));
        }
        if let Some(known) = self.words.get(text) {
            return Ok(known.clone());
        }
        if text.chars().any(char::is_control) {
            return Err(("holds a control character", "keep each value on one line"));
        }
        if is_local_number(text) {
            let remedy = "write a number as `1024` or `0.5`, and a list with spaces: `128, 64`";
            return Err(("is ambiguous", remedy));
        }
        let value = literal(&Scalar::plain(text, Span::default()))
            .map_err(|remedy| ("is out of range", remedy))?;
        self.words.insert(text.to_owned(), value.clone());
        Ok(value)
    }

    /// Returns no products if any cell was wrong, as that row's instance would be missing.
    pub fn finish(self) -> Result<Option<Vec<Product>>, Diagnostic> {
        let Table { reader, columns, rows, omissions, .. } = self;
        for cell in rows.iter().flat_map(|row| &row.value) {
            if reader.diagnostics.is_full() {
                return Ok(None);
            }
            reader.take(columns[cell.column].check(&cell.value));
        }
        if reader.omissions > omissions {
            return Ok(None);
        }
        if rows.is_empty() {
            let remedy = "add one for each instance, below a CSV's line of column names";
            return Err(Diagnostic::error(None, "this file has no rows", remedy));
        }
        columns.iter().filter_map(Column::warning).for_each(|it| reader.diagnostics.push(it));
        Ok(Some(rows.into_iter().map(|row| product(&columns, row)).collect()))
    }
}

pub fn is_column_name(name: &str) -> bool {
    name.split('.').all(is_identifier)
}

/// Recognises `0,5`, `1,024` or `1 024`, as a spreadsheet shows numbers in some locales.
fn is_local_number(text: &str) -> bool {
    let separators = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
    let groups = text.trim_start_matches(['-', '+', '−']).split(separators);
    let is_digits = |group: &str| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit());
    groups.clone().all(is_digits) && text.parse::<f64>().is_err()
}

fn product(columns: &[Column], row: Spanned<Vec<Cell>>) -> Product {
    let mut axes = Vec::with_capacity(row.value.len());
    let cells: Vec<&Cell> = row.value.iter().collect();
    axes.extend(fields(columns, &cells, 0).map(|(first, name, value)| Axis {
        name: Spanned { value: name, span: first.name_span },
        values: AxisValues::Listed(vec![Spanned { value, span: first.value.span }]),
    }));
    Product { axes, span: row.span }
}

/// Groups cells by the name at `depth`. Yields each group's first cell, name and value.
fn fields<'a>(
    columns: &'a [Column],
    cells: &'a [&'a Cell],
    depth: usize,
) -> impl Iterator<Item = (&'a Cell, String, Value)> {
    let name_of = move |cell: &Cell| &columns[cell.column].path[depth];
    cells.iter().enumerate().filter_map(move |(index, &cell)| {
        let (column, name) = (&columns[cell.column], name_of(cell));
        if column.path.len() == depth + 1 {
            return Some((cell, name.clone(), column.convert(&cell.value.value)));
        }
        if cells[..index].iter().any(|earlier| name_of(earlier) == name) {
            return None;
        }
        let group: Vec<&Cell> = cells.iter().copied().filter(|it| name_of(it) == name).collect();
        let record = fields(columns, &group, depth + 1).map(|(_, name, value)| (name, value));
        Some((cell, name.clone(), Value::Record(record.collect())))
    })
}
