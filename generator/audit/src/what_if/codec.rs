//! Compresses modules to the same sizes as nvcc 13.

use std::io;

use kernsmith_binary::fatbin::{Compression, Kind, Module};
use lz4::block::CompressionMode;

use super::edit::Mode;

pub(crate) const BALANCE: Codec = Codec::Zstd(5);
pub(crate) const SIZE: Codec = Codec::Zstd(19);
const LZ4_HC_LEVEL: i32 = 2;
/// nvcc compresses a cubin that is larger than this without being asked to.
const LARGEST_RAW_CUBIN_BYTES: u64 = 10_000_000;
/// zstd's releases give sizes that differ by up to this fraction at one level.
const LEVEL_TOLERANCE: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Raw,
    Lz4,
    Zstd(i32),
}

impl Codec {
    /// Returns the codec that nvcc uses in `mode`. nvcc compresses even a module that grows by it.
    pub fn of_mode(mode: Mode, kind: Kind, raw_bytes: u64, is_debug_or_rdc: bool) -> Codec {
        let is_compressed_anyway =
            kind == Kind::Ptx || is_debug_or_rdc || raw_bytes > LARGEST_RAW_CUBIN_BYTES;
        match mode {
            Mode::Size => SIZE,
            Mode::Balance { all } if all || is_compressed_anyway => BALANCE,
            Mode::Speed { all } if all || is_compressed_anyway => Codec::Lz4,
            _ => Codec::Raw,
        }
    }

    /// Guesses the codec that made `module`, and the ratio of its real size to that codec's here.
    pub fn infer(module: &Module, raw: &[u8]) -> io::Result<(Codec, f64)> {
        let quick = Codec::quick(module);
        if quick == Codec::Raw {
            return Ok((quick, 1.0));
        }
        let scale = module.compressed_bytes as f64 / quick.size(raw)? as f64;
        // A frame does not record its level, but nvcc has only the two.
        let is_stronger = quick == BALANCE && scale < 1.0 - LEVEL_TOLERANCE;
        Ok(if is_stronger { (SIZE, 1.0) } else { (quick, scale) })
    }

    /// Returns the fastest of nvcc's settings in `module`'s format.
    pub fn quick(module: &Module) -> Codec {
        match module.compression {
            Compression::None => Codec::Raw,
            Compression::Lz4 => Codec::Lz4,
            Compression::Zstd => BALANCE,
        }
    }

    pub fn compress(self, raw: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Codec::Raw => Ok(raw.to_vec()),
            Codec::Lz4 => {
                let mode = CompressionMode::HIGHCOMPRESSION(LZ4_HC_LEVEL);
                lz4::block::compress(raw, Some(mode), false)
            }
            Codec::Zstd(level) => zstd::bulk::compress(raw, level),
        }
    }

    pub fn size(self, raw: &[u8]) -> io::Result<u64> {
        Ok(if self == Codec::Raw { raw.len() } else { self.compress(raw)?.len() } as u64)
    }
}

/// Raw PTX is padded with zeros, of which nvcc compresses only the first.
pub(crate) fn unpadded(kind: Kind, raw: &[u8]) -> &[u8] {
    if kind != Kind::Ptx {
        return raw;
    }
    let text_bytes = raw.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    &raw[..raw.len().min(text_bytes + 1)]
}
