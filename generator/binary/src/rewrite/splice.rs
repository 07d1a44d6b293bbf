//! Describes a file as a sequence of ranges of other files, new bytes and zeros.

use std::io::{self, Read, Write};
use std::ops::Range;

use crate::blob::Blob;

const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Splice {
    /// Each part comes with the offset at which it ends. A part of `None` is all zeros.
    parts: Vec<(u64, Option<Blob>)>,
}

impl From<Blob> for Splice {
    fn from(blob: Blob) -> Splice {
        let mut splice = Splice::default();
        splice.push_part(blob.len(), Some(blob));
        splice
    }
}

impl From<&[u8]> for Splice {
    fn from(bytes: &[u8]) -> Splice {
        Blob::of_bytes(bytes).into()
    }
}

impl Splice {
    pub fn zeros(len: u64) -> Splice {
        let mut splice = Splice::default();
        splice.pad_to(len);
        splice
    }

    pub fn len(&self) -> u64 {
        self.parts.last().map_or(0, |(end, _)| *end)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    fn push_part(&mut self, len: u64, blob: Option<Blob>) {
        if len > 0 {
            self.parts.push((self.len() + len, blob));
        }
    }

    pub fn push(&mut self, other: impl Into<Splice>) {
        let start = self.len();
        self.parts.extend(other.into().parts.into_iter().map(|(end, blob)| (start + end, blob)));
    }

    /// Appends zeros until the splice has `len` bytes, which must not be fewer than it has.
    pub fn pad_to(&mut self, len: u64) {
        self.push_part(len - self.len(), None);
    }

    /// Returns the bytes of `range`, which must lie within the splice.
    pub fn slice(&self, range: Range<u64>) -> Splice {
        let mut slice = Splice::default();
        let mut index = self.parts.partition_point(|(end, _)| *end <= range.start);
        while range.start + slice.len() < range.end {
            let (end, blob) = &self.parts[index];
            let next = range.start + slice.len();
            let len = range.end.min(*end) - next;
            let cut = |blob: &Blob| blob.slice(blob.len() - (end - next), len).expect("within it");
            slice.push_part(len, blob.as_ref().map(cut));
            index += 1;
        }
        slice
    }

    /// Lays each patch over the bytes at its offset. Returns `None` if two patches overlap, or if
    /// one passes the end.
    pub fn patched(&self, mut patches: Vec<(u64, Splice)>) -> Option<Splice> {
        patches.retain(|(_, patch)| !patch.is_empty());
        patches.sort_by_key(|(offset, _)| *offset);
        let mut result = Splice::default();
        for (offset, patch) in patches {
            if offset < result.len() || offset.checked_add(patch.len())? > self.len() {
                return None;
            }
            result.push(self.slice(result.len()..offset));
            result.push(patch);
        }
        result.push(self.slice(result.len()..self.len()));
        Some(result)
    }

    pub fn write_to(&self, writer: &mut impl Write) -> io::Result<()> {
        let (mut start, mut chunk) = (0, Vec::new());
        for (end, blob) in &self.parts {
            match blob {
                None => drop(io::copy(&mut io::repeat(0).take(end - start), writer)?),
                Some(blob) => {
                    for offset in (0..blob.len()).step_by(CHUNK_BYTES as usize) {
                        chunk.resize(CHUNK_BYTES.min(blob.len() - offset) as usize, 0);
                        blob.read_at(offset, &mut chunk)?;
                        writer.write_all(&chunk)?;
                    }
                }
            }
            start = *end;
        }
        Ok(())
    }
}
