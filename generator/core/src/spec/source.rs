//! The text of a spec or of a row file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::limits;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// Reads a UTF-8 file, but never more of it than a spec may hold.
    pub fn read(path: &Path) -> Result<Source, Diagnostic> {
        Source::read_at_most(path, limits::SPEC_BYTES, "give the path of a YAML spec")?
            .ok_or_else(|| too_large(&path.display().to_string()))
    }

    /// `None` if the file is longer than `limit`. `remedy` is for a file that cannot be read.
    pub(super) fn read_at_most(
        path: &Path,
        limit: usize,
        remedy: &str,
    ) -> Result<Option<Source>, Diagnostic> {
        let shown = path.display();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                Diagnostic::error(None, format!("cannot read {shown}: {error}"), remedy)
            })?;
        if bytes.len() > limit {
            return Ok(None);
        }
        let not_utf8 = |message: String| Diagnostic::error(None, message, "save the file as UTF-8");
        if let Some(encoding) = wide_encoding(&bytes) {
            return Err(not_utf8(format!("{shown}:1:1: the file is {encoding}, not UTF-8")));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let valid = String::from_utf8_lossy(valid);
            let line = valid.matches('\n').count() + 1;
            let column = valid.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            not_utf8(format!("{shown}:{line}:{column}: the byte {:#04x} is not UTF-8", rest[0]))
        })?;
        Ok(Some(Source { path: path.to_owned(), text }))
    }
}

pub(super) fn too_large(what: &str) -> Diagnostic {
    Diagnostic::error(
        None,
        format!("{what} is larger than the limit of {} MiB", limits::SPEC_BYTES >> 20),
        "describe instances with a `matrix`, move them to a `rows` file, or split the library",
    )
}

/// Tells by a byte order mark, or by the zeros around a first character in ASCII.
fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=255, 0, 1..=255, 0, ..]
        | [0, 1..=255, 0, 1..=255, ..] => Some("UTF-16"),
        _ => None,
    }
}
