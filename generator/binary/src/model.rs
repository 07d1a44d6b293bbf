//! Describes what the files hold. *Stored* bytes are counted as they lie in the file, and *raw*
//! bytes after decompression.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use serde::Serialize;

use crate::blob::Blob;
use crate::fatbin::Module;

/// All that headers tell, without decompressing device code.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Every file that was counted is listed, including those found in folders.
    pub files: Vec<InputFile>,
    /// The parts add up to the size of all the files.
    pub breakdown: Vec<Part>,
    /// This breakdown counts packages' members unpacked. It is empty if nothing is compressed.
    pub unpacked_breakdown: Vec<Part>,
    /// The largest unread file comes first.
    pub unread: Vec<Unread>,
    pub binaries: Vec<Binary>,
    pub units: Vec<Unit>,
    pub modules: Vec<Module>,
}

impl Inventory {
    pub fn binary_of(&self, module: &Module) -> &Binary {
        &self.binaries[self.units[module.unit].binary]
    }
}

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// The parts add up to `bytes`, or for a package to its members' unpacked size.
    pub unpacked_breakdown: Vec<Part>,
}

/// A file, or a member of an archive or a package, that holds device code.
#[derive(Clone, Debug)]
pub struct Binary {
    /// The name includes the enclosing files, as in `torch.whl/torch/lib/x.so` or `libk.a(unit.o)`.
    pub name: String,
    /// This is an index into `Inventory::files`.
    pub file: usize,
    /// A member of a static library has its own file name here.
    pub member: Option<String>,
    /// The binary lies in a package, whose own compression hides what a change would save there.
    pub is_compressed: bool,
    pub data: Blob,
}

/// A fat binary container, which is one translation unit; or a module that is in none.
#[derive(Clone, Debug)]
pub struct Unit {
    pub binary: usize,
    /// The section's name is empty outside an ELF, PE or COFF file.
    pub section: String,
    /// The offset is within `Binary::data`.
    pub offset: u64,
    pub is_container: bool,
    pub modules: Range<usize>,
}

/// An inventory, and what is inside each of its modules.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub inventory: Inventory,
    /// The contents are in the order of `Inventory::modules`.
    pub contents: Vec<Contents>,
    /// A `NameId` indexes these distinct mangled names. Their order is the same on every run.
    pub names: Vec<Box<str>>,
    /// A recording has been applied, so the flags `is_used` mean something.
    pub has_usage: bool,
    /// No recorded process mapped the binaries with these indices.
    pub unmapped: BTreeSet<usize>,
}

pub type NameId = u32;

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The functions are the kernels, and the device functions that were not inlined.
    pub functions: Vec<Function>,
    pub data: Vec<Datum>,
    /// The parts add up to the module's raw bytes.
    pub parts: RawParts,
    /// The source file is known only if symbols or the module's own records give it away.
    pub source: Option<String>,
    /// A recorded run needed the module.
    pub is_used: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Function {
    pub name: NameId,
    pub is_kernel: bool,
    /// The module is used, and if the function is a kernel, a recorded run launched it.
    pub is_used: bool,
    /// This counts all that only the function needs: code, parameters, records, headers and names.
    pub raw_bytes: u64,
    /// This is the size of the function's `.text` section, or of its PTX.
    pub code_bytes: u64,
    /// The digest covers only those code bytes, so equal code under two names has one digest.
    pub digest: u128,
    /// The function's name takes this much of `raw_bytes`, over all the places that repeat it.
    pub name_bytes: u64,
    /// PTX has no resources, since registers are not yet allocated.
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
    /// The variable's bytes, or its PTX, start at this offset in the raw module.
    pub offset: u64,
    pub raw_bytes: u64,
    pub digest: u128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RawParts {
    pub code: u64,
    /// These bytes are the constant banks that hold kernels' parameters.
    pub parameters: u64,
    pub data: u64,
    pub names: u64,
    /// `-G` and `-lineinfo` add these bytes. The frame tables of every cubin count as `other`.
    pub debug: u64,
    pub other: u64,
}

/// A listener that is told of work as it is done, from any thread.
pub trait Progress: Sync {
    fn start(&self, _what: &str, _total_bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

impl Progress for () {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub name: String,
    pub bytes: u64,
    /// This is set only in a breakdown of files.
    #[serde(skip)]
    pub is_device_code: bool,
}

impl Part {
    pub fn new(name: impl Into<String>, bytes: u64) -> Part {
        Part { name: name.into(), bytes, is_device_code: false }
    }
}

/// A file, or a part of one, that could not be read and may hold device code.
#[derive(Clone, Debug, Serialize)]
pub struct Unread {
    pub name: String,
    pub bytes: u64,
    /// This phrase names the format, such as `a 7z archive`.
    pub what: &'static str,
}
