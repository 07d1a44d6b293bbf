//! Why a binary could not be read.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    /// The file, and the member within it.
    pub place: String,
    /// From the start of `place`.
    pub offset: Option<u64>,
    pub message: String,
}

impl Error {
    pub fn new(place: impl Into<String>, offset: Option<u64>, message: impl Into<String>) -> Self {
        Error { place: place.into(), offset, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.place)?;
        if let Some(offset) = self.offset {
            write!(formatter, "at offset {offset} ({offset:#x}): ")?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
