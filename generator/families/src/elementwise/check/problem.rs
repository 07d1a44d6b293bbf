//! Checks one of the spec's `problems`, which may be far too large to evaluate on the host.
//!
//! The inputs repeat with a prime period, so the reference evaluates one period, and the tensors
//! cross to and from the device in blocks. Results that depend on the coordinates do not repeat, so
//! only a sample of a large problem's is compared.

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{
    Buffer, Device, GUARD_BYTES, Mismatch, Number, Tensor, coordinates, element_bytes,
    first_difference, stray_write,
};
use kernsmith_spec::dtype::Dtype;

use super::checker::{Checker, poison};
use crate::common::formula::Formula;
use crate::common::reference::Expected;

const PERIOD: usize = 4099;
const PERIODS_PER_BLOCK: usize = 256;
const SAMPLED_ELEMENTS: usize = 1 << 17;

/// Holds a dense tensor that holds one period over and over, between guards.
struct Repeating<'a> {
    buffer: Buffer<'a>,
    dtype: Dtype,
    bytes: usize,
    block: Vec<u8>,
    guard: [u8; GUARD_BYTES],
}

impl<'a> Repeating<'a> {
    fn new(
        device: &'a dyn Device,
        dtype: Dtype,
        elements: usize,
        period: &[u8],
        rng: &mut Rng,
    ) -> Result<Self> {
        let bytes = elements.saturating_mul(element_bytes(dtype));
        let buffer = Buffer::new(device, bytes.saturating_add(2 * GUARD_BYTES))
            .context("this problem does not fit; make the kernel's `problems` smaller")?;
        let block = period.repeat(elements.div_ceil(PERIOD).clamp(1, PERIODS_PER_BLOCK));
        let mut guard = [0; GUARD_BYTES];
        rng.fill(&mut guard);
        let tensor = Repeating { buffer, dtype, bytes, block, guard };
        for (offset, contents) in tensor.guards().chain(tensor.blocks()) {
            tensor.buffer.write(offset, contents)?;
        }
        Ok(tensor)
    }

    fn guards(&self) -> impl Iterator<Item = (usize, &[u8])> {
        [0, GUARD_BYTES + self.bytes].into_iter().map(|offset| (offset, &self.guard[..]))
    }

    fn blocks(&self) -> impl Iterator<Item = (usize, &[u8])> {
        (0..self.bytes).step_by(self.block.len()).map(|start| {
            (GUARD_BYTES + start, &self.block[..self.block.len().min(self.bytes - start)])
        })
    }

    /// Returns the offset, from the first element, of the first byte on the device that differs
    /// from `parts`.
    fn changed<'p>(&self, parts: impl Iterator<Item = (usize, &'p [u8])>) -> Result<Option<i64>> {
        let mut now = Vec::new();
        for (offset, contents) in parts {
            now.resize(contents.len(), 0);
            self.buffer.read(offset, &mut now).context("the kernel failed")?;
            if let Some(byte) = first_difference(contents, &now) {
                return Ok(Some((offset + byte) as i64 - GUARD_BYTES as i64));
            }
        }
        Ok(None)
    }

    /// Returns the position and value of the first element that the reference does not accept.
    fn first_wrong(&self, expected: &[Expected]) -> Result<Option<(usize, Number)>> {
        let size = element_bytes(self.dtype);
        let (mut block, mut accepted) = (Vec::new(), Vec::new());
        for (offset, contents) in self.blocks() {
            block.resize(contents.len(), 0);
            self.buffer.read(offset, &mut block)?;
            for (index, period) in block.chunks(PERIOD * size).enumerate() {
                if accepted.starts_with(period) {
                    continue;
                }
                let numbers = period.chunks(size).map(|bytes| Number::load(self.dtype, bytes));
                let mut numbers = numbers.enumerate();
                if let Some((at, got)) = numbers.find(|&(at, got)| !expected[at].accepts(got)) {
                    return Ok(Some(((offset - GUARD_BYTES) / size + index * PERIOD + at, got)));
                }
                accepted = period.to_vec();
            }
        }
        Ok(None)
    }

    /// Works like `first_wrong`, for the last element and for every `step`-th before it.
    fn first_wrong_sample(
        &self,
        step: usize,
        expected: impl Fn(usize) -> Result<Expected>,
    ) -> Result<Option<(usize, Number)>> {
        let size = element_bytes(self.dtype);
        let mut positions =
            ((self.bytes / size).saturating_sub(1) % step..).step_by(step).peekable();
        let mut block = Vec::new();
        for (offset, contents) in self.blocks() {
            block.resize(contents.len(), 0);
            self.buffer.read(offset, &mut block)?;
            let first = (offset - GUARD_BYTES) / size;
            while let Some(position) = positions.next_if(|it| (it - first) * size < block.len()) {
                let got = Number::load(self.dtype, &block[(position - first) * size..]);
                if !expected(position)?.accepts(got) {
                    return Ok(Some((position, got)));
                }
            }
        }
        Ok(None)
    }
}

