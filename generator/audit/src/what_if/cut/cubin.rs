//! Lays a cubin out again without some functions and variables.

use std::collections::HashMap;
use std::ops::Range;

use kernsmith_binary::cubin::takes_space;
use kernsmith_binary::fatbin::field;
use object::elf::{FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as Le, pod};

use super::ranges::Cuts;
use super::{Removal, Symbols};

const SYMBOL_BYTES: usize = size_of::<Sym64<Le>>();
/// Alignment is capped, or a corrupt header could ask for any amount of padding.
const LARGEST_ALIGNMENT: u64 = 1024;
/// A record of this format in `.nv.info` has a payload.
const SIZED_RECORD: u8 = 4;
/// An address in a constant bank takes this many bytes.
const SLOT_BYTES: u64 = 8;

struct Section<'a> {
    header: SectionHeader64<Le>,
    /// The name lacks the prefix `.nv.merc`, under which newer architectures repeat the tables.
    name: &'a [u8],
    bytes: &'a [u8],
    is_removed: bool,
    cuts: Vec<Range<u64>>,
}

impl Section<'_> {
    fn link(&self) -> usize {
        self.header.sh_link(Le) as usize
    }

    fn info(&self) -> usize {
        self.header.sh_info(Le) as usize
    }

    fn relocation_bytes(&self) -> Option<usize> {
        let sizes = [(&b".rela."[..], 24), (b".rel.", 16)];
        sizes.into_iter().find(|(prefix, _)| self.name.starts_with(prefix)).map(|(_, size)| size)
    }
}

pub(super) fn without(
    raw: &[u8],
    removal: &Removal,
    functions: &Symbols,
    data: &Symbols,
) -> Option<Vec<u8>> {
    let file = FileHeader64::<Le>::parse(raw).ok()?;
    let table = file.sections(Le, raw).ok()?;
    let mut sections = Vec::with_capacity(table.len());
    for header in table.iter() {
        let name = table.section_name(Le, header).ok()?;
        let name = name.strip_prefix(b".nv.merc").unwrap_or(name);
        let is_removed = owner(name).is_some_and(|owner| functions.contains(owner))
            || removal.debug && is_debug(name);
        let bytes =
            if takes_space(header.sh_type(Le).0) { header.data(Le, raw).ok()? } else { &[] };
        let start = header.sh_offset(Le);
        let inside = |offset: u64| offset.checked_sub(start).filter(|at| *at < bytes.len() as u64);
        let cuts =
            removal.data.iter().filter_map(|d| inside(d.offset).map(|at| at..at + d.raw_bytes));
        sections.push(Section { header: *header, name, bytes, is_removed, cuts: cuts.collect() });
    }
    let is_gone =
        |name: &[u8]| data.contains(name) || functions.contains(owner(name).unwrap_or(name));
    for index in 0..sections.len() {
        match sections[index].name {
            b".strtab" | b".shstrtab" => cut_strings(&mut sections[index], is_gone),
            b".symtab" => cut_symbols(&mut sections, index, is_gone)?,
            _ => {}
        }
    }
    lay_out(raw, file, sections)
}

/// Returns the function that a section or a symbol is named after.
fn owner(name: &[u8]) -> Option<&[u8]> {
    if let Some(inner) = name.strip_prefix(b"$") {
        return inner.split(|byte| *byte == b'$').next();
    }
    let mut name = name;
    for prefix in [&b".nv.merc"[..], b".nv.capmerc", b".rela", b".rel"] {
        name = name.strip_prefix(prefix).unwrap_or(name);
    }
    if let Some(bank) = name.strip_prefix(b".nv.constant") {
        return bank.splitn(2, |byte| *byte == b'.').nth(1).filter(|_| bank[0].is_ascii_digit());
    }
    let prefixes = [&b".text."[..], b".nv.info.", b".nv.shared.", b".nv.local."];
    prefixes.into_iter().find_map(|prefix| name.strip_prefix(prefix))
}

fn is_debug(name: &[u8]) -> bool {
    memchr::memmem::find(name, b"debug_").is_some()
        && !name.ends_with(b".debug_frame")
        && owner(name).is_none()
}

