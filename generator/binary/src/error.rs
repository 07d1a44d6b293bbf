//! Defines the error for a binary that could not be read.

use std::path::Path;
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    /// The place names the file, and the member within it if there is one.
    pub place: String,
    /// The offset counts from the start of `place`.
    pub offset: Option<u64>,
    pub message: String,
    /// These errors are about other files and members. Each displays on a line of its own.
    pub others: Vec<Error>,
}

impl Error {
    pub fn new(place: impl Into<String>, offset: Option<u64>, message: impl Into<String>) -> Self {
        Error { place: place.into(), offset, message: message.into(), others: Vec::new() }
    }

    pub fn unreadable(path: &Path, cause: io::Error) -> Self {
        Error::new(path.display().to_string(), None, format!("cannot read it: {cause}"))
    }

    /// Fails with the first of `errors`, which carries the others. No errors means success.
    pub fn all(errors: Vec<Error>) -> Result<()> {
        let mut errors = errors.into_iter().flat_map(|mut error| {
            let others = std::mem::take(&mut error.others);
            [error].into_iter().chain(others)
        });
        errors.next().map_or(Ok(()), |first| Err(Error { others: errors.collect(), ..first }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.place)?;
        if let Some(offset) = self.offset {
            write!(formatter, "at offset {offset} ({offset:#x}): ")?;
        }
        formatter.write_str(&self.message)?;
        self.others.iter().try_for_each(|other| write!(formatter, "\n{other}"))
    }
}

impl std::error::Error for Error {}
