//! Finds a CSV's line of column names, below any title, and the separator that it uses.

use super::table::is_column_name;
use crate::expr::Value;
use crate::values::literal;
use crate::yaml::Scalar;

/// Delimiters are looked for in this order. A tab is last, as it may be padding beside another.
const DELIMITERS: [u8; 4] = *b",;|\t";
/// The header is among this many lines that have text.
const SEARCHED_LINES: usize = 16;

#[derive(Clone, Copy)]
pub struct Header {
    /// The header's line starts at this offset.
    pub start: usize,
    pub delimiter: u8,
}

struct Line<'a> {
    text: &'a str,
    start: usize,
    delimiter: u8,
}

/// Finds the header. If no line looks like one, the first is returned so that its errors are shown.
pub fn find(text: &str) -> Header {
    // Excel names the separator in a first line such as `sep=;`.
    let declared = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let declared = declared.filter(|delimiter| DELIMITERS.contains(delimiter));
    let mut next = if declared.is_some() { "sep=;".len() } else { 0 };
    let lines = text[next..].split_inclusive(['\n', '\r']).map(|line| {
        let found = DELIMITERS.into_iter().find(|delimiter| line.as_bytes().contains(delimiter));
        next += line.len();
        Line { text: line, start: next - line.len(), delimiter: declared.or(found).unwrap_or(b',') }
    });
    let has_text = |line: &Line| !line.text.trim_ascii().starts_with('#') && line.width() > 0;
    let lines: Vec<Line> = lines.filter(has_text).take(SEARCHED_LINES + 1).collect();
    let Some(first) = lines.first() else { return Header { start: text.len(), delimiter: b',' } };
    // A first line of names is the header, unless the second cannot be one of its rows.
    let below_title = if first.width() > 1 && first.cells().all(is_column_name) {
        (lines.len() > 2 && replaces_header(first, &lines[1], lines[2].text)).then_some(1)
    } else {
        (1..lines.len() - 1).find(|&at| follows_title(&lines[..at], &lines[at], lines[at + 1].text))
    };
    let Line { start, delimiter, .. } = lines[below_title.unwrap_or(0)];
    Header { start, delimiter }
}

/// Returns whether `header` names the columns of `row`, and all the lines `above` are a title.
fn follows_title(above: &[Line], header: &Line, row: &str) -> bool {
    let (row, width) = (Line { text: row, ..*header }, header.width());
    if !header.could_head(&row) {
        return false;
    }
    // If `header` were a row too, its words would not share a column with numbers or dtypes.
    let heads_values = row.cells().any(is_typed);
    above.iter().all(|line| {
        let is_prose = line.cells().any(|cell| cell.contains(' ') || cell.ends_with(':'));
        let is_one_name = line.width() == 1 && line.cells().all(is_column_name);
        match line.width() < width {
            // A file of one column may hold values such as `A|B`.
            true => heads_values || !is_one_name || header.delimiter != b'|',
            false if is_one_name => row.cells().any(|cell| cell.parse::<f64>().is_ok()),
            false => heads_values && is_prose,
        }
    })
}

/// Returns whether `first` is a title such as `Sweep,H100`, and `second` the real header of `row`.
fn replaces_header(first: &Line, second: &Line, row: &str) -> bool {
    let row = Line { text: row, ..*second };
    let heads = |(name, cell): (&str, &str)| {
        cell.parse::<f64>().is_ok() || name.eq_ignore_ascii_case("dtype") && is_typed(cell)
    };
    // The header of a second file that was appended is no sign of a title.
    let is_new = |name: &str| first.cells().all(|known| !known.eq_ignore_ascii_case(name));
    second.could_head(&row)
        && second.cells().all(is_new)
        && second.cells().zip(row.cells()).any(heads)
}

/// Returns whether the cell is a number, a bool or a dtype.
fn is_typed(cell: &str) -> bool {
    let value = literal(&Scalar::plain(cell, Default::default()));
    !matches!(value, Ok(Value::Name(_) | Value::Text(_)))
}

impl Line<'_> {
    /// Returns the cells that are not blank. A CSV parser would fail on a title's unpaired quote.
    fn cells(&self) -> impl Iterator<Item = &str> {
        let mut is_quoted = false;
        let cells = self.text.split(move |character| {
            is_quoted ^= character == '"';
            !is_quoted && character == char::from(self.delimiter)
        });
        let cells = cells.map(|cell| cell.trim_ascii().trim_matches('"').trim_ascii());
        cells.filter(|cell| !cell.is_empty()).take(crate::limits::AXES + 1)
    }

    fn could_head(&self, row: &Line) -> bool {
        row.width() == self.width() && self.cells().all(|it| is_column_name(it) && !is_typed(it))
    }

    fn width(&self) -> usize {
        self.cells().count()
    }
}
