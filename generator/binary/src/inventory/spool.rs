//! One nameless temporary file for all that is inflated, so that memory stays small.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use crate::blob::Blob;

/// So that no block of the file system is shared, and each can be freed.
const ALIGNMENT: u64 = 4096;

/// The file, once it is needed, and the end of its last slot.
#[derive(Default)]
pub struct Spool(Mutex<Option<(Arc<File>, u64)>>);

/// Threads fill their slots side by side.
pub struct Slot {
    file: Arc<File>,
    start: u64,
    len: u64,
}

impl Spool {
    pub fn reserve(&self, len: u64) -> io::Result<Slot> {
        let mut state = self.0.lock().expect("nothing panics under this lock");
        let (file, end) = match &mut *state {
            Some(state) => state,
            empty => empty.insert((Arc::new(tempfile::tempfile()?), 0)),
        };
        let start = *end;
        *end += len.next_multiple_of(ALIGNMENT);
        Ok(Slot { file: file.clone(), start, len })
    }
}

impl Slot {
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.start + offset)
    }

    pub fn blob(&self) -> Blob {
        Blob::of_file(self.file.clone(), self.start, self.len)
    }

    /// Gives its space back. Where the file system cannot, that waits for the audit's end.
    pub fn discard(self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, flags, self.start, self.len.next_multiple_of(ALIGNMENT));
        }
    }
}