fn cut_strings(table: &mut Section, is_gone: impl Fn(&[u8]) -> bool) {
    let mut start = 0;
    for end in memchr::memchr_iter(0, table.bytes) {
        if is_gone(&table.bytes[start..end]) {
            table.cuts.push(start as u64..end as u64 + 1);
        }
        start = end + 1;
    }
}

/// Cuts the symbols that are gone, and the records and relocations that refer to them.
fn cut_symbols(
    sections: &mut [Section],
    table: usize,
    is_gone: impl Fn(&[u8]) -> bool,
) -> Option<()> {
    let strings = sections.get(sections[table].link())?.bytes;
    let mut gone = Vec::new();
    for symbol in symbols(sections[table].bytes) {
        let name = strings.get(symbol.st_name.get(Le) as usize..)?;
        let name = &name[..memchr::memchr(0, name)?];
        let home = sections.get(section_of(&symbol));
        gone.push(is_gone(name) || home.is_some_and(|section| section.is_removed));
    }
    let removed = gone.iter().enumerate().filter(|(_, is_gone)| **is_gone);
    sections[table].cuts.extend(removed.map(|(index, _)| record(index, SYMBOL_BYTES)));
    let is_gone = |symbol: u64| gone.get(symbol as usize).is_some_and(|is_gone| *is_gone);
    for index in 0..sections.len() {
        if sections[index].link() != table || sections[index].is_removed {
            continue;
        }
        if sections[index].name == b".nv.info" {
            cut_records(&mut sections[index], is_gone);
        } else if let Some(size) = sections[index].relocation_bytes() {
            cut_relocations(sections, index, size, is_gone)?;
        }
    }
    Some(())
}

fn cut_records(info: &mut Section, is_gone: impl Fn(u64) -> bool) {
    let mut start = 0;
    while let Some(value) = number(info.bytes, start + 2, 2) {
        let payload = if info.bytes[start] == SIZED_RECORD { value as usize } else { 0 };
        let end = start + 4 + payload;
        // A function's attribute is its symbol and one number.
        if payload == 8 && number(info.bytes, start + 4, 4).is_some_and(&is_gone) {
            info.cuts.push(start as u64..end as u64);
        }
        start = end;
    }
}

fn cut_relocations(
    sections: &mut [Section],
    table: usize,
    size: usize,
    is_gone: impl Fn(u64) -> bool,
) -> Option<()> {
    let places =
        || sections[table].bytes.chunks_exact(size).filter_map(|entry| number(entry, 0, 8));
    let symbols = sections[table].bytes.chunks_exact(size).filter_map(|entry| number(entry, 12, 4));
    let places: Vec<u64> = places().collect();
    let orphans = places.iter().zip(symbols).filter(|(_, symbol)| is_gone(*symbol));
    let orphans: Vec<u64> = orphans.map(|(place, _)| *place).collect();
    let target = sections.get_mut(sections[table].info())?;
    let dropped: Vec<Range<u64>> = if target.name == b".debug_frame" {
        let frames = frames(target.bytes);
        let around = |place: &u64| frames.get(frames.partition_point(|frame| frame.end <= *place));
        orphans.iter().filter_map(around).cloned().collect()
    } else {
        orphans.iter().map(|place| *place..place.saturating_add(SLOT_BYTES)).collect()
    };
    if target.name == b".debug_frame" || target.name.starts_with(b".nv.constant") {
        target.cuts.extend(dropped.iter().cloned());
    }
    let dropped: Cuts = dropped.into_iter().collect();
    let entries = places.iter().enumerate().filter(|(_, place)| dropped.contains(**place));
    sections[table].cuts.extend(entries.map(|(index, _)| record(index, size)));
    Some(())
}

