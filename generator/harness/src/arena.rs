//! Lays out the tensors of one call in one block of bytes, between random guard bytes.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_spec::dtype::Dtype;

use crate::guards::{GUARD_BYTES, first_difference, stray_write};
use crate::shared::SharedDevice;
use crate::values::store_input;
use crate::view::View;
use crate::{ALIGNMENT, Checked, EntryPoint, Mismatch, Number, Tensor, element_bytes};

const TOO_LARGE: &str = "this problem does not fit; make the kernel's `problems` smaller";
static ZEROS: [u8; 1 << 16] = [0; 1 << 16];

/// A rig holds the entry point and the device that a check makes its calls on.
pub struct Rig<'a, 'd> {
    pub shared: &'a SharedDevice<'d>,
    pub entry_point: &'a EntryPoint,
    /// The watcher gets `true` before the device runs a call, and `false` once the call has
    /// succeeded.
    pub watcher: &'a dyn Fn(bool),
}

#[derive(Clone)]
pub struct Placed {
    pub view: View,
    pub dtype: Dtype,
    /// The view's offsets count from this aligned place in the arena.
    base: usize,
}

impl Placed {
    /// Returns the place in the arena of the element at a row-major `position`.
    pub fn place(&self, position: usize) -> usize {
        self.bit(position) / 8
    }

    fn bit(&self, position: usize) -> usize {
        self.base * 8 + self.view.offset(position) * usize::from(self.dtype.bits())
    }

    fn origin(&self) -> usize {
        self.base + self.view.origin() * usize::from(self.dtype.bits()) / 8
    }

    /// Gives the tensor this larger shape, by NumPy's rules.
    pub fn broadcast_to(&self, shape: &[i64]) -> Placed {
        let own = self.view.shape.iter().zip(&self.view.strides);
        let mut strides = vec![0; shape.len() - own.len()];
        strides.extend(own.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }));
        Placed { view: View { shape: shape.into(), strides, skew: self.view.skew }, ..*self }
    }

    pub fn tensor(&self, arena: u64, device: i32) -> Tensor {
        let View { shape, strides, .. } = self.view.clone();
        let address = arena + self.origin() as u64;
        Tensor::View { address, device, dtype: self.dtype, shape, strides: Some(strides) }
    }
}

