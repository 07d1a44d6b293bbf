//! Estimates a saving over many modules by compressing only a few.

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::Compression;
use kernsmith_binary::model::{Audit, Inventory};
use kernsmith_binary::scan;

use crate::estimate;
use crate::what_if::codec::Codec;
use crate::what_if::measure::error;

/// One estimate may compress this many raw bytes.
const BUDGET_BYTES: u64 = 6 << 20;
const FEWEST_SAMPLES: u64 = 6;
const MOST_SAMPLES: u64 = 48;
/// Only the ratio of two sizes matters, so speed wins over being one of nvcc's levels.
const QUICK_ZSTD: Codec = Codec::Zstd(3);

/// Picks a sample of weighted modules within `budget`. Each pick comes with the share of the whole
/// that it stands for, and the shares add up to 1.
pub(super) fn pick(
    inventory: &Inventory,
    weights: &[(usize, u64)],
    budget: u64,
) -> Vec<(usize, f64)> {
    let raw = |module: usize| inventory.modules[module].raw_bytes;
    let weights = weights.iter().map(|(module, weight)| (*module, (*weight).max(1) as f64));
    let mut weights: Vec<_> = weights.collect();
    let fits = weights.iter().map(|(module, _)| raw(*module)).sum::<u64>() <= budget;
    if !fits {
        weights.sort_by_key(|(module, _)| raw(*module));
        let small =
            weights.partition_point(|(module, _)| raw(*module) <= budget / FEWEST_SAMPLES * 2);
        weights.truncate(small.max(1));
    }
    let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
    weights.iter_mut().for_each(|(_, weight)| *weight /= total);
    if fits {
        return weights;
    }
    // Picks are evenly spaced through the weight, so that small and large modules are both sampled.
    let typical: f64 = weights.iter().map(|(module, share)| raw(*module) as f64 * share).sum();
    let samples = ((budget as f64 / typical) as u64).clamp(FEWEST_SAMPLES, MOST_SAMPLES) as f64;
    let mut passed = 0.0;
    weights.retain_mut(|(_, share)| {
        let before = f64::round(passed * samples);
        passed += *share;
        *share = (f64::round(passed * samples) - before) / samples;
        *share > 0.0
    });
    weights
}

/// The raw bytes that could be removed from each of some modules, in the modules' order.
pub(super) struct Excess(Vec<(usize, u64)>);

impl FromIterator<(usize, u64)> for Excess {
    /// The modules must come in order.
    fn from_iter<I: IntoIterator<Item = (usize, u64)>>(parts: I) -> Excess {
        let mut excess: Vec<(usize, u64)> = Vec::new();
        for (module, bytes) in parts.into_iter().filter(|(_, bytes)| *bytes > 0) {
            match excess.last_mut() {
                Some((last, total)) if *last == module => *total += bytes,
                _ => excess.push((module, bytes)),
            }
        }
        Excess(excess)
    }
}

impl Excess {
    pub fn raw_bytes(&self) -> u64 {
        self.0.iter().map(|(_, bytes)| bytes).sum()
    }

    pub fn modules(&self) -> usize {
        self.0.len()
    }

    /// Estimates the stored saving, which in a compressed module is `rate` of the pro rata share.
    pub fn stored_bytes(&self, audit: &Audit, rate: f64) -> u64 {
        let saving = |(module, bytes): &(usize, u64)| {
            let is_raw = audit.inventory.modules[*module].compression == Compression::None;
            estimate::stored(audit, *module, *bytes) as f64 * if is_raw { 1.0 } else { rate }
        };
        self.0.iter().map(saving).sum::<f64>() as u64
    }

    /// Measures the `rate` for `stored_bytes`, by compressing a few modules with and without the
    /// excess. `shrink` takes the excess out.
    pub fn rate(
        &self,
        audit: &Audit,
        shrink: impl Fn(usize, &[u8]) -> Option<Vec<u8>>,
    ) -> Result<f64> {
        let inventory = &audit.inventory;
        let weights: Vec<_> = (self.0.iter())
            .filter(|(module, _)| inventory.modules[*module].compression != Compression::None)
            .map(|(module, bytes)| (*module, estimate::stored(audit, *module, *bytes)))
            .collect();
        let (mut rate, mut raw) = (0.0, Vec::new());
        for (index, share) in pick(inventory, &weights, BUDGET_BYTES) {
            let module = &inventory.modules[index];
            scan::raw(inventory, index, &mut raw)?;
            let Some(smaller) = shrink(index, &raw) else { continue };
            let codec =
                if module.compression == Compression::Lz4 { Codec::Lz4 } else { QUICK_ZSTD };
            let size = |raw| codec.size(raw).map_err(|e| error(inventory, index, e));
            let saved = 1.0 - size(&smaller)? as f64 / size(&raw)? as f64;
            let (_, excess) = self.0[self.0.partition_point(|(module, _)| *module < index)];
            rate += share * saved * module.raw_bytes as f64 / excess as f64;
        }
        Ok(rate.max(0.0))
    }
}
