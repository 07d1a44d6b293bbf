//! Reads a kernel's `rows`: a JSON or CSV file that stands in place of a matrix.

mod column;
mod csv;
mod header;
mod json;
mod letter_case;
mod table;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use table::Table;

use super::reader::Reader;
use super::yaml::{Kind, Node};
use super::{Product, Source, Sources, Spec};
use crate::diagnostic::{Diagnostic, Span, Wording, example};
use crate::{limits, wording};

/// The row files of one spec, which share the limits.
pub struct RowFiles<'a> {
    sources: &'a mut Sources,
    home: &'a Path,
    /// Kernels that name one file share its spans, so that its errors are reported once.
    spans: HashMap<PathBuf, Span>,
    used: Size,
}

/// What the row files have used of the limits. A file counts once for each kernel that reads it.
#[derive(Default)]
struct Size {
    bytes: u64,
    rows: usize,
    values: usize,
}

impl<'a> RowFiles<'a> {
    pub fn new(sources: &'a mut Sources, home: &'a Path) -> Self {
        RowFiles { sources, home, spans: HashMap::new(), used: Size::default() }
    }

    /// Adds the file to the sources if it is new, and returns the span of its whole text.
    fn open(&mut self, path: &Path) -> Result<Span, Diagnostic> {
        let remedy =
            wording!("name a JSON or CSV file; a relative path starts at {}", Wording::home());
        if let Ok(metadata) = path.metadata() {
            // Opening a pipe would wait for ever.
            if !metadata.is_file() {
                let message = format!("{} is not a file", path.display());
                return Err(Diagnostic::error(None, message, remedy));
            }
            self.used.spend(Size { bytes: metadata.len(), ..Size::default() })?;
        }
        if let Some(span) = self.spans.get(path) {
            return Ok(*span);
        }
        let source =
            Source::read_at_most(path, limits::ROW_FILE_BYTES, remedy)?.ok_or_else(too_large)?;
        let length = source.text.len();
        let start = self.sources.add(source);
        Ok(*self.spans.entry(path.to_owned()).or_insert(Span { start, end: start + length }))
    }
}

impl Size {
    fn spend(&mut self, more: Size) -> Result<(), Diagnostic> {
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.rows += more.rows;
        self.values += more.values;
        if self.bytes > limits::ROW_FILE_BYTES as u64 {
            Err(too_large())
        } else if self.rows as u64 > limits::ROWS {
            Err(too_many(&format!("{} rows", limits::ROWS)))
        } else if self.values > limits::ROW_VALUES {
            Err(too_many(&format!("{} values", limits::ROW_VALUES)))
        } else {
            Ok(())
        }
    }
}

fn too_large() -> Diagnostic {
    too_many(&format!("{} MiB", limits::ROW_FILE_BYTES >> 20))
}

fn too_many(limit: &str) -> Diagnostic {
    Diagnostic::error(
        None,
        format!("this file takes the spec's row files past the limit of {limit}"),
        "leave out the rows and columns that no kernel needs, or split the library",
    )
}

impl Reader<'_> {
    pub fn rows(&mut self, node: &Node, files: &mut RowFiles) -> Option<Vec<Product>> {
        if matches!(node.kind, Kind::List(_) | Kind::Map(_)) {
            let remedy = wording!(
                "write {}; rows in the spec are a list under `matrix`",
                example("rows: tuned.csv")
            );
            self.error(node.span, "`rows` is the path of one file", remedy);
            return None;
        }
        let path = files.home.join(self.path(node, "rows: tuned.csv")?);
        let read = files.open(&path).and_then(|whole| {
            let body = files.sources.text(whole);
            let mut table = Table::new(body, whole.start, self);
            let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
                || starts_like_json(body);
            let read = if is_json { json::read } else { csv::read };
            read(&mut table, &mut files.used)?;
            table.finish()
        });
        // An error about the file as a whole is reported where the spec names the file.
        self.take(
            read.map_err(|error| Diagnostic { span: error.span.or(Some(node.span)), ..error }),
        )?
    }
}

/// Tells JSON from a CSV whose title starts with a bracket, as in `[autotune] best tiles`.
fn starts_like_json(text: &str) -> bool {
    let text = text.trim();
    let is_title = |(tag, rest): (&str, &str)| !tag.contains(['{', '\n']) && rest.contains('\n');
    text.starts_with('{') || text.starts_with('[') && !text.split_once(']').is_some_and(is_title)
}

/// Lets a header say `DTYPE` where its kernel says `dtype`.
pub fn match_letter_case(spec: &mut Spec) {
    let spec_bytes = spec.sources.spec().text.len();
    for kernel in &mut spec.kernels {
        if kernel.matrix.first().is_some_and(|row| row.span.start > spec_bytes) {
            letter_case::match_columns(kernel, &spec.lets);
        }
    }
}
