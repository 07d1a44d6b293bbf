//! Finds tables of data that several units carry.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::Compression;
use kernsmith_binary::model::{Audit, Datum};
use kernsmith_binary::scan;

use super::{Context, largest};
use crate::report::Finding;
use crate::what_if::codec::Codec;
use crate::what_if::measure::error;
use crate::wording::count;

const MOST_TABLES: usize = 8;
/// This much of a table is enough to tell how well it compresses.
const SAMPLE_BYTES: usize = 1 << 20;

/// Each row has the start of the names of some cuRAND tables, and their generator.
const CURAND_TABLES: [(&str, &str); 2] = [("precalc_xorwow", "XORWOW"), ("mrg32k3aM", "MRG32k3a")];
const CURAND_REMEDY: &str = "curand_kernel.h puts them in every unit that includes it, even one \
    that uses another generator or none. Include it only in the .cu files that draw numbers, not \
    in shared headers, and merge those files. Philox's raw bits need only curand_philox4x32_x.h. \
    -rdc=true does not help: the device linker keeps each copy's bytes.";
const REMEDY: &str = "A __device__ or __constant__ variable in a header is copied into every unit. \
    Define it in one .cu file and pass the kernels its address (cudaGetSymbolAddress). Or compile \
    with -rdc=true and declare it extern.";

/// A list of variables, each with the index of its module.
type Copies<'a> = [(usize, &'a Datum)];

pub(super) fn find(context: &Context) -> Result<Vec<Finding>> {
    let mut tables = BTreeMap::<&str, Vec<_>>::new();
    for (module, datum) in context.scopes.redundant_data(context.audit) {
        let name = context.names.template(datum.name);
        let family = CURAND_TABLES.iter().map(|(start, _)| *start).find(|s| name.starts_with(s));
        tables.entry(family.unwrap_or(name)).or_default().push((module, datum));
    }
    let mut tables: Vec<_> = tables.into_iter().collect();
    tables.retain(|(_, copies)| raw_bytes(copies) >= context.smallest_saving);
    tables.sort_by_key(|(_, copies)| Reverse(raw_bytes(copies)));
    tables.iter().take(MOST_TABLES).map(|(name, copies)| finding(context, name, copies)).collect()
}

fn finding(context: &Context, name: &str, redundant: &Copies) -> Result<Finding> {
    let digests: BTreeSet<_> = redundant.iter().map(|(_, datum)| datum.digest).collect();
    let holders = context.audit.contents.iter();
    let holders =
        holders.filter(|contents| contents.data.iter().any(|d| digests.contains(&d.digest)));
    let modules = count(holders.count(), "module");
    let (title, remedy, glob) = match CURAND_TABLES.iter().find(|(start, _)| *start == name) {
        Some((_, generator)) => (
            format!("cuRAND's {generator} tables ({name}*) are repeated in {modules}"),
            CURAND_REMEDY,
            format!("{name}*"),
        ),
        None => {
            // `dedupe` takes these names as keywords, so a star makes them a glob.
            let star = if matches!(name, "kernels" | "code" | "data") { "*" } else { "" };
            (format!("The table {name} is repeated in {modules}"), REMEDY, format!("{name}{star}"))
        }
    };
    Ok(Finding {
        kind: "repeated_data",
        title,
        stored_bytes: stored_bytes(context.audit, redundant)?,
        stored_is_estimate: true,
        raw_bytes: raw_bytes(redundant),
        examples: largest(
            redundant.iter().map(|(_, d)| (context.names.short(d.name), d.raw_bytes)),
        ),
        remedy: remedy.into(),
        what_if: Some(format!("dedupe={glob}")),
        slim: None,
    })
}

fn raw_bytes(copies: &Copies) -> u64 {
    copies.iter().map(|(_, datum)| datum.raw_bytes).sum()
}

/// Estimates a table's cost by compressing it alone, as it shares little with the code around it.
fn stored_bytes(audit: &Audit, redundant: &Copies) -> Result<u64> {
    let inventory = &audit.inventory;
    let mut formats = BTreeMap::<_, Vec<_>>::new();
    for copy in redundant {
        let module = &inventory.modules[copy.0];
        formats.entry((module.kind, module.compression)).or_default().push(*copy);
    }
    let (mut total, mut raw) = (0, Vec::new());
    for ((_, compression), copies) in formats {
        let homes = copies.iter().map(|(module, _)| *module);
        let smallest = homes.min_by_key(|module| inventory.modules[*module].raw_bytes);
        let Some(index) = smallest.filter(|_| compression != Compression::None) else {
            total += raw_bytes(&copies);
            continue;
        };
        scan::raw(inventory, index, &mut raw)?;
        let mut sample = Vec::new();
        for (_, datum) in copies.iter().filter(|(module, _)| *module == index) {
            let bytes = raw.iter().skip(datum.offset as usize).take(datum.raw_bytes as usize);
            sample.extend(bytes.take(SAMPLE_BYTES - sample.len()));
        }
        let size = Codec::quick(&inventory.modules[index]).size(&sample);
        let ratio =
            size.map_err(|cause| error(inventory, index, cause))? as f64 / sample.len() as f64;
        total += (raw_bytes(&copies) as f64 * ratio.min(1.0)) as u64;
    }
    Ok(total)
}
