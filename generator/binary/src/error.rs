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
    /// What is wrong with other files and members. Each displays on a line of its own.
    pub others: Vec<Error>,
}

impl Error {
    pub fn new(place: impl Into<String>, offset: Option<u64>, message: impl Into<String>) -> Self {
        Error { place: place.into(), offset, message: message.into(), others: Vec::new() }
    }

    /// The first with all the others, if there is any.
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
