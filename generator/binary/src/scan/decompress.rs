//! Reads one module from its file, and decompresses it.

use zstd::zstd_safe::{self, DCtx};

use crate::error::{Error, Result};
use crate::fatbin::{Compression, Kind, Module};
use crate::model::Inventory;

/// Keeps zstd's tables from one module to the next.
#[derive(Default)]
pub struct Decompressor {
    zstd: Option<DCtx<'static>>,
}

/// Returns the size of a buffer for the module's raw bytes, followed by its compressed ones.
pub fn buffer_bytes(module: &Module) -> usize {
    let bytes = match module.compression {
        Compression::None => module.raw_bytes.min(module.payload_bytes),
        _ => module.raw_bytes.saturating_add(module.compressed_bytes),
    };
    bytes.try_into().unwrap_or(usize::MAX)
}

impl Decompressor {
    /// Returns the module's raw bytes from the start of `buffer`, which must hold `buffer_bytes`.
    pub fn decompress<'b>(
        &mut self,
        inventory: &Inventory,
        module: &Module,
        buffer: &'b mut [u8],
    ) -> Result<&'b [u8]> {
        let data = &inventory.binary_of(module).data;
        let read = |into: &mut [u8]| {
            data.read_at(module.offset + module.header_bytes, into)
                .map_err(|cause| failure(inventory, module, &format!("cannot be read: {cause}")))
        };
        if module.compression == Compression::None {
            read(buffer)?;
            return Ok(buffer);
        }
        let (raw, compressed) = buffer.split_at_mut(module.raw_bytes as usize);
        read(compressed)?;
        let outcome = if module.compression == Compression::Lz4 {
            lz4_flex::block::decompress_into(compressed, raw).map_err(|e| format!("LZ4: {e}"))
        } else {
            let outcome = self.zstd.get_or_insert_with(DCtx::create).decompress(raw, compressed);
            outcome.map_err(|code| format!("zstd: {}", zstd_safe::get_error_name(code)))
        };
        let cause = match outcome {
            Ok(length) if length == raw.len() => return Ok(raw),
            Ok(length) => format!("it gives {length}"),
            Err(cause) => cause,
        };
        let problem = format!("does not decompress to its declared {} bytes ({cause})", raw.len());
        Err(failure(inventory, module, &problem))
    }
}

pub fn failure(inventory: &Inventory, module: &Module, problem: &str) -> Error {
    let binary = inventory.binary_of(module);
    let kind = match module.kind {
        Kind::Cubin => "cubin",
        Kind::Ptx => "PTX",
        Kind::Lto | Kind::Other => "entry",
    };
    let message = format!(
        "the {} {kind} {problem}; the file is damaged, so build or download it again",
        module.arch
    );
    Error::new(&binary.name, Some(module.offset), message)
}
