//! Accounts for every byte of an object, a shared library or an executable.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf as abi;

use super::breakdown::Purpose;
use super::elf::{self, Extent};
use super::found::{Found, Piece};
use super::source::Source;
use super::{embedded, fatbin};
use crate::error::Result;

const FATBIN_SECTIONS: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];
const DEBUG_PREFIXES: [&str; 5] = [".debug", ".zdebug", ".gdb_index", ".gnu_debug", ".stab"];
const UNWIND_PREFIXES: [&str; 4] = [".eh_frame", ".gcc_except_table", ".sframe", ".ARM.ex"];

pub fn read(source: &Source) -> Result<Found> {
    let layout = elf::layout(source)?;
    let has_sections = !layout.sections.is_empty();
    let extents = if has_sections { &layout.sections } else { &layout.segments };

    let mut claims = Vec::new();
    claims.extend(layout.headers.iter().map(|range| (range.clone(), Purpose::ElfHeaders, "")));
    for extent in extents {
        claims.push((
            extent.range(source)?,
            purpose(extent, !layout.segments.is_empty()),
            &extent.name,
        ));
    }
    claims.push((0..source.len(), Purpose::Padding, ""));
    // Where claims overlap the first wins, and device code must be whole.
    claims.sort_by_key(|(_, purpose, _)| *purpose != Purpose::FatbinHeaders);

    let mut unclaimed = Unclaimed(BTreeMap::from([(0, source.len())]));
    let (mut found, mut all_pieces) = (Found::default(), Vec::new());
    for (range, purpose, section) in claims {
        for range in unclaimed.take(range) {
            let pieces = match purpose {
                Purpose::FatbinHeaders => fatbin::containers(source, range.clone())?,
                Purpose::ReadOnlyData
                | Purpose::WritableData
                | Purpose::OtherSections
                | Purpose::Padding => embedded::search(source, range.clone())?,
                // A segment of code may hold read-only data too.
                Purpose::Code if !has_sections => embedded::search(source, range.clone())?,
                _ => Vec::new(),
            };
            found.count_around(&pieces, range, purpose);
            let in_section = |piece| Piece { section: section.to_owned(), ..piece };
            all_pieces.extend(pieces.into_iter().map(in_section));
        }
    }
    found.add_binary(source, all_pieces);
    Ok(found)
}

fn purpose(extent: &Extent, is_linked: bool) -> Purpose {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|it| extent.name.starts_with(it));
    match extent.kind {
        _ if FATBIN_SECTIONS.contains(&extent.name.as_str()) => Purpose::FatbinHeaders,
        _ if starts_with(&DEBUG_PREFIXES) => Purpose::Debug,
        _ if starts_with(&UNWIND_PREFIXES) => Purpose::Unwind,
        _ if is_linked && matches!(&*extent.name, ".symtab" | ".strtab") => Purpose::SpareSymbols,
        abi::SHT_SYMTAB
        | abi::SHT_DYNSYM
        | abi::SHT_STRTAB
        | abi::SHT_SYMTAB_SHNDX
        | abi::SHT_HASH
        | abi::SHT_GNU_HASH
        | abi::SHT_GNU_VERDEF
        | abi::SHT_GNU_VERNEED
        | abi::SHT_GNU_VERSYM => Purpose::Symbols,
        abi::SHT_REL | abi::SHT_RELA | abi::SHT_RELR | abi::SHT_CREL => Purpose::Relocations,
        abi::SHT_GROUP | abi::SHT_DYNAMIC => Purpose::ElfHeaders,
        _ if extent.is_code => Purpose::Code,
        _ if extent.is_writable => Purpose::WritableData,
        abi::SHT_PROGBITS if extent.is_loaded => Purpose::ReadOnlyData,
        _ => Purpose::OtherSections,
    }
}

/// The end of each range by its start.
struct Unclaimed(BTreeMap<u64, u64>);

impl Unclaimed {
    /// The parts of `wanted` that nothing has taken before.
    fn take(&mut self, wanted: Range<u64>) -> Vec<Range<u64>> {
        let mut taken = Vec::new();
        while let Some((&start, &end)) = self.0.range(..wanted.end).next_back() {
            let part = start.max(wanted.start)..end.min(wanted.end);
            if part.is_empty() {
                break;
            }
            self.0.remove(&start);
            let around = [(start, part.start), (part.end, end)];
            self.0.extend(around.into_iter().filter(|(start, end)| start < end));
            taken.push(part);
        }
        taken
    }
}
