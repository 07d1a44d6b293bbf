//! Keeps copies of a call's random arguments on the device, so that no timed call finds any in the
//! cache.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use kernsmith_harness::{ALIGNMENT, Buffer, Number, Values, element_bytes};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use crate::Gpu;

const MOST_SLOTS: usize = 64;
const MOST_BYTES: usize = 1 << 30;
/// This many guard bytes lie before and after each part.
const GUARD_BYTES: usize = 4 * ALIGNMENT;
/// Random elements repeat with this period, a prime.
const PERIOD: usize = 65_521;
const TOO_LARGE: &str = "this problem does not fit; make the kernel's `problems` smaller";

pub struct Part {
    pub name: String,
    pub dtype: Dtype,
    pub bytes: usize,
    /// The part's random elements lie within these bounds. Without bounds, they are those that
    /// `bench` would use.
    pub bounds: Option<[f64; 2]>,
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

pub struct Slots<'a> {
    gpu: &'a Gpu,
    /// Each part comes with its offset in a slot. The trusted parts come last.
    pub parts: Vec<(Part, usize)>,
    pub count: usize,
    slot_bytes: usize,
    /// The buffer holds the slots, and then one more that no call touches.
    buffer: Buffer<'a>,
}

impl<'a> Slots<'a> {
    pub fn new(gpu: &'a Gpu, parts: Vec<Part>) -> Result<Self> {
        ensure!(parts.iter().all(|part| part.bytes < 1 << 48), TOO_LARGE);
        let mut slot_bytes = GUARD_BYTES;
        let place = |part: Part| {
            let start = slot_bytes;
            slot_bytes += part.bytes.next_multiple_of(ALIGNMENT) + GUARD_BYTES;
            (part, start)
        };
        let parts: Vec<_> = parts.into_iter().map(place).collect();
        let count = (MOST_BYTES / slot_bytes).clamp(1, MOST_SLOTS);
        let buffer = Buffer::new(gpu, (count + 1) * slot_bytes).context(TOO_LARGE)?;

        let mut rng = Rng::with_seed(0);
        let mut guard = [0; GUARD_BYTES];
        rng.fill(&mut guard);
        buffer.write(0, &guard)?;
        gpu.repeat(&buffer, 0, GUARD_BYTES, slot_bytes)?;
        for (part, start) in parts.iter().filter(|(part, _)| part.bytes > 0) {
            let block = part.random_block(&mut rng);
            buffer.write(*start, &block)?;
            gpu.repeat(&buffer, *start, block.len(), part.bytes)?;
        }
        gpu.repeat(&buffer, 0, slot_bytes, buffer.bytes())?;
        Ok(Slots { gpu, parts, count, slot_bytes, buffer })
    }

    pub fn addresses(&self, slot: usize) -> Vec<u64> {
        let base = self.buffer.address() + (slot * self.slot_bytes) as u64;
        self.parts.iter().map(|(_, start)| base + *start as u64).collect()
    }

    /// Returns whether a call's time could depend on the calls before it.
    pub fn has_state(&self) -> bool {
        self.parts.iter().any(|(part, _)| part.access == Access::Mutable)
    }

    /// Undoes what calls did to the first `count` slots.
    pub fn restore(&self, count: usize) -> Result<()> {
        let (untouched, bytes) = (self.count * self.slot_bytes, self.compared_bytes());
        (0..count).try_for_each(|slot| {
            self.gpu.copy_within(&self.buffer, untouched, slot * self.slot_bytes, bytes)
        })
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
    fn random_block(&self, rng: &mut Rng) -> Vec<u8> {
        let dtype = if self.dtype.bits() < 8 { Dtype::U8 } else { self.dtype };
        let size = element_bytes(dtype);
        let mut block = vec![0; self.bytes.min(PERIOD * size)];
        for element in block.chunks_exact_mut(size) {
            let number = match self.bounds {
                None => Values::typical(dtype, rng),
                Some([least, most]) if dtype.is_integer() || dtype == Dtype::Bool => {
                    Number::Int(rng.i128(least as i128..=most as i128))
                }
                Some([least, most]) => {
                    let [re, im] = [(); 2].map(|()| least + rng.f64() * (most - least));
                    Number::Complex(Complex64::new(re, im))
                }
            };
            number.store(dtype, element);
        }
        block
    }
}