/// Splits `.debug_frame` (64-bit DWARF) into each function's entry, together with the common entry
/// that ptxas repeats before it.
fn frames(bytes: &[u8]) -> Vec<Range<u64>> {
    let (mut frames, mut start, mut at) = (Vec::new(), 0, 0_usize);
    while let Some((length, id)) = number(bytes, at + 4, 8).zip(number(bytes, at + 12, 8)) {
        at = (at + 12).saturating_add(length as usize).min(bytes.len());
        if id != u64::MAX {
            frames.push(start..at as u64);
            start = at as u64;
        }
    }
    frames
}

/// Writes the cut cubin. Offsets and indexes are updated, as they are much of its compressed size.
fn lay_out(raw: &[u8], file: &FileHeader64<Le>, mut sections: Vec<Section>) -> Option<Vec<u8>> {
    let cuts: Vec<Cuts> = sections.iter_mut().map(|s| s.cuts.drain(..).collect()).collect();
    let removed = sections.iter().enumerate().filter(|(_, section)| section.is_removed);
    let indexes: Cuts = removed.map(|(index, _)| record(index, 1)).collect();
    let names = cuts.get(file.shstrndx(Le, raw).ok()? as usize)?;
    let mut out = pod::bytes_of(file).to_vec();
    let mut headers = Vec::new();
    let mut placed = HashMap::new();
    let mut unplaced_bytes = raw.len();
    for (section, own) in sections.iter().zip(&cuts).filter(|(section, _)| !section.is_removed) {
        let mut header = section.header;
        let place = (header.sh_offset(Le), section.bytes.len());
        // Some sections are other names for the same bytes.
        let offset = match placed.get(&place) {
            Some(offset) => *offset,
            None => {
                unplaced_bytes = unplaced_bytes.checked_sub(section.bytes.len())?;
                let alignment = header.sh_addralign(Le).clamp(1, LARGEST_ALIGNMENT);
                let offset = (out.len() as u64).next_multiple_of(alignment);
                out.resize(offset as usize, 0);
                if section.name == b".symtab" {
                    let symbols = moved_symbols(section, &cuts, &indexes);
                    own.append_rest(&symbols, &mut out);
                } else {
                    own.append_rest(section.bytes, &mut out);
                }
                placed.insert(place, offset);
                offset
            }
        };
        header.sh_offset.set(Le, offset);
        header.sh_size.set(Le, own.moved(header.sh_size(Le)));
        header.sh_name.set(Le, names.moved(header.sh_name(Le).into()) as u32);
        header.sh_link.set(Le, indexes.moved(section.link() as u64) as u32);
        if section.info() < sections.len() {
            header.sh_info.set(Le, indexes.moved(section.info() as u64) as u32);
        }
        headers.push(header);
    }
    out.resize(out.len().next_multiple_of(8), 0);
    out.extend_from_slice(pod::bytes_of_slice(&headers));
    out.extend_from_slice(pod::bytes_of_slice(file.program_headers(Le, raw).ok()?));
    Some(out)
}

fn moved_symbols(table: &Section, cuts: &[Cuts], indexes: &Cuts) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(table.bytes.len());
    for mut symbol in symbols(table.bytes) {
        if let Some(strings) = cuts.get(table.link()) {
            symbol.st_name.set(Le, strings.moved(symbol.st_name.get(Le).into()) as u32);
        }
        let home = section_of(&symbol);
        if let Some(section) = cuts.get(home) {
            symbol.st_value.set(Le, section.moved(symbol.st_value.get(Le)));
            symbol.st_shndx.set(Le, object::elf::SymbolSection(indexes.moved(home as u64) as u16));
        }
        bytes.extend_from_slice(pod::bytes_of(&symbol));
    }
    bytes
}

fn symbols(table: &[u8]) -> impl Iterator<Item = Sym64<Le>> {
    table.chunks_exact(SYMBOL_BYTES).filter_map(|entry| Some(*pod::from_bytes(entry).ok()?.0))
}

fn section_of(symbol: &Sym64<Le>) -> usize {
    symbol.st_shndx.get(Le).0.into()
}

fn record(index: usize, size: usize) -> Range<u64> {
    (index * size) as u64..((index + 1) * size) as u64
}

fn number(bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
    Some(field(bytes.get(offset..offset + size)?, 0, size))
}
