//! Writes copies of binaries in which fat binary containers are replaced by smaller ones.
//!
//! Nothing here decides what to keep. Each writer gives a `Splice`, which describes the new file
//! without holding it, so a size can be predicted by the code that would write it.

pub mod archive;
pub mod container;
pub mod elf;
mod splice;
pub mod wheel;
pub mod wheel_record;

use std::ops::Range;

pub use self::splice::Splice;
use crate::error::Error;

/// One container of the input, and what takes its place. The new one is never longer.
#[derive(Clone)]
pub struct Replacement {
    /// The container lies at this range of the input.
    pub old: Range<u64>,
    pub contents: Splice,
    /// The container is empty, and is never shown to the driver, so even its header may go.
    pub may_vanish: bool,
}

/// Why a file was not rewritten.
#[derive(Debug)]
pub enum Refusal {
    Damaged(Error),
    /// The text is a sentence about the file, such as `it has no section headers`.
    NotUnderstood(&'static str),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Damaged(error)
    }
}

pub type Attempt<T> = Result<T, Refusal>;

fn require(holds: bool, otherwise: &'static str) -> Attempt<()> {
    if holds { Ok(()) } else { Err(Refusal::NotUnderstood(otherwise)) }
}