/// Gives the bytes of one period of a tensor, each of whose elements `write` fills in.
fn period_bytes(dtype: Dtype, write: impl Fn(usize, &mut [u8])) -> Vec<u8> {
    let mut bytes = vec![0; PERIOD * element_bytes(dtype)];
    bytes.chunks_mut(element_bytes(dtype)).enumerate().for_each(|(at, element)| write(at, element));
    bytes
}

pub fn check(checker: &Checker, shape: &[i64], rng: &mut Rng) -> Result<Option<Mismatch>> {
    let (Formula { inputs, outputs, .. }, device) = (checker.formula, checker.shared.device);
    let mismatch = |what: String| Mismatch::new(format!("problem {shape:?}"), what);
    let elements = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent as _));

    let element = |_| checker.values.iter().map(|it| it.elements.random(rng)).collect();
    let numbers: Vec<Vec<Number>> = (0..PERIOD).map(element).collect();
    let expected =
        |position: usize| checker.expected(&numbers[position % PERIOD], shape, position, None);
    let first_period: Vec<_> = (0..PERIOD.min(elements)).map(expected).collect::<Result<_>>()?;
    let poisoned = outputs.iter().enumerate().map(|(output, &dtype)| {
        let write = |at: usize, bytes: &mut [u8]| {
            first_period.get(at).into_iter().for_each(|right| poison(&right[output], dtype, bytes))
        };
        (dtype, period_bytes(dtype, write))
    });
    let given = inputs.iter().enumerate().map(|(input, &dtype)| {
        (dtype, period_bytes(dtype, |at, bytes| numbers[at][input].store(dtype, bytes)))
    });

    // Checking one problem at a time also bounds the device memory in use.
    checker.shared.take_turn(0, |_| {
        let mut operands = Vec::new();
        for (dtype, period) in poisoned.chain(given) {
            operands.push(Repeating::new(device, dtype, elements, &period, rng)?);
        }
        let tensors = operands.iter().map(|operand| Tensor::View {
            address: operand.buffer.address() + GUARD_BYTES as u64,
            device: device.ordinal(),
            dtype: operand.dtype,
            shape: shape.to_vec(),
            strides: None,
        });
        // SAFETY: each buffer holds its whole tensor.
        if let Err(refusal) = unsafe { checker.entry_point.call(&tensors.collect::<Vec<_>>()) } {
            return Ok(Some(mismatch(refusal.to_string())));
        }

        for (index, (operand, arg)) in operands.iter().zip(checker.arguments).enumerate() {
            let unchanged =
                operand.guards().chain(operand.blocks().filter(|_| index >= outputs.len()));
            if let Some(byte) = operand.changed(unchanged)? {
                return Ok(Some(mismatch(stray_write(&arg.name, byte))));
            }
        }
        for (output, tensor) in operands[..outputs.len()].iter().enumerate() {
            let wrong = if checker.formula.coordinates.is_empty() {
                tensor.first_wrong(&Vec::from_iter(first_period.iter().map(|it| it[output])))?
            } else {
                // An odd step reaches every place within a thread's chunk.
                let step = (elements / SAMPLED_ELEMENTS) | 1;
                tensor.first_wrong_sample(step, |position| Ok(expected(position)?[output]))?
            };
            let Some((position, got)) = wrong else { continue };
            let mut mismatch = mismatch(checker.in_output("wrong result", output));
            let right = expected(position)?[output];
            mismatch.element(
                coordinates(shape, position),
                &numbers[position % PERIOD],
                got,
                &right,
            );
            return Ok(Some(mismatch));
        }
        Ok(None)
    })
}
