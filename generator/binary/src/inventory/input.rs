//! Reads ranges of one file or archive member, and makes errors that point into it.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::format::{self, Format};
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::limits;

/// A file, or a member of an archive or a package, that is being read.
#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub data: Blob,
    /// A member of a static library has its own file name here.
    pub member: Option<String>,
    pub is_compressed: bool,
    /// The depth counts the archives and packages around this input.
    pub depth: u32,
}

impl Input {
    pub fn new(name: impl Into<String>, data: Blob) -> Input {
        Input { name: name.into(), data, member: None, is_compressed: false, depth: 0 }
    }

    /// Opens a regular file, which stays open as long as the result.
    pub fn open(path: &Path) -> Result<Input> {
        let name = path.display().to_string();
        let unreadable = |cause| Error::unreadable(path, cause);
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::new(name, None, "it is not a regular file; copy it to one first"));
        }
        let file = File::open(path).map_err(unreadable)?;
        Ok(Input::new(name, Blob::of_file(Arc::new(file), 0, metadata.len())))
    }

    pub fn len(&self) -> u64 {
        self.data.len()
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    pub fn error(&self, offset: u64, message: impl Into<String>) -> Error {
        Error::new(&self.name, Some(offset), message)
    }

    pub fn corrupt(&self, offset: u64, cause: impl Display) -> Error {
        let remedy = "the file is truncated or corrupt, so build or fetch it again";
        self.error(offset, format!("{cause}; {remedy}"))
    }

    pub fn limit(&self, offset: u64, what: &str, bytes: u64, limit: u64) -> Result<()> {
        limits::check(what, bytes, limit).map_err(|message| self.error(offset, message))
    }

    /// Returns the range of `len` bytes at `offset`, or an error about `what` if that passes `end`.
    pub fn span(&self, offset: u64, len: u64, end: u64, what: impl Display) -> Result<Range<u64>> {
        match offset.checked_add(len) {
            Some(stop) if stop <= end => Ok(offset..stop),
            _ => {
                let left = end.saturating_sub(offset);
                Err(self.corrupt(offset, format!("{what} needs {len} bytes, and {left} are left")))
            }
        }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_into(range.start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let failed = |cause| self.error(offset, format!("cannot read it: {cause}"));
        self.data.read_at(offset, buffer).map_err(failed)
    }

    /// Reads something whose size the file declares, after checking that size against the limit.
    pub fn table(&self, offset: u64, len: u64, what: &str) -> Result<Vec<u8>> {
        let range = self.span(offset, len, self.len(), what)?;
        self.limit(offset, what, len, limits::TABLE_BYTES)?;
        self.read(range)
    }

    pub fn first_nonzero(&self, range: Range<u64>) -> Result<Option<u64>> {
        const STEP: u64 = 1024;
        for start in range.clone().step_by(STEP as usize) {
            let bytes = self.read(start..range.end.min(start + STEP))?;
            if let Some(index) = bytes.iter().position(|byte| *byte != 0) {
                return Ok(Some(start + index as u64));
            }
        }
        Ok(None)
    }

    pub fn format(&self) -> Result<Format> {
        Ok(Format::of(&format::head(self)?))
    }

    /// Narrows the input to `range`, which must lie within it.
    pub fn part(&self, range: Range<u64>) -> Input {
        let data = self.data.slice(range.start, range.end - range.start);
        Input { data: data.expect("a span of this input"), ..self.clone() }
    }

    pub fn reader(&self) -> Reader {
        Reader { data: self.data.clone(), position: 0 }
    }
}

/// A reader with its own position, so that threads can share a file.
#[derive(Clone)]
pub struct Reader {
    data: Blob,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.data.len().saturating_sub(self.position).min(buffer.len() as u64);
        if count > 0 {
            self.data.read_at(self.position, &mut buffer[..count as usize])?;
            self.position += count;
        }
        Ok(count as usize)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.data.len().checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Decodes `bytes` up to the first NUL.
pub fn text(bytes: &[u8]) -> String {
    let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}
