//! Runs one call on guarded and poisoned memory, and finds the faults that need no reference.

use anyhow::Result;
use kernsmith_harness::{Buffer, Device, element_bytes};

use super::{Call, Fill};
use crate::compare::{self, Difference};
use crate::slots::{Access, GUARD_BYTES, Part, Slots};

/// These bytes fill the `out` buffers and the workspace before a call. The first makes a NaN of
/// every float, and the second a number so small that adding to it changes it.
const POISONS: [u8; 2] = [0xff, 0x3b];
/// A result is said to depend on the poison only if it follows the poison this many times, since
/// the result of a kernel with atomics may differ by chance.
const REPEATS: usize = 8;
const WORKSPACE_GUARD: u8 = 0xa7;

/// The random buffers that all the calls of one request and problem get.
pub struct Fixture<'a> {
    device: &'a dyn Device,
    slots: Slots<'a>,
    untouched: Vec<u8>,
}

/// This holds the bytes of all the buffers after a call, or describes the call's fault.
pub type Ran = Result<Vec<u8>, String>;

impl<'a> Fixture<'a> {
    pub fn new(device: &'a dyn Device, parts: Vec<Part>, seed: u64) -> Result<Self> {
        let slots = Slots::single(device, parts, seed)?;
        Ok(Fixture { device, untouched: slots.read_untouched()?, slots })
    }

    /// Counts the elements that a call may write.
    pub fn written_elements(&self) -> u64 {
        let written = self.slots.parts.iter().filter(|(part, _)| part.access.is_written());
        written.map(|(part, _)| (part.bytes / element_bytes(part.dtype)) as u64).sum()
    }

    /// Compares two results. `tolerance_factor` multiplies the error that a float may have.
    pub fn difference(
        &self,
        got: &[u8],
        expected: &[u8],
        tolerance_factor: f64,
    ) -> Option<Difference> {
        compare::difference(&self.slots.parts, got, expected, tolerance_factor)
    }

    /// An error is a refusal or a failure of the device.
    pub fn run(&self, call: &Call) -> Result<Ran> {
        // Another call may have longer buffers, but this one must stay within its own.
        let starts = self.slots.parts.iter().map(|(_, start)| *start);
        let parts: Vec<(Part, usize)> = call.parts(Fill::Typical).into_iter().zip(starts).collect();
        let first = self.run_poisoned(call, &parts, POISONS[0])?;
        let has_poison =
            call.workspace_bytes > 0 || parts.iter().any(|(part, _)| part.access == Access::Output);
        let first = match first {
            Ok(first) if has_poison => first,
            other => return Ok(other),
        };
        let second = match self.run_poisoned(call, &parts, POISONS[1])? {
            Ok(second) if second == first => return Ok(Ok(first)),
            Ok(second) => second,
            fault => return Ok(fault),
        };
        let results = [first, second];
        if let Some(element) = unwritten(&parts, &results) {
            return Ok(Err(format!("it does not write {element}")));
        }
        if let Some(changed) = compare::difference(&parts, &results[0], &results[1], 1.0)
            && self.follows_poison(call, &parts, &results)?
        {
            return Ok(Err(format!(
                "`{}[{}]` depends on what an `out` buffer or the workspace held before the call",
                changed.name, changed.index
            )));
        }
        let [first, _] = results;
        Ok(Ok(first))
    }

    fn follows_poison(
        &self,
        call: &Call,
        parts: &[(Part, usize)],
        results: &[Vec<u8>; 2],
    ) -> Result<bool> {
        for (poison, earlier) in POISONS.into_iter().zip(results).cycle().take(REPEATS) {
            let again = self.run_poisoned(call, parts, poison)?;
            if again.is_ok_and(|again| compare::difference(parts, &again, earlier, 1.0).is_some()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn run_poisoned(&self, call: &Call, parts: &[(Part, usize)], poison: u8) -> Result<Ran> {
        self.slots.restore(1)?;
        for (part, start) in parts.iter().filter(|(part, _)| part.access == Access::Output) {
            self.slots.buffer.fill(*start, part.bytes, poison)?;
        }
        let bytes = call.workspace_bytes;
        let workspace = Buffer::new(self.device, bytes + 2 * GUARD_BYTES)?;
        let guards = [(0, "before the start"), (GUARD_BYTES + bytes, "past the end")];
        for (start, _) in guards {
            workspace.fill(start, GUARD_BYTES, WORKSPACE_GUARD)?;
        }
        workspace.fill(GUARD_BYTES, bytes, poison)?;
        // A launcher may use streams of its own, which do not wait for these copies.
        self.device.synchronize()?;

        let room = (workspace.address() + GUARD_BYTES as u64, bytes);
        // SAFETY: the slot holds parts that are at least as long as the call's.
        unsafe { call.launch(&self.slots.addresses(0), room, 0) }?;
        self.device.synchronize()?;

        let mut result = Vec::new();
        self.slots.read_compared(&mut result)?;
        if let Some(stray) = compare::stray_write(parts, &result, &self.untouched) {
            return Ok(Err(stray));
        }
        for (start, side) in guards {
            let mut guard = [0; GUARD_BYTES];
            workspace.read(start, &mut guard)?;
            if guard != [WORKSPACE_GUARD; GUARD_BYTES] {
                return Ok(Err(format!("it writes {side} of the workspace")));
            }
        }
        Ok(Ok(result))
    }
}

/// Names the first element of an `out` buffer that kept each of the poisons.
fn unwritten(parts: &[(Part, usize)], results: &[Vec<u8>; 2]) -> Option<String> {
    parts.iter().filter(|(part, _)| part.access == Access::Output).find_map(|(part, start)| {
        let [first, second] = results
            .each_ref()
            .map(|all| all[*start..][..part.bytes].chunks_exact(element_bytes(part.dtype)));
        let is_all = |element: &[u8], poison: u8| element.iter().all(|byte| *byte == poison);
        let mut pairs = first.zip(second);
        let index =
            pairs.position(|(one, other)| is_all(one, POISONS[0]) && is_all(other, POISONS[1]))?;
        Some(format!("`{}[{index}]`", part.name))
    })
}