#[derive(Default)]
pub struct Arena {
    before: Vec<u8>,
    after: Vec<u8>,
    /// Each part is a tensor's name, the start of its guard, and the place of its first element.
    parts: Vec<(&'static str, usize, usize)>,
}

/// A check holds this lock during a spec's problem, so that only one large problem takes memory at
/// a time.
pub(crate) fn one_problem_at_a_time() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Arena {
    /// Adds a tensor, whose elements start as random bytes.
    pub fn add(
        &mut self,
        name: &'static str,
        view: View,
        dtype: Dtype,
        rng: &mut Rng,
    ) -> Result<Placed> {
        let start = self.before.len();
        let bytes =
            (view.span() * usize::from(dtype.bits())).div_ceil(8).next_multiple_of(ALIGNMENT)
                + 2 * GUARD_BYTES;
        self.before.try_reserve_exact(bytes).context(TOO_LARGE)?;
        // An unoptimised `resize` would write the zeros one by one.
        for done in (0..bytes).step_by(ZEROS.len()) {
            self.before.extend_from_slice(&ZEROS[..ZEROS.len().min(bytes - done)]);
        }
        rng.fill(&mut self.before[start..]);
        let placed = Placed { view, dtype, base: start + GUARD_BYTES };
        self.parts.push((name, start, placed.origin()));
        Ok(placed)
    }

    pub fn set(&mut self, place: usize, dtype: Dtype, number: Number) {
        store_input(number, dtype, &mut self.before, place);
    }

    /// Gives a value to each element, and to each gap between them. The values repeat with a long
    /// prime period.
    pub fn fill(&mut self, tensor: &Placed, mut next: impl FnMut() -> Number) {
        const PERIOD: usize = 65_521;
        let size = element_bytes(tensor.dtype);
        let bytes = &mut self.before[tensor.base..][..tensor.view.span() * size];
        let (first, rest) = bytes.split_at_mut(bytes.len().min(PERIOD * size));
        first.chunks_exact_mut(size).for_each(|element| next().store(tensor.dtype, element));
        rest.chunks_mut(PERIOD * size).for_each(|part| part.copy_from_slice(&first[..part.len()]));
    }

    /// Calls `take` for every element.
    pub fn take_all(&mut self, tensor: &Placed) {
        if !tensor.view.is_dense() {
            return (0..tensor.view.elements())
                .for_each(|at| _ = self.take(tensor.place(at), tensor.dtype));
        }
        let range =
            tensor.origin()..tensor.origin() + tensor.view.elements() * element_bytes(tensor.dtype);
        self.after[range.clone()].copy_from_slice(&self.before[range]);
    }

    /// Reads the element at a row-major `position`. It may be smaller than a byte.
    pub fn element(&self, tensor: &Placed, position: usize) -> Number {
        let bit = tensor.bit(position);
        match tensor.dtype.bits() {
            ..8 => Number::from_bits(tensor.dtype, (self.before[bit / 8] >> (bit % 8)).into()),
            _ => self.given(bit / 8, tensor.dtype),
        }
    }

    /// Reads an element as it was before the call.
    pub fn given(&self, place: usize, dtype: Dtype) -> Number {
        Number::load(dtype, &self.before[place..])
    }

    pub fn bytes_before(&self, place: usize, count: usize) -> &[u8] {
        &self.before[place..][..count]
    }

    pub fn bytes_after(&self, place: usize, count: usize) -> &[u8] {
        &self.after[place..][..count]
    }

    /// Reads an element as the call left it. The element then no longer counts as a stray write.
    pub fn take(&mut self, place: usize, dtype: Dtype) -> Number {
        let (number, range) =
            (Number::load(dtype, &self.after[place..]), place..place + element_bytes(dtype));
        self.after[range.clone()].copy_from_slice(&self.before[range]);
        number
    }

    /// Calls with the tensors that `arguments` makes of the arena's address and device, and with a
    /// workspace that is dirty and just large enough. Gives the message of a refusal.
    pub fn run(
        &mut self,
        rig: &Rig,
        arguments: impl Fn(u64, i32) -> Vec<Tensor>,
        rng: &mut Rng,
    ) -> Result<Option<String>> {
        let device = rig.shared.device.ordinal();
        let bytes = match rig.entry_point.workspace_bytes(&arguments(ALIGNMENT as u64, device)) {
            Ok(bytes) => bytes,
            Err(refusal) => return Ok(Some(refusal.to_string())),
        };
        let workspace = self.add("workspace", View::dense(&[bytes as i64]), Dtype::U8, rng)?.base;
        self.after.try_reserve_exact(self.before.len()).context(TOO_LARGE)?;
        self.after.extend_from_slice(&self.before);
        let refusal = rig.shared.take_turn(self.before.len(), |memory| {
            memory.write(0, &self.before)?;
            let (tensors, scratch) =
                (arguments(memory.address(), device), memory.address() + workspace as u64);
            (rig.watcher)(true);
            // SAFETY: every view lies in the arena.
            let refusal = unsafe { rig.entry_point.call_with(&tensors, scratch, bytes) }.err();
            memory.read(0, &mut self.after).context("the kernel failed")?;
            (rig.watcher)(false);
            Ok(refusal)
        })?;
        let scratch = workspace..workspace + bytes;
        self.after[scratch.clone()].copy_from_slice(&self.before[scratch]);
        Ok(refusal.map(|refusal| refusal.to_string()))
    }

    /// Ends a check whose results were all right. It fails only for a stray write.
    pub fn verdict(&self, case: impl Display, elements: usize) -> Checked {
        self.stray().map_or(Ok(elements as u64), |stray| Err(Mismatch::new(case, stray).into()))
    }

    /// Describes a byte that changed, though no `take` asked for it.
    pub fn stray(&self) -> Option<String> {
        let place = first_difference(&self.before, &self.after)?;
        let (name, _, origin) = self.parts.iter().rfind(|(_, start, _)| *start <= place)?;
        Some(stray_write(name, place as i64 - *origin as i64))
    }
}
