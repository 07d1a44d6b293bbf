//! What the files hold. Stored bytes are in the file, and raw bytes come after decompression.

use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;

use crate::blob::Blob;
use crate::fatbin::Module;

/// All that headers tell, without decompressing device code.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Every file that was counted, a folder's too.
    pub files: Vec<InputFile>,
    /// Sums to the files' bytes.
    pub breakdown: Vec<Part>,
    /// With packages' members unpacked. Empty if nothing is compressed.
    pub unpacked_breakdown: Vec<Part>,
    /// Largest first.
    pub unread: Vec<Unread>,
    pub binaries: Vec<Binary>,
    pub units: Vec<Unit>,
    pub modules: Vec<Module>,
}

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// Sums to `bytes`, or for a package to its members' unpacked bytes.
    pub unpacked_breakdown: Vec<Part>,
}

/// A file, or a member of an archive or a package, that holds device code.
#[derive(Clone, Debug)]
pub struct Binary {
    /// `torch.whl/torch/lib/libtorch_cuda.so`, `libk.a(unit.o)`
    pub name: String,
    /// In `Inventory::files`.
    pub file: usize,
    /// Its file name within an archive.
    pub member: Option<String>,
    /// It lies in a package, whose own compression hides what a change would save there.
    pub is_compressed: bool,
    pub data: Blob,
}

/// A fat binary container, which is one translation unit; or a module that is in none.
#[derive(Clone, Debug)]
pub struct Unit {
    pub binary: usize,
    /// Empty outside an ELF, PE or COFF file.
    pub section: String,
    /// In `Binary::data`.
    pub offset: u64,
    pub is_container: bool,
    pub modules: Range<usize>,
}

/// An inventory, and what is inside each of its modules.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub inventory: Inventory,
    /// One per `Inventory::modules`.
    pub contents: Vec<Contents>,
    /// Distinct mangled names, by `NameId`. The order is the same on every run.
    pub names: Vec<Box<str>>,
}

pub type NameId = u32;

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Kernels, and device functions that have their own code.
    pub functions: Vec<Function>,
    pub data: Vec<Datum>,
    /// Sums to the module's raw bytes.
    pub parts: RawParts,
    /// The source file, where symbols or the module's own records give it away.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: NameId,
    pub is_kernel: bool,
    /// All that it alone brings: code, parameters, records, headers and names.
    pub raw_bytes: u64,
    /// Of its `.text`, or of its PTX.
    pub code_bytes: u64,
    /// Of those bytes.
    pub digest: u128,
    /// What its name takes of `raw_bytes`, over all the places that repeat it.
    pub name_bytes: u64,
    /// `None` in PTX.
    pub resources: Option<Resources>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: u32,
}

/// An initialised `__device__` or `__constant__` variable.
#[derive(Clone, Copy, Debug)]
pub struct Datum {
    pub name: NameId,
    /// Where its bytes, or its PTX, lie in the raw module.
    pub offset: u64,
    pub raw_bytes: u64,
    pub digest: u128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RawParts {
    pub code: u64,
    /// Kernels' parameter banks.
    pub parameters: u64,
    pub data: u64,
    pub names: u64,
    /// From `-G` or `-lineinfo`. The frame tables that every cubin has are `other`.
    pub debug: u64,
    pub other: u64,
}

/// Told of work as it is done, from any thread.
pub trait Progress: Sync {
    fn start(&self, _what: &str, _total_bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

impl Progress for () {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub name: String,
    pub bytes: u64,
    /// Only in a breakdown of files.
    #[serde(skip)]
    pub is_device_code: bool,
}

impl Part {
    pub fn new(name: impl Into<String>, bytes: u64) -> Part {
        Part { name: name.into(), bytes, is_device_code: false }
    }
}

/// A file, or a part of one, that may hold device code.
#[derive(Clone, Debug, Serialize)]
pub struct Unread {
    pub name: String,
    pub bytes: u64,
    /// Such as `a 7z archive`.
    pub what: &'static str,
}
