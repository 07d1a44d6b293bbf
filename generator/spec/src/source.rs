//! Reads a text file that a user wrote, in UTF-8 or in UTF-16 with a byte order mark.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Wording};
use crate::limits;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// Reads a file that is no longer than a spec may be. `remedy` is for an unreadable file.
    pub fn read(path: &Path, remedy: &str) -> Result<Source, Diagnostic> {
        Source::read_at_most(path, limits::SPEC_BYTES, remedy)?
            .ok_or_else(|| too_large(&path.display().to_string()))
    }

    /// Returns `None` if the file is longer than `limit`. `remedy` is for an unreadable file.
    pub fn read_at_most(
        path: &Path,
        limit: usize,
        remedy: impl Into<Wording>,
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
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let line = valid.matches('\n').count() + 1;
            let column = valid.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            let message = format!("{shown}:{line}:{column}: this is not {}", encoding.name());
            return Err(Diagnostic::error(None, message, "save the file as UTF-8"));
        }
        Ok(Some(Source { path: path.to_owned(), text: text.into_owned() }))
    }
}

pub(super) fn too_large(what: &str) -> Diagnostic {
    Diagnostic::error(
        None,
        format!("{what} is larger than the limit of {} MiB", limits::SPEC_BYTES >> 20),
        "describe instances with a `matrix`, move them to a `rows` file, or split the library",
    )
}
