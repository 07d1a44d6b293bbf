//! Reads rows from a JSON array of objects, alone or in `{"version": 1, "rows": [...]}`.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Size;
use super::table::Table;
use crate::diagnostic::{Diagnostic, suggest};
use crate::limits;

const VERSION: u64 = 1;
const WRAPPER_KEYS: [&str; 2] = ["version", "rows"];
const SHAPE: &str = r#"write one array of objects: `[{"dtype": "f16", "block": 128}, ...]`"#;

pub fn read(table: &mut Table, used: &mut Size) -> Result<(), Diagnostic> {
    used.spend(Size { values: count_values(table)?, ..Size::default() })?;
    let root = parse(table, table.text)?;
    let array = match entries(table, root)? {
        Some(wrapper) => unwrap(table, root, &wrapper)?,
        None => root,
    };
    if !array.get().starts_with('[') {
        return Err(refuse(table, array, "the rows are not an array", SHAPE));
    }
    let rows: Vec<&RawValue> = parse(table, array.get())?;
    used.spend(Size { rows: rows.len(), ..Size::default() })?;
    for row in rows {
        match entries(table, row)? {
            Some(entries) if !entries.is_empty() => cells(table, "", &entries)?,
            _ => table.error(range(table, row.get()), "a row is an object of axes", SHAPE),
        }
        table.end_row(range(table, row.get()));
        if table.is_full() {
            break;
        }
    }
    Ok(())
}

/// Estimates the number of values by counting commas, so that a huge file is refused unparsed.
fn count_values(table: &Table) -> Result<usize, Diagnostic> {
    let (mut commas, mut depth, mut in_string) = (0, 0_usize, false);
    let mut bytes = table.text.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            b',' => commas += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'[' | b'{' if depth < limits::NESTING => depth += 1,
            b'[' | b'{' => return Err(crate::yaml::too_deep(table.span(offset..offset + 1))),
            _ => {}
        }
    }
    Ok(commas)
}

fn unwrap<'a>(
    table: &mut Table,
    root: &RawValue,
    wrapper: &[Entry<'a>],
) -> Result<&'a RawValue, Diagnostic> {
    let find = |name| wrapper.iter().find(|(key, _)| text(key) == name).map(|(_, value)| *value);
    // The version is checked first, because a newer format may have any keys.
    if let Some(version) = find("version") {
        let written = text(version);
        match written.strip_suffix(".0").unwrap_or(&written).parse::<u64>() {
            Ok(VERSION) => {}
            Ok(newer @ 2..) => {
                let message = format!(
                    "these rows are in format {newer}, but this Kernsmith reads format {VERSION}"
                );
                return Err(refuse(table, version, &message, "upgrade Kernsmith"));
            }
            _ => return Err(refuse(table, version, "this is not a format's number", "write `1`")),
        }
    }
    let rows =
        find("rows").ok_or_else(|| refuse(table, root, "this object has no `rows`", SHAPE))?;
    for (index, (key, _)) in wrapper.iter().enumerate() {
        let name = text(key);
        if !WRAPPER_KEYS.contains(&&*name) {
            let message = format!("unknown key `{name}`");
            return Err(refuse(table, key, &message, &suggest(&name, WRAPPER_KEYS)));
        } else if wrapper[..index].iter().any(|(earlier, _)| text(earlier) == name) {
            return Err(refuse(
                table,
                key,
                &format!("the key `{name}` appears twice"),
                "remove one",
            ));
        }
    }
    Ok(rows)
}

/// Adds an object's cells to the table. A nested object's fields become columns `prefix.field`.
fn cells(table: &mut Table, prefix: &str, object: &[Entry]) -> Result<(), Diagnostic> {
    for (key, value) in object {
        let name =
            if prefix.is_empty() { text(key) } else { format!("{prefix}.{}", text(key)).into() };
        let (name_at, at) = (range(table, key.get()), range(table, value.get()));
        match entries(table, value)? {
            _ if table.is_full() => break,
            Some(fields) if !fields.is_empty() && !name.is_empty() => cells(table, &name, &fields)?,
            None if value.get().starts_with('[') => {
                let remedy = r#"give each value its own row, or name them: `{"m": 128, "n": 64}`"#;
                table.error(at, "a row's value cannot be a list", remedy);
            }
            fields => {
                let is_missing = fields.is_some() || value.get() == "null";
                let column = table.column(&name, name_at.clone())?;
                table.cell(column, name_at, &if is_missing { "".into() } else { text(value) }, at);
            }
        }
    }
    Ok(())
}

/// Returns a string's content, or any other value as it is written.
fn text(value: &RawValue) -> std::borrow::Cow<'_, str> {
    let written = value.get();
    match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        // Half a surrogate pair has no text: it is read as a control character, and refused.
        Some(_) => serde_json::from_str(written).unwrap_or_else(|_| format!("{written}\0")).into(),
        None => written.into(),
    }
}

/// Returns where `part`, which must be a slice of the file's text, lies in that text.
fn range(table: &Table, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - table.text.as_ptr().addr();
    start..start + part.len()
}

fn refuse(table: &Table, value: &RawValue, message: &str, remedy: &str) -> Diagnostic {
    Diagnostic::error(table.span(range(table, value.get())), message, remedy)
}

fn parse<'a, T: Deserialize<'a>>(table: &Table, part: &'a str) -> Result<T, Diagnostic> {
    serde_json::from_str(part).map_err(|error| {
        let lines = part.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let offset = (0..=offset.min(part.len())).rfind(|&index| part.is_char_boundary(index));
        let start = range(table, part).start + offset.unwrap_or(0);
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        let remedy = format!("{SHAPE}; JSON has no comments, final commas, single quotes or NaN");
        Diagnostic::error(table.span(start..start), format!("invalid JSON: {cause}"), remedy)
    })
}

/// A key and its value. Both are slices of the file's text, which gives their positions.
type Entry<'a> = (&'a RawValue, &'a RawValue);

/// Returns an object's entries in order and with any repeats, or `None` for any other value.
fn entries<'a>(table: &Table, value: &'a RawValue) -> Result<Option<Vec<Entry<'a>>>, Diagnostic> {
    let object = value.get().starts_with('{').then(|| parse(table, value.get()));
    Ok(object.transpose()?.map(|Object(entries)| entries))
}

struct Object<'a>(Vec<Entry<'a>>);

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
