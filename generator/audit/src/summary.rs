//! Computes the totals that every report starts with.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernsmith_binary::fatbin::Kind;
use kernsmith_binary::model::{Audit, Inventory, Part, Unit};

use crate::estimate;
use crate::group::file_name;
use crate::report::{ArchTotals, Report, SectionTotals, Sizes, Totals, Used};

/// This is the version of the JSON format.
const VERSION: u32 = 1;

/// Starts a report. The fields that other analyses fill are left empty.
pub fn summarise(audit: &Audit) -> Report {
    let inventory = &audit.inventory;
    let files = inventory.files.iter();
    let files = files.map(|file| Part::new(file.path.display().to_string(), file.bytes));
    Report {
        version: VERSION,
        files: files.collect(),
        file_bytes: inventory.files.iter().map(|file| file.bytes).sum(),
        breakdown: inventory.breakdown.clone(),
        unpacked_breakdown: inventory.unpacked_breakdown.clone(),
        unread: inventory.unread.clone(),
        unmapped: audit
            .unmapped
            .iter()
            .map(|it| file_name(&inventory.binaries[*it]).into())
            .collect(),
        device: totals(audit, &inventory.units),
        sections: sections(audit),
        archs: archs(audit),
        raw_breakdown: raw_breakdown(audit),
        ..Report::default()
    }
}

pub(crate) fn sizes(inventory: &Inventory) -> Sizes {
    Sizes {
        file_bytes: inventory.files.iter().map(|file| file.bytes).sum(),
        stored_bytes: inventory.modules.iter().map(|module| module.stored_bytes()).sum(),
        raw_bytes: inventory.modules.iter().map(|module| module.raw_bytes).sum(),
    }
}

fn totals<'a>(audit: &Audit, units: impl IntoIterator<Item = &'a Unit>) -> Totals {
    let mut totals = Totals::default();
    for unit in units {
        totals.containers += usize::from(unit.is_container);
        for index in unit.modules.clone() {
            let module = &audit.inventory.modules[index];
            add_used(&mut totals.used, audit, index);
            totals.cubins += usize::from(module.kind == Kind::Cubin);
            totals.ptx += usize::from(module.kind == Kind::Ptx);
            totals.lto += usize::from(module.kind == Kind::Lto);
            totals.stored_bytes += module.stored_bytes();
            totals.raw_bytes += module.raw_bytes;
        }
    }
    totals
}

fn add_used(total: &mut Option<Used>, audit: &Audit, module: usize) {
    if audit.has_usage {
        *total.get_or_insert_default() += estimate::whole(audit, module).used;
    }
}

fn sections(audit: &Audit) -> Vec<SectionTotals> {
    let mut units = BTreeMap::<&str, Vec<&Unit>>::new();
    for unit in audit.inventory.units.iter().filter(|unit| !unit.section.is_empty()) {
        units.entry(&unit.section).or_default().push(unit);
    }
    let row = |(name, units): (&str, _)| SectionTotals {
        name: name.to_owned(),
        totals: totals(audit, units),
    };
    let mut sections: Vec<_> = units.into_iter().map(row).collect();
    sections.sort_by_key(|section| Reverse(section.totals.stored_bytes));
    sections
}

/// Totals each architecture, oldest first.
fn archs(audit: &Audit) -> Vec<ArchTotals> {
    let mut archs = BTreeMap::new();
    for (index, (module, contents)) in
        audit.inventory.modules.iter().zip(&audit.contents).enumerate()
    {
        let totals = archs.entry((module.arch, module.kind)).or_insert_with(|| ArchTotals {
            arch: module.arch.to_string(),
            kind: module.kind.name(),
            count: 0,
            kernels: 0,
            stored_bytes: 0,
            raw_bytes: 0,
            used: None,
        });
        add_used(&mut totals.used, audit, index);
        totals.count += 1;
        totals.kernels += contents.functions.iter().filter(|function| function.is_kernel).count();
        totals.stored_bytes += module.stored_bytes();
        totals.raw_bytes += module.raw_bytes;
    }
    archs.into_values().collect()
}

fn raw_breakdown(audit: &Audit) -> Vec<Part> {
    let mut sums = BTreeMap::<&str, u64>::new();
    for (module, contents) in audit.inventory.modules.iter().zip(&audit.contents) {
        let parts = contents.parts;
        let code = if module.kind == Kind::Ptx { "PTX code" } else { "machine code" };
        let other = match module.kind {
            Kind::Cubin | Kind::Ptx => "headers, records and padding",
            Kind::Lto => "LTO code",
            Kind::Other => "entries of unknown kinds",
        };
        for (name, bytes) in [
            (code, parts.code),
            ("kernel parameters", parts.parameters),
            ("data", parts.data),
            ("names", parts.names),
            ("debug information", parts.debug),
            (other, parts.other),
        ] {
            *sums.entry(name).or_default() += bytes;
        }
    }
    let sums = sums.into_iter().filter(|(_, bytes)| *bytes > 0);
    let mut parts: Vec<_> = sums.map(|(name, bytes)| Part::new(name, bytes)).collect();
    parts.sort_by_key(|part| Reverse(part.bytes));
    parts
}
