//! Estimates the time and the memory that compiling a source will take.

use kernsmith_plan::Plan;
use kernsmith_spec::Requirement;
use serde::{Deserialize, Serialize};

use crate::build::cache::Cache;
use crate::build::digest::{self, Digest};
use crate::build::flags::NvccSource;
use crate::build::schedule::Estimate;
use crate::emit::Kind;

const MIB: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Measured {
    seconds: f64,
    peak_bytes: u64,
}

/// Remembers a source's last compile. The key is its name and flags, which survive edits.
pub struct History<'a> {
    cache: &'a Cache,
    key: Digest,
}

impl<'a> History<'a> {
    pub fn of(cache: &'a Cache, plan: &Plan, source: &NvccSource<'_>) -> Self {
        let key = ("history", &plan.name, &source.file.path, source.essential_flags());
        History { cache, key: digest::of_value(&key) }
    }

    pub fn recall(&self) -> Option<Estimate> {
        let Measured { seconds, peak_bytes } =
            self.cache.find(&self.key, |content| serde_json::from_slice(content).ok())?;
        Some(Estimate { seconds, peak_bytes, is_remembered: true })
    }

    pub fn remember(&self, seconds: f64, peak_bytes: u64) {
        if let Ok(content) = serde_json::to_vec(&Measured { seconds, peak_bytes }) {
            self.cache.store(&self.key, b"", &content);
        }
    }
}

/// Estimates a source that was never compiled. nvcc compiles the architectures one after another,
/// so they add to the time but not to the memory.
pub fn guess(plan: &Plan, source: &NvccSource<'_>) -> Estimate {
    let archs = source.compilation.map_or(&[][..], |compilation| &compilation.archs);
    let cost = match source.file.kind {
        Kind::Device(unit) => plan.units[unit].cost,
        Kind::Module(source) => plan.modules[source.module].unit.cost,
        _ => 0,
    };
    let (header_seconds, peak_bytes) = match source.requires(Requirement::Cutlass) {
        true if archs.iter().any(|arch| arch.sm >= 90) => (20.0, 3500 * MIB),
        true => (8.0, 1000 * MIB),
        false if archs.is_empty() => (0.0, 150 * MIB),
        false => (1.0, 500 * MIB),
    };
    let seconds = 0.3 + (header_seconds + 0.1 * f64::from(cost)) * archs.len() as f64;
    Estimate { seconds, peak_bytes, is_remembered: false }
}
