//! Measures the new size of each module by compressing it again.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use kernsmith_binary::blob::Blob;
use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::{Compression, Module, padded};
use kernsmith_binary::model::{Audit, Inventory, Progress};
use kernsmith_binary::scan;
use rayon::prelude::*;

use super::codec::{Codec, unpadded};
use super::host;
use super::scenario::{Scenario, can_compress};

/// All threads together stay within this much memory, unless one module alone needs more.
const MEMORY_BYTES: u64 = 2 << 30;
const STRONGEST_COMPRESSOR_BYTES: u64 = 100 << 20;
const ENTRY_FLAGS_OFFSET: u64 = 0x28;
const DEBUG_FLAG: u8 = 0x2;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    pub stored_bytes: u64,
    pub raw_bytes: u64,
    pub wheel_growth: i64,
}

/// Returns an outcome for each module, in order.
pub(super) fn outcomes(
    audit: &Audit,
    scenario: &Scenario,
    progress: &dyn Progress,
) -> Result<Vec<Outcome>> {
    let inventory = &audit.inventory;
    let all = 0..inventory.modules.len();
    let work = |index: usize| {
        let is_rewritten = scenario.removals.contains_key(&index)
            || scenario.mode.is_some() && can_compress(inventory, index);
        (is_rewritten && !scenario.is_dropped[index]).then_some(inventory.modules[index].raw_bytes)
    };
    progress.start("Compressing", all.clone().filter_map(work).sum());
    let outcome = |index: usize| {
        let module = &inventory.modules[index];
        let Some(bytes) = work(index) else { return kept_or_dropped(inventory, scenario, index) };
        let outcome = rewritten(audit, scenario, index, module);
        progress.advance(bytes);
        outcome
    };
    // A thread holds a module as it was, as it is cut, and as it is compressed.
    let thread_bytes =
        STRONGEST_COMPRESSOR_BYTES + 3 * all.clone().filter_map(work).max().unwrap_or(0);
    let threads = rayon::current_num_threads().min((MEMORY_BYTES / thread_bytes).max(1) as usize);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|cause| Error::new("--what-if", None, cause.to_string()))?;
    pool.install(|| all.into_par_iter().with_max_len(1).map(outcome).collect())
}

fn kept_or_dropped(inventory: &Inventory, scenario: &Scenario, index: usize) -> Result<Outcome> {
    let module = &inventory.modules[index];
    if !scenario.is_dropped[index] {
        let (stored_bytes, raw_bytes) = (module.stored_bytes(), module.raw_bytes);
        return Ok(Outcome { stored_bytes, raw_bytes, wheel_growth: 0 });
    }
    let in_wheel =
        bytes_in_wheel(inventory, module).map_err(|cause| error(inventory, index, cause))?;
    Ok(Outcome { wheel_growth: -in_wheel.unwrap_or(0), ..Outcome::default() })
}

fn rewritten(audit: &Audit, scenario: &Scenario, index: usize, module: &Module) -> Result<Outcome> {
    let inventory = &audit.inventory;
    let located = |cause: io::Error| error(inventory, index, cause);
    let mut raw = Vec::new();
    scan::raw(inventory, index, &mut raw)?;
    let raw = unpadded(module.kind, &raw);
    let cut = scenario.removals.get(&index).map(|removal| {
        removal.apply(audit, module.kind, raw).ok_or_else(|| error(inventory, index, UNCUTTABLE))
    });
    let cut = cut.transpose()?;
    let new = cut.as_deref().unwrap_or(raw);
    let (codec, scale) = match scenario.mode.filter(|_| can_compress(inventory, index)) {
        Some(mode) => {
            let is_special = is_debug(inventory, module).map_err(located)? || is_relocatable(raw);
            (Codec::of_mode(mode, module.kind, new.len() as u64, is_special), 1.0)
        }
        None => Codec::infer(module, raw).map_err(located)?,
    };
    let payload = codec.compress(new).map_err(located)?;
    let mut payload_bytes = (payload.len() as f64 * scale).round() as u64;
    if inventory.units[module.unit].is_container {
        payload_bytes = padded(payload_bytes);
    }
    let wheel_growth = match bytes_in_wheel(inventory, module).map_err(located)? {
        Some(before) => deflated(&payload).map_err(located)? - before,
        None => 0,
    };
    let raw_bytes = if codec == Codec::Raw { payload_bytes } else { new.len() as u64 };
    Ok(Outcome { stored_bytes: module.header_bytes + payload_bytes, raw_bytes, wheel_growth })
}

pub(crate) const UNCUTTABLE: &str =
    "the cubin's sections overlap or lie outside it; is it corrupt?";

pub(crate) fn error(inventory: &Inventory, module: usize, cause: impl ToString) -> Error {
    let module = &inventory.modules[module];
    let binary = inventory.binary_of(module);
    Error::new(&binary.name, Some(module.offset), cause.to_string())
}

/// Tells whether the module was compiled with `-G`.
pub(crate) fn is_debug(inventory: &Inventory, module: &Module) -> io::Result<bool> {
    let mut flags = [0];
    if module.header_bytes > 0 {
        let binary = inventory.binary_of(module);
        binary.data.read_at(module.offset + ENTRY_FLAGS_OFFSET, &mut flags)?;
    }
    Ok(flags[0] & DEBUG_FLAG != 0)
}

pub(crate) fn is_relocatable(raw: &[u8]) -> bool {
    host::is_object(&Blob::of_bytes(&raw[..raw.len().min(64)]))
}

/// Estimates what the module takes of its wheel's compressed size. Returns `None` outside a wheel.
fn bytes_in_wheel(inventory: &Inventory, module: &Module) -> io::Result<Option<i64>> {
    let binary = inventory.binary_of(module);
    if !binary.is_compressed {
        return Ok(None);
    }
    if module.compression == Compression::Zstd {
        return Ok(Some(module.compressed_bytes as i64));
    }
    let mut payload = vec![0; module.payload_bytes as usize];
    binary.data.read_at(module.offset + module.header_bytes, &mut payload)?;
    deflated(&payload).map(Some)
}

fn deflated(bytes: &[u8]) -> io::Result<i64> {
    let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.len() as i64)
}
