//! A spec's `budget` in a build script, which should not have to compile the auditor.

use std::cmp::Reverse;
use std::fs;

use super::Built;
use crate::budget::{Limit, Measure};
use crate::error::{Error, IoContext, Result};
use crate::plan::Plan;

const CONTRIBUTORS: usize = 5;
const FATBIN_SECTIONS: [&[u8]; 2] = [b".nv_fatbin\0", b"__nv_relfatbin\0"];
const CONTAINER_HEADER_BYTES: usize = 16;

/// `file` is the static library, the only one that a build script makes.
pub fn check(plan: &Plan, built: &Built) -> Result<()> {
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
        built.static_library.display()
    )))
}

fn excess(plan: &Plan, built: &Built, limit: &Limit) -> Result<Option<String>> {
    let units = plan.units.iter().zip(&built.units).map(|(unit, it)| ("unit", &unit.name, it));
    let entries = built.entries.iter().map(|(&at, it)| ("entry", &plan.entries[at].kernel, it));
    let mut parts = Vec::new();
    for (kind, name, unit) in units.chain(entries) {
        let bytes = match limit.of {
            Measure::File => Some(unit.object.len()),
            Measure::Device => device_bytes(&unit.object),
        };
        let unreadable = || Error::failed(format!("cannot measure the device code of `{name}`"));
        parts.push((bytes.ok_or_else(unreadable)? as u64, format!("{kind} {name}")));
    }
    let in_parts: u64 = parts.iter().map(|(bytes, _)| bytes).sum();
    let (what, bytes) = match limit.of {
        Measure::Device => ("device code", in_parts),
        Measure::File => {
            let path = &built.static_library;
            ("static library", fs::metadata(path).cannot("read", path)?.len())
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

/// The entries of the fat binaries in a 64-bit ELF object, as `audit` counts stored bytes.
fn device_bytes(object: &[u8]) -> Option<usize> {
    let section = |index: usize| {
        let start = index.checked_mul(field(object, 0x3a, 2)?)?;
        object.get(field(object, 0x28, 8)?..)?.get(start..)
    };
    let contents =
        |header: &[u8]| object.get(field(header, 0x18, 8)?..)?.get(..field(header, 0x20, 8)?);
    // Numbers too large for the file's header are in that of section 0.
    let count = field(object, 0x3c, 2).filter(|n| *n != 0).or(field(section(0)?, 0x20, 8))?;
    let names = field(object, 0x3e, 2).filter(|n| *n != 0xffff).or(field(section(0)?, 0x28, 4))?;
    let names = contents(section(names)?)?;

    let mut total = 0;
    for index in 0..count {
        let header = section(index)?;
        let name = names.get(field(header, 0, 4)?..)?;
        if FATBIN_SECTIONS.iter().any(|known| name.starts_with(known)) {
            let mut rest = contents(header)?;
            // Zeros align the next container.
            while let Some(start) = rest.iter().position(|byte| *byte != 0) {
                let bytes = field(rest, start + 8, 8)?;
                rest = rest.get(start + CONTAINER_HEADER_BYTES..)?.get(bytes..)?;
                total += bytes;
            }
        }
    }
    Some(total)
}

/// A little-endian integer.
fn field(bytes: &[u8], offset: usize, size: usize) -> Option<usize> {
    let bytes = bytes.get(offset..offset + size)?;
    Some(bytes.iter().rfold(0, |value, byte| value << 8 | usize::from(*byte)))
}
