//! Keeps copies of a call's random arguments on the device, between guards. Timing takes several,
//! so that no call finds its arguments in the cache.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use kernsmith_harness::{ALIGNMENT, Buffer, Device};
use kernsmith_spec::dtype::Dtype;

use crate::random_data::Draw;

const MOST_SLOTS: usize = 64;
const MOST_BYTES: usize = 1 << 30;
/// This many guard bytes lie before and after each part.
pub const GUARD_BYTES: usize = 2 * ALIGNMENT;
const TOO_LARGE: &str = "this problem does not fit; make the kernel's `problems` smaller";

pub struct Part {
    pub name: String,
    pub dtype: Dtype,
    pub bytes: usize,
    pub draw: Draw,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The part is a family's input. It is not compared, since `verify`'s cases show that it stays
    /// as it is.
    Trusted,
    /// The kernel only writes the part.
    Output,
    /// A user's kernel must leave the part as it is.
    Constant,
    /// A user's kernel may both read and write the part.
    Mutable,
}

impl Access {
    pub fn is_written(self) -> bool {
        matches!(self, Access::Output | Access::Mutable)
    }
}

pub struct Slots<'a> {
    /// Each part comes with its offset in a slot. The trusted parts come last.
    pub parts: Vec<(Part, usize)>,
    pub count: usize,
    pub slot_bytes: usize,
    /// The buffer holds the slots, and then one more that no call touches.
    pub buffer: Buffer<'a>,
}

impl<'a> Slots<'a> {
    /// Makes as many slots as timing needs.
    pub fn new(device: &'a dyn Device, parts: Vec<Part>) -> Result<Self> {
        Slots::at_most(MOST_SLOTS, device, parts, 0)
    }

    /// Makes one slot, which is enough for a check.
    pub fn single(device: &'a dyn Device, parts: Vec<Part>, seed: u64) -> Result<Self> {
        Slots::at_most(1, device, parts, seed)
    }

    fn at_most(most: usize, device: &'a dyn Device, parts: Vec<Part>, seed: u64) -> Result<Self> {
        ensure!(parts.iter().all(|part| part.bytes < 1 << 48), TOO_LARGE);
        let mut slot_bytes = 0;
        let place = |part: Part| {
            let start = slot_bytes + GUARD_BYTES;
            slot_bytes = start + part.bytes.next_multiple_of(ALIGNMENT) + GUARD_BYTES;
            (part, start)
        };
        let parts: Vec<_> = parts.into_iter().map(place).collect();
        let count = (MOST_BYTES / slot_bytes.max(1)).clamp(1, most);
        let buffer = Buffer::new(device, (count + 1) * slot_bytes).context(TOO_LARGE)?;

        let rng = &mut Rng::with_seed(seed);
        for (part, start) in &parts {
            let padding = part.bytes.next_multiple_of(ALIGNMENT) - part.bytes;
            buffer.write(start - GUARD_BYTES, &part.guard(GUARD_BYTES, rng))?;
            buffer.write(start + part.bytes, &part.guard(padding + GUARD_BYTES, rng))?;
            let block = part.draw.block(part.dtype, part.bytes, rng);
            buffer.write(*start, &block)?;
            buffer.repeat(*start, block.len(), part.bytes)?;
        }
        buffer.repeat(0, slot_bytes, (count + 1) * slot_bytes)?;
        Ok(Slots { parts, count, slot_bytes, buffer })
    }

    pub fn addresses(&self, slot: usize) -> Vec<u64> {
        let base = self.buffer.address() + (slot * self.slot_bytes) as u64;
        self.parts.iter().map(|(_, start)| base + *start as u64).collect()
    }

    /// Returns whether a call's time could depend on the calls before it.
    pub fn has_state(&self) -> bool {
        self.parts.iter().any(|(part, _)| part.access == Access::Mutable)
    }

    /// Returns how many calls one sample may make. Slots are used again only if there are few, and
    /// so together far larger than the cache.
    pub fn most_calls(&self) -> usize {
        if self.has_state() { self.count } else { MOST_SLOTS }
    }

    /// Undoes what calls did to the first `count` slots.
    pub fn restore(&self, count: usize) -> Result<()> {
        let (untouched, bytes) = (self.count * self.slot_bytes, self.compared_bytes());
        (0..count)
            .try_for_each(|slot| self.buffer.copy_within(untouched, slot * self.slot_bytes, bytes))
    }

    fn compared_bytes(&self) -> usize {
        let trusted = self.parts.iter().find(|(part, _)| part.access == Access::Trusted);
        trusted.map_or(self.slot_bytes, |(_, start)| *start)
    }

    /// Reads the first slot, up to its trusted parts. `bytes` must be empty, or hold an earlier
    /// result.
    pub fn read_compared(&self, bytes: &mut Vec<u8>) -> Result<()> {
        if bytes.is_empty() {
            *bytes = vec![0; self.compared_bytes()];
        }
        self.buffer.read(0, bytes)
    }

    /// Reads the same range as `read_compared`, as it is before any call.
    pub fn read_untouched(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.compared_bytes()];
        self.buffer.read(self.count * self.slot_bytes, &mut bytes)?;
        Ok(bytes)
    }
}

impl Part {
    /// Around floats that are only read, the guards are NaNs, so that a read of one shows in the
    /// result. Around floats that are written they are ordinary, so that `+=` changes them.
    fn guard(&self, bytes: usize, rng: &mut Rng) -> Vec<u8> {
        let is_float =
            !self.dtype.is_integer() && self.dtype != Dtype::Bool && self.dtype.bits() >= 8;
        match (is_float, self.access.is_written()) {
            (true, false) => vec![0xff; bytes],
            (true, true) => Draw::Uniform([1.0, 2.0]).block(self.dtype, bytes, rng),
            (false, _) => (0..bytes).map(|_| rng.u8(..)).collect(),
        }
    }
}
