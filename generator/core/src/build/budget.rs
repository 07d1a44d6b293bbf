//! Checks a spec's `budget` in a build script, which should not have to compile the audit crate.

use std::cmp::Reverse;

use kernsmith_binary::compiled;
use kernsmith_plan::Plan;
use kernsmith_spec::budget::{Limit, Measure};

use super::{Built, BuiltUnit};
use crate::error::{Error, Result};

const CONTRIBUTORS: usize = 5;

/// Fails if the library is over a limit. A limit on `file` applies to all that the build script
/// emits, which by default is the static library.
pub fn check(plan: &Plan, built: &Built) -> Result<()> {
    let plan = built.changed_plan.as_ref().unwrap_or(plan);
    let mut excesses = Vec::new();
    for limit in &plan.budget {
        excesses.extend(excess(plan, built, limit)?);
    }
    if excesses.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{}\n  help: build less, or raise `budget` in {}; `kernsmith audit {}` says what to cut",
        excesses.join("\n"),
        plan.origin,
        built.main_product.display()
    )))
}

fn excess(plan: &Plan, built: &Built, limit: &Limit) -> Result<Option<String>> {
    let units = plan.units.iter().zip(&built.units).map(|(unit, it)| ("unit", &unit.name, it));
    let entries = built.entries.iter().map(|(&at, it)| ("entry", &plan.entries[at].kernel, it));
    let mut parts = Vec::new();
    for (kind, name, unit) in units.chain(entries) {
        let bytes = match limit.of {
            Measure::File => Some(unit.object.len() as u64),
            Measure::Device => unit.device_bytes(),
        };
        let unreadable = || Error::failed(format!("cannot measure the device code of `{name}`"));
        parts.push((bytes.ok_or_else(unreadable)?, format!("{kind} {name}")));
    }
    for (module, built) in plan.modules.iter().zip(&built.modules) {
        let bytes = built.contents.files.iter().map(|file| file.bytes.len() as u64).sum();
        parts.push((bytes, format!("module {}", module.unit.name)));
    }
    let in_parts: u64 = parts.iter().map(|(bytes, _)| bytes).sum();
    let (what, bytes) = match limit.of {
        Measure::Device => ("device code", in_parts),
        Measure::File => {
            let what = if built.main_product == built.static_library {
                "static library"
            } else {
                "output"
            };
            (what, built.products.iter().map(|(_, bytes)| bytes).sum())
        }
    };
    if bytes <= limit.bytes {
        return Ok(None);
    }
    parts.push((bytes.saturating_sub(in_parts), "host code outside the units".to_owned()));
    parts.retain(|(bytes, _)| *bytes > 0);
    parts.sort_by_key(|(bytes, _)| Reverse(*bytes));
    let largest = parts.iter().take(CONTRIBUTORS);
    Ok(Some(format!(
        "`{}` is over budget: its {what} takes {bytes} bytes, and the limit is {}{}",
        plan.name,
        limit.bytes,
        largest.map(|(bytes, name)| format!("\n{bytes:>12}  {name}")).collect::<String>()
    )))
}

impl BuiltUnit {
    /// Returns the stored size of the unit's device code, or `None` if the object is damaged.
    pub fn device_bytes(&self) -> Option<u64> {
        Some(compiled::entries(&self.object)?.iter().map(|it| it.module.stored_bytes()).sum())
    }
}
