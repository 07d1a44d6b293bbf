//! Accounts for every byte of an object, a shared library or an executable.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf as abi;

use super::breakdown::Purpose;
use super::compressed::Codec;
use super::elf::{self, Extent};
use super::format::Format;
use super::found::{Found, Region};
use super::input::Input;
use super::{embedded, fatbin};
use crate::error::Result;
use crate::fatbin::SECTIONS;

pub const DEBUG_PREFIXES: [&str; 5] = [".debug", ".zdebug", ".gdb_index", ".gnu_debug", ".stab"];
const UNWIND_PREFIXES: [&str; 4] = [".eh_frame", ".gcc_except_table", ".sframe", ".ARM.ex"];

/// A range of a file, with what the file's tables say that it is for.
pub struct Claim {
    pub range: Range<u64>,
    pub purpose: Purpose,
    pub section: String,
}

impl Claim {
    pub fn new(range: Range<u64>, purpose: Purpose) -> Claim {
        Claim { range, purpose, section: String::new() }
    }
}

/// Reads an ELF file by its sections, or by its segments if it has no sections.
pub fn read(input: &Input) -> Result<Found> {
    let tables = elf::tables(input)?;
    let has_sections = !tables.sections.is_empty();
    let extents = if has_sections { &tables.sections } else { &tables.segments };

    let mut claims = Vec::new();
    claims.extend(tables.headers.iter().map(|it| Claim::new(it.clone(), Purpose::ElfHeaders)));
    for extent in extents {
        let purpose = purpose(extent, !tables.segments.is_empty());
        claims.push(Claim { range: extent.range(input)?, purpose, section: extent.name.clone() });
    }
    // A segment of code may hold read-only data too, so it is searched for device code.
    account(input, claims, !has_sections)
}

/// Counts the claimed bytes and the rest, and finds the device code among them.
pub fn account(input: &Input, mut claims: Vec<Claim>, searches_code: bool) -> Result<Found> {
    let (mut found, mut all_regions) = (Found::default(), Vec::new());
    let end = claims.iter().map(|claim| claim.range.end).max().unwrap_or(0);
    if let Some((start, what)) = appended_archive(input, end)? {
        found.list_unread(input.name.clone(), input.len() - start, what);
    }
    claims.push(Claim::new(0..input.len(), Purpose::Padding));
    // Where claims overlap the first wins, so fat binaries go first: they must be read whole.
    claims.sort_by_key(|claim| claim.purpose != Purpose::FatbinHeaders);

    let mut unclaimed = Unclaimed(BTreeMap::from([(0, input.len())]));
    for Claim { range, purpose, section } in claims {
        for range in unclaimed.take(range) {
            let regions = match purpose {
                Purpose::FatbinHeaders => fatbin::containers(input, range.clone())?,
                Purpose::ReadOnlyData
                | Purpose::WritableData
                | Purpose::OtherSections
                | Purpose::Padding => embedded::search(input, range.clone())?,
                Purpose::Code if searches_code => embedded::search(input, range.clone())?,
                _ => Vec::new(),
            };
            found.count_around(&regions, range, purpose);
            let in_section = |region| Region { section: section.clone(), ..region };
            all_regions.extend(regions.into_iter().map(in_section));
        }
    }
    found.add_binary(input, all_regions);
    Ok(found)
}

/// Finds the archive that an installer or self-extracting program has at `end` or the next sector.
fn appended_archive(input: &Input, end: u64) -> Result<Option<(u64, &'static str)>> {
    for start in [end, end.next_multiple_of(512)].into_iter().filter(|at| *at < input.len()) {
        match input.part(start..input.len()).format()? {
            // A zstd frame may be a cubin, so it is left for the search of embedded code.
            Format::Compressed(Codec::Zstd) => {}
            Format::Opaque(what) => return Ok(Some((start, what))),
            format if format.is_archive() => {
                return Ok(Some((start, "an archive appended to a program")));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn purpose(extent: &Extent, is_linked: bool) -> Purpose {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|it| extent.name.starts_with(it));
    match extent.kind {
        _ if SECTIONS.contains(&extent.name.as_str()) => Purpose::FatbinHeaders,
        _ if starts_with(&DEBUG_PREFIXES) => Purpose::Debug,
        _ if starts_with(&UNWIND_PREFIXES) => Purpose::Unwind,
        _ if is_linked && matches!(&*extent.name, ".symtab" | ".strtab") => {
            Purpose::StrippableSymbols
        }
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

/// The ranges that no claim has taken yet, as a map from start to end.
struct Unclaimed(BTreeMap<u64, u64>);

impl Unclaimed {
    /// Takes and returns the parts of `wanted` that nothing has taken before.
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
