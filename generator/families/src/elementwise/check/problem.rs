//! Checks one of the spec's `problems`, which may be far too large to evaluate on the host.
//!
//! The inputs repeat with a prime period, so the reference evaluates one period, and the tensors
//! cross to and from the device in blocks.

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{
    Buffer, Device, GUARD_BYTES, Mismatch, Number, Tensor, coordinates, element_bytes,
    first_difference, stray_write,
};
use kernsmith_spec::dtype::Dtype;

use super::checker::{Checker, poison};
use crate::common::reference::Expected;

const PERIOD: usize = 4099;
const PERIODS_PER_BLOCK: usize = 256;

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
}

pub fn check(checker: &Checker, shape: &[i64], rng: &mut Rng) -> Result<Option<Mismatch>> {
    let (formula, device) = (checker.formula, checker.shared.device);
    let mismatch = |what: String| Mismatch::new(format!("problem {shape:?}"), what);
    let elements = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent as _));
    let (input_size, output_size) = (element_bytes(formula.input), element_bytes(formula.output));

    let mut periods = vec![vec![0; PERIOD * input_size]; formula.inputs];
    let mut poisoned = vec![0; PERIOD * output_size];
    let (mut inputs, mut expected) = (Vec::new(), Vec::new());
    for position in 0..PERIOD {
        let numbers: Vec<Number> = periods.iter().map(|_| checker.values.random(rng)).collect();
        for (number, period) in numbers.iter().zip(&mut periods) {
            number.store(formula.input, &mut period[position * input_size..]);
        }
        expected.push(checker.reference.evaluate(&numbers, None)?);
        poison(&expected[position], formula.output, &mut poisoned[position * output_size..]);
        inputs.push(numbers);
    }

    // Checking one problem at a time also bounds the device memory in use.
    checker.shared.take_turn(0, |_| {
        let mut operands = vec![Repeating::new(device, formula.output, elements, &poisoned, rng)?];
        for period in &periods {
            operands.push(Repeating::new(device, formula.input, elements, period, rng)?);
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
            let unchanged = operand.guards().chain(operand.blocks().filter(|_| index > 0));
            if let Some(byte) = operand.changed(unchanged)? {
                return Ok(Some(mismatch(stray_write(&arg.name, byte))));
            }
        }
        Ok(operands[0].first_wrong(&expected)?.map(|(position, got)| {
            let (mut mismatch, at) = (mismatch("wrong result".into()), position % PERIOD);
            mismatch.element(coordinates(shape, position), &inputs[at], got, &expected[at]);
            mismatch
        }))
    })
}
