//! Finds the call stack of each launch that has one not seen before.
//!
//! Unwinding takes far longer than a launch. So each stack that was unwound is remembered by the
//! places that held its return addresses. If those places hold the same values at a later launch,
//! the stack is the same.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};

const WORD_BYTES: usize = size_of::<usize>();
/// Further frames belong to an interpreter or a main loop, and would only make stacks differ.
const DEEPEST_STACK: usize = 64;
/// A program that keeps starting threads would otherwise add stacks without end.
const MOST_STACKS: usize = 50_000;
/// A return address lies at the end of its frame, unless that is as large as this.
const LARGEST_FRAME_BYTES: usize = 64 << 10;

/// Each pair is a place in the stack, and the return address that it held.
type Fingerprint = Vec<(usize, usize)>;

pub struct Stacks {
    /// The key is the digest of a kernel's name, and the stack's depth at its launch.
    seen: BTreeMap<(u64, usize), Vec<Fingerprint>>,
    count: usize,
}

struct Frame {
    return_address: usize,
    /// The frames that this one called all lie below this address.
    stack_pointer: usize,
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

impl Stacks {
    pub const fn new() -> Stacks {
        Stacks { seen: BTreeMap::new(), count: 0 }
    }

    /// `depth` is the address of a variable of the caller.
    pub fn has(&self, kernel: u64, depth: usize) -> bool {
        // SAFETY: The places are tried from the innermost, so each is in a frame that is live.
        let is_held = |&(place, value): &(usize, usize)| unsafe { word_at(place) } == value;
        let mut known = self.seen.get(&(kernel, depth)).into_iter().flatten();
        known.any(|fingerprint| fingerprint.iter().all(is_held))
    }

    pub fn add(&mut self, kernel: u64, depth: usize, stack: &Stack) {
        if self.count == MOST_STACKS {
            *self = Stacks::new();
        }
        self.count += 1;
        self.seen.entry((kernel, depth)).or_default().push(stack.fingerprint.clone());
    }
}

pub struct Stack {
    /// The innermost comes first.
    pub return_addresses: Vec<usize>,
    fingerprint: Fingerprint,
}

impl Stack {
    /// Unwinds the calling thread's stack. Only the frames above `depth` go into its fingerprint,
    /// since the others end before that is compared.
    pub fn current(depth: usize) -> Stack {
        let mut frames: Vec<Frame> = Vec::with_capacity(DEEPEST_STACK);
        // SAFETY: `add_frame` gets the vector that it expects.
        unsafe { _Unwind_Backtrace(add_frame, (&raw mut frames).cast()) };
        let place_of = |pair: &[Frame]| {
            let Frame { return_address, stack_pointer } = pair[1];
            let frame = pair[0].stack_pointer.max(depth)..stack_pointer;
            // A signal's handler or a coroutine may have its caller on another stack.
            let is_contiguous = frame.len() <= LARGEST_FRAME_BYTES;
            let mut places = frame.step_by(WORD_BYTES).rev().take_while(|_| is_contiguous);
            // SAFETY: The place lies between two live frames.
            let place = places.find(|&place| unsafe { word_at(place) } == return_address)?;
            Some((place, return_address))
        };
        Stack {
            fingerprint: frames.windows(2).filter_map(place_of).collect(),
            return_addresses: frames.iter().map(|frame| frame.return_address).collect(),
        }
    }
}

unsafe fn word_at(place: usize) -> usize {
    unsafe { std::ptr::with_exposed_provenance::<usize>(place).read_volatile() }
}

unsafe extern "C" fn add_frame(context: *mut c_void, frames: *mut c_void) -> c_int {
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;
    let frames = unsafe { &mut *frames.cast::<Vec<Frame>>() };
    let (return_address, stack_pointer) =
        unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context)) };
    frames.push(Frame { return_address, stack_pointer });
    if frames.len() < DEEPEST_STACK { GO_ON } else { END_OF_STACK }
}
