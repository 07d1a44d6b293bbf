//! Finds modules that nvcc's strongest compression would shrink.

use std::collections::BTreeMap;
use std::io;

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::{Compression, Kind, Module, padded};
use kernsmith_binary::model::Inventory;
use kernsmith_binary::scan;

use super::Context;
use super::sample::pick;
use crate::report::Finding;
use crate::what_if::codec::{BALANCE, Codec, SIZE, unpadded};
use crate::what_if::measure::error;
use crate::what_if::scenario::can_compress;
use crate::wording::count;

/// An estimate compresses this many raw bytes of each format, at a fast and at the best level.
const FAST_BUDGET_BYTES: u64 = 16 << 20;
const STRONG_BUDGET_BYTES: usize = 256 << 10;
/// A module that has zstd is most often at the strongest level already, which a few samples show.
const ZSTD_BUDGET_BYTES: u64 = 2 << 20;
const PIECES: usize = 4;

const REMEDY: &str = "Compile with --compress-mode=size (nvcc 12.8 or later), which needs a driver \
    for CUDA 12.4 or later. Before that, -Xfatbin -compress-all gives LZ4, which saves less. Each \
    module is then decompressed when it is loaded.";
const IN_WHEEL: &str =
    " A package is compressed already, so it shrinks far less than its files do.";

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let inventory = &context.audit.inventory;
    let mut formats = BTreeMap::<_, Vec<_>>::new();
    for (index, module) in inventory.modules.iter().enumerate() {
        if can_compress(inventory, index) {
            let weights = formats.entry((module.compression, module.kind)).or_default();
            weights.push((index, module.payload_bytes));
        }
    }
    let (mut stored_bytes, mut examples, mut is_any_raw) = (0, Vec::new(), false);
    for ((compression, kind), weights) in formats {
        let (budget, state) = match compression {
            Compression::None => (FAST_BUDGET_BYTES, "not compressed"),
            Compression::Lz4 => (FAST_BUDGET_BYTES, "with LZ4"),
            Compression::Zstd => (ZSTD_BUDGET_BYTES, "with zstd"),
        };
        let payload_bytes: u64 = weights.iter().map(|(_, bytes)| bytes).sum();
        let saving =
            payload_bytes as f64 * saved_part(inventory, &pick(inventory, &weights, budget))?;
        if saving >= 1.0 {
            stored_bytes += saving as u64;
            is_any_raw |= compression == Compression::None;
            let noun = if kind == Kind::Ptx { "PTX module" } else { "cubin" };
            examples.push(format!("{} {state}", count(weights.len(), noun)));
        }
    }
    let (kind, title) = match is_any_raw {
        true => ("uncompressed", "Device code is not compressed"),
        false => ("weak_compression", "Device code is weakly compressed"),
    };
    let is_in_wheel = inventory.binaries.iter().any(|binary| binary.is_compressed);
    Ok(vec![Finding {
        kind,
        title: title.into(),
        stored_bytes,
        stored_is_estimate: true,
        raw_bytes: 0,
        examples,
        remedy: [REMEDY, if is_in_wheel { IN_WHEEL } else { "" }].concat(),
        what_if: Some("compress=size".into()),
        slim: Some("--compress size".into()),
    }])
}

fn saved_part(inventory: &Inventory, samples: &[(usize, f64)]) -> Result<f64> {
    let pieces = samples.len().min(PIECES);
    let (mut part, mut gain, mut weak, mut raw) = (0.0, 1.0, 0, Vec::new());
    for (index, share) in samples {
        let module = &inventory.modules[*index];
        let located = |cause: io::Error| error(inventory, *index, cause);
        scan::raw(inventory, *index, &mut raw)?;
        let raw = unpadded(module.kind, &raw);
        if is_strongest(module, raw).map_err(located)? {
            continue;
        }
        if weak % samples.len().div_ceil(pieces) == 0 {
            gain = strong_over_fast(raw, STRONG_BUDGET_BYTES / pieces).map_err(located)?;
        }
        weak += 1;
        let after = padded((BALANCE.size(raw).map_err(located)? as f64 * gain) as u64);
        part += share * (1.0 - after as f64 / module.payload_bytes.max(1) as f64);
    }
    Ok(part)
}

fn is_strongest(module: &Module, raw: &[u8]) -> io::Result<bool> {
    Ok(module.compression == Compression::Zstd && Codec::infer(module, raw)?.0 == SIZE)
}

/// Compares the strongest level with the fast one on a piece of `raw`, as all would be too slow.
fn strong_over_fast(raw: &[u8], bytes: usize) -> io::Result<f64> {
    let piece = &raw[raw.len().saturating_sub(bytes) / 2..][..bytes.min(raw.len())];
    Ok(SIZE.size(piece)? as f64 / BALANCE.size(piece)? as f64)
}
