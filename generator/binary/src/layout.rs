//! Says what each byte of one raw cubin or PTX module is for. Ranges count from the module's start.

use std::fmt;
use std::ops::Range;

use crate::fatbin::Kind;
use crate::model::Resources;
use crate::{cubin, ptx};

#[derive(Clone, Debug, Default)]
pub struct Layout<'a> {
    /// The functions are in the order of `Contents::functions`.
    pub functions: Vec<Function<'a>>,
    /// The variables are in the order of `Contents::data`.
    pub data: Vec<Variable<'a>>,
    /// The pieces are unsorted and never overlap. Bytes in none are `Use::Other`, with no owner.
    pub pieces: Vec<Piece>,
    pub source: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub name: &'a [u8],
    pub is_kernel: bool,
    /// This is the range of the function's `.text` section, or of its PTX.
    pub code: Range<usize>,
    pub resources: Option<Resources>,
}

#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub name: &'a [u8],
    pub bytes: Range<usize>,
}

/// A section, a section's header, a symbol, a string, a record, or a stretch of PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub bytes: Range<usize>,
    pub used_for: Use,
    /// The bytes are there only because of this function, an index into `Layout::functions`.
    pub owner: Option<usize>,
}

/// What a piece is for. Each variant is added up in the field of `RawParts` that has its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Code,
    Parameters,
    Data,
    Names,
    Debug,
    Other,
}

/// Why a module cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub offset: usize,
    pub message: String,
}

impl<'a> Layout<'a> {
    /// Parses a module. LTO and unknown kinds cannot be parsed, and get an empty layout.
    pub fn of(kind: Kind, raw: &'a [u8]) -> Result<Self, ParseError> {
        match kind {
            Kind::Cubin => cubin::layout(raw),
            Kind::Ptx => ptx::layout(raw),
            Kind::Lto | Kind::Other => Ok(Layout::default()),
        }
    }

    pub fn add(&mut self, bytes: Range<usize>, used_for: Use, owner: Option<usize>) {
        if !bytes.is_empty() && (used_for != Use::Other || owner.is_some()) {
            self.pieces.push(Piece { bytes, used_for, owner });
        }
    }
}

impl ParseError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        ParseError { offset, message: message.into() }
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, at its byte {}", self.message, self.offset)
    }
}
