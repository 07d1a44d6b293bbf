//! Reads bytes on demand. Files are not mapped, as every page touched would count as our memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// A range of a file or of memory. Cloning it copies no bytes.
#[derive(Clone, Debug)]
pub struct Blob {
    store: Store,
    start: u64,
    len: u64,
}

#[derive(Clone, Debug)]
enum Store {
    File(Arc<File>),
    /// The file is opened for each read, as a folder may hold more files than can be open at once.
    Path(Arc<Path>),
    Memory(Arc<Vec<u8>>),
}

impl Blob {
    pub fn of_file(file: Arc<File>, start: u64, len: u64) -> Blob {
        Blob { store: Store::File(file), start, len }
    }

    pub fn of_path(path: &Path, len: u64) -> Blob {
        Blob { store: Store::Path(path.into()), start: 0, len }
    }

    pub fn of_bytes(bytes: &[u8]) -> Blob {
        Blob::of_vec(bytes.to_vec())
    }

    pub fn of_vec(bytes: Vec<u8>) -> Blob {
        Blob { len: bytes.len() as u64, store: Store::Memory(bytes.into()), start: 0 }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns `None` if the range does not lie within this blob.
    pub fn slice(&self, offset: u64, len: u64) -> Option<Blob> {
        let is_within = offset.checked_add(len)? <= self.len;
        is_within.then(|| Blob { store: self.store.clone(), start: self.start + offset, len })
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let part = self.slice(offset, buffer.len() as u64).ok_or(io::ErrorKind::UnexpectedEof)?;
        match &self.store {
            Store::File(file) => file.read_exact_at(buffer, part.start),
            Store::Path(path) => File::open(path)?.read_exact_at(buffer, part.start),
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[part.start as usize..][..buffer.len()]);
                Ok(())
            }
        }
    }
}
