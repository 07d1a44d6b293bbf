//! Takes members out of compressed packages, within the limits, and reads each as a file.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use super::bare::PTX_SIGNATURE;
use super::breakdown::Purpose;
use super::format::{self, Format};
use super::found::Found;
use super::input::Input;
use super::spool::{Slot, Spool};
use crate::blob::Blob;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Progress;

const CHUNK_BYTES: u64 = 256 << 10;

/// The state that all the packages within one file share.
pub struct Unpacker<'a> {
    spool: &'a Spool,
    progress: &'a dyn Progress,
    declared_bytes: AtomicU64,
}

pub struct Unpacked {
    name: String,
    bytes: u64,
    /// A small text file that holds no device code is not stored, and so has no slot.
    slot: Option<Slot>,
}

impl Unpacked {
    /// Returns the member's contents, which are empty if it was not stored.
    pub fn input(&self, package: &Input) -> Input {
        let data = self.slot.as_ref().map_or(Blob::of_bytes(&[]), Slot::blob);
        Input { is_compressed: true, depth: package.depth + 1, ..Input::new(&self.name, data) }
    }
}

impl<'a> Unpacker<'a> {
    pub fn new(spool: &'a Spool, progress: &'a dyn Progress) -> Self {
        Unpacker { spool, progress, declared_bytes: AtomicU64::new(0) }
    }

    /// Returns the progress bar for `package`. Only the outermost compressed package moves it.
    pub fn progress_of(&self, package: &Input) -> &'a dyn Progress {
        if package.is_compressed { &() } else { self.progress }
    }

    /// Checks the size that `package` declares at `offset` against the limits.
    pub fn declare(&self, package: &Input, offset: u64, what: &str, bytes: u64) -> Result<()> {
        package.limit(offset, what, bytes, limits::MEMBER_BYTES)?;
        let total = self.declared_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        package.limit(offset, "the package", total, limits::PACKAGE_BYTES)
    }

    /// Copies a member into the spool. `contents` must give exactly `bytes`.
    pub fn unpack(
        &self,
        name: String,
        bytes: u64,
        mut contents: impl Read,
        corrupt: impl Fn(io::Error) -> Error,
    ) -> Result<Unpacked> {
        let no_room = |cause| {
            let remedy = "set TMPDIR to a folder with room for the unpacked package";
            let message = format!("cannot write it to a temporary file: {cause}; {remedy}");
            Error::new(&name, None, message)
        };
        let (mut chunk, mut slot, mut done) = (Vec::new(), None, 0);
        while done < bytes {
            chunk.resize(CHUNK_BYTES.min(bytes - done) as usize, 0);
            contents.read_exact(&mut chunk).map_err(&corrupt)?;
            if done == 0 && (bytes > CHUNK_BYTES || !is_plain_text(&chunk)) {
                slot = Some(self.spool.reserve(bytes).map_err(no_room)?);
            }
            if let Some(slot) = &slot {
                slot.write_at(done, &chunk).map_err(no_room)?;
            }
            done += chunk.len() as u64;
        }
        // The decoder checks its CRC only when a read reaches the end.
        if contents.read(&mut [0]).map_err(&corrupt)? != 0 {
            return Err(corrupt(io::Error::other(format!("it is longer than its {bytes} bytes"))));
        }
        Ok(Unpacked { name, bytes, slot })
    }

    pub fn read(&self, package: &Input, member: Unpacked) -> Result<Found> {
        let Some(slot) = &member.slot else {
            return Ok(Found::of(Purpose::OtherFiles, member.bytes));
        };
        let found = format::read(&member.input(package), self);
        if !found.as_ref().is_ok_and(|found| !found.binaries.is_empty()) {
            slot.discard();
        }
        found
    }
}

fn is_plain_text(whole: &[u8]) -> bool {
    let head = &whole[..whole.len().min(format::HEAD_BYTES as usize)];
    Format::of(head) == Format::Unknown
        && memchr::memchr(0, whole).is_none()
        && memchr::memmem::find(whole, PTX_SIGNATURE).is_none()
}

/// A reader that advances a progress bar by the bytes that pass through it.
pub struct ProgressReader<'a, R>(pub R, pub &'a dyn Progress);

impl<R: Read> Read for ProgressReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.advance(*count as u64))
    }
}
