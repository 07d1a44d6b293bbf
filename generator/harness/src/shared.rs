//! Threads take turns on the device, so that a fault is blamed on the call that caused it.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::{Buffer, Device};

pub struct SharedDevice<'a> {
    pub device: &'a dyn Device,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    arena: Option<Buffer<'a>>,
    failed: bool,
}

/// An earlier turn failed, and its thread reports why. After a fault every CUDA call fails alike.
#[derive(Debug)]
pub struct Abandoned;

impl fmt::Display for Abandoned {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the device has failed")
    }
}

impl std::error::Error for Abandoned {}

impl<'a> SharedDevice<'a> {
    pub fn new(device: &'a dyn Device) -> Self {
        SharedDevice { device, state: Mutex::new(State { arena: None, failed: false }) }
    }

    /// Runs `work` alone, with an arena of at least `bytes`.
    pub fn take_turn<T>(&self, bytes: usize, work: impl FnOnce(&Buffer) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut state.failed, true) {
            return Err(Abandoned.into());
        }
        let arena = match state.arena.take().filter(|arena| arena.bytes() >= bytes) {
            Some(arena) => arena,
            None => Buffer::new(self.device, bytes.next_power_of_two())?,
        };
        let result = work(&arena)?;
        *state = State { arena: Some(arena), failed: false };
        Ok(result)
    }
}
