//! Keeps all unpacked members in one nameless temporary file, so that memory use stays small.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use crate::blob::Blob;

/// Slots are aligned so that no two share a file system block, and each can be freed alone.
const ALIGNMENT: u64 = 4096;

/// The temporary file, made on first use, and the offset at which its last slot ends.
#[derive(Default)]
pub struct Spool(Mutex<Option<(Arc<File>, u64)>>);

/// One member's range of the file. Threads may fill their slots at the same time.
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

    /// Frees the slot's disk space. If the file system cannot, it is freed when the audit ends.
    pub fn discard(&self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, flags, self.start, self.len.next_multiple_of(ALIGNMENT));
        }
    }
}
