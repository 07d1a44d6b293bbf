//! Attributes a cubin's bytes to its functions and variables.

mod elf;
mod section_kind;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

pub use self::elf::takes_space;
use self::elf::{Elf, Section, Symbol};
use self::section_kind::SectionKind;
use crate::layout::{Function, Layout, ParseError, Use, Variable};
use crate::model::Resources;
use crate::source_name;

const SIZED_RECORD: u8 = 4;
const FRAME_BYTES: u8 = 0x11;
/// This size includes callees' frames. It is all ones under recursion, and absent before linking.
const STACK_BYTES: u8 = 0x12;
const CALLEE_STACK_BYTES: u8 = 0x23;
const REGISTERS: u8 = 0x2f;
/// Names are limited, as many that share one string's tail could make a small cubin cost gigabytes.
const MOST_NAME_BYTES_PER_BYTE: usize = 16;

pub fn layout(raw: &[u8]) -> Result<Layout<'_>, ParseError> {
    let elf = Elf::parse(raw)?;
    check_name_bytes(&elf)?;
    let symbols = elf.symbols();
    let mut reader =
        Reader { elf: &elf, symbols, layout: Layout::default(), index: Index::default() };
    let kinds: Vec<_> = elf.sections.iter().map(|section| section_kind::of(section.name)).collect();
    reader.find_functions(&kinds);
    let owners: Vec<_> = kinds.iter().map(|(_, name)| reader.function_named((*name)?)).collect();
    for ((section, (kind, _)), owner) in elf.sections.iter().zip(&kinds).zip(&owners) {
        reader.add_section(section, *kind, *owner, &owners)?;
    }
    reader.read_symbols(&kinds, &owners)?;
    let names = symbols.iter().filter(|s| s.is_function || s.is_variable).map(|s| s.name);
    let source = source_name::in_symbols(names).or_else(|| {
        let note = elf.sections.iter().find(|section| section.name == b".note.nv.tkinfo")?;
        source_name::in_tool_note(&raw[note.bytes.clone()])
    });
    Ok(Layout { source, ..reader.layout })
}

fn check_name_bytes(elf: &Elf) -> Result<(), ParseError> {
    let of_symbols =
        |section: &Section| section.symbols.iter().map(|s| s.name.len()).sum::<usize>();
    let bytes: usize = elf.sections.iter().map(|s| s.name.len() + of_symbols(s)).sum();
    match bytes / MOST_NAME_BYTES_PER_BYTE > elf.raw.len() {
        true => Err(ParseError::new(0, "the names are many times longer than the whole")),
        false => Ok(()),
    }
}

type KindAndOwner<'a> = (SectionKind, Option<&'a [u8]>);

struct Reader<'e, 'a> {
    elf: &'e Elf<'a>,
    symbols: &'e [Symbol<'a>],
    layout: Layout<'a>,
    index: Index,
}

/// Finds functions by name.
#[derive(Default)]
struct Index {
    by_hash: HashMap<u64, usize>,
    latest: usize,
}

impl<'a> Reader<'_, 'a> {
    fn find_functions(&mut self, kinds: &[KindAndOwner<'a>]) {
        for (section, kind) in self.elf.sections.iter().zip(kinds) {
            if let (SectionKind::Text, Some(name)) = *kind {
                self.index.by_hash.insert(xxh3_64(name), self.layout.functions.len());
                // Older cubins keep the register count in the top byte of `sh_info` too.
                let resources = Resources { registers: section.info >> 24, ..Resources::default() };
                let (code, resources) = (section.bytes.clone(), Some(resources));
                self.layout.functions.push(Function { name, is_kernel: false, code, resources });
            }
        }
    }

    fn function_named(&mut self, name: &[u8]) -> Option<usize> {
        let is_it =
            |index: &usize| self.layout.functions.get(*index).is_some_and(|f| f.name == name);
        // Tables mostly list functions in the same order, and comparing is faster than hashing.
        let nearby = [self.index.latest, self.index.latest + 1].into_iter().find(is_it);
        let found = nearby.or_else(|| self.index.by_hash.get(&xxh3_64(name)).copied())?;
        self.index.latest = found;
        Some(found)
    }

    /// Finds the function `K` whose string this is: `K` itself, a section of `K`, or `$K$local`.
    fn owner_of_string(&mut self, string: &[u8]) -> Option<usize> {
        self.function_named(match string {
            [b'.', ..] => section_kind::of(string).1?,
            [b'$', rest @ ..] => &rest[..memchr::memchr(b'$', rest)?],
            _ => string,
        })
    }

    fn add_section(
        &mut self,
        section: &Section,
        kind: SectionKind,
        owner: Option<usize>,
        owners: &[Option<usize>],
    ) -> Result<(), ParseError> {
        self.layout.add(section.header.clone(), Use::Other, owner);
        if !section.strings.is_empty() {
            for string in &section.strings {
                let owner = self.owner_of_string(&self.elf.raw[string.clone()]);
                self.layout.add(string.start..string.end + 1, Use::Names, owner);
            }
        } else if !section.symbols.is_empty() {
            for symbol in &section.symbols {
                self.layout.add(symbol.entry.clone(), Use::Other, owners[symbol.section]);
            }
        } else if owner.is_none()
            && matches!(kind, SectionKind::Records | SectionKind::MercuryRecords)
        {
            self.add_records(section, kind, owners)?;
        } else {
            self.layout.add(section.bytes.clone(), kind.used_for(), owner);
        }
        if let (SectionKind::Shared, Some(resources)) = (kind, self.resources(owner)) {
            resources.shared_bytes = section.size.try_into().unwrap_or(u32::MAX);
        }
        Ok(())
    }

    fn resources(&mut self, function: Option<usize>) -> Option<&mut Resources> {
        self.layout.functions[function?].resources.as_mut()
    }

    /// Reads the records of an `.nv.info` section. Each is a format, an attribute and a 16-bit
    /// value, which may be the number of bytes that follow.
    fn add_records(
        &mut self,
        section: &Section,
        kind: SectionKind,
        owners: &[Option<usize>],
    ) -> Result<(), ParseError> {
        let symbols = match kind {
            // The section's link can be stale: in NCCL 2.18 it points at the section itself.
            SectionKind::Records => self.symbols,
            _ => self.elf.sections.get(section.link).map_or(&[][..], |table| &table.symbols),
        };
        let mut rest = &self.elf.raw[section.bytes.clone()];
        while !rest.is_empty() {
            let start = section.bytes.end - rest.len();
            let (attribute, payload) = take_record(&mut rest)
                .ok_or_else(|| ParseError::new(start, "a record is cut short"))?;
            let (FRAME_BYTES | STACK_BYTES | CALLEE_STACK_BYTES | REGISTERS, &[symbol, value]) =
                (attribute, payload.as_chunks().0)
            else {
                continue;
            };
            let Some(symbol) = symbols.get(u32::from_le_bytes(symbol) as usize) else { continue };
            let owner = owners[symbol.section];
            self.layout.add(start..section.bytes.end - rest.len(), Use::Other, owner);
            // A function further into the section is a callee that was placed with its caller.
            let is_own = kind == SectionKind::Records && symbol.value == 0;
            match (attribute, self.resources(owner.filter(|_| is_own)), u32::from_le_bytes(value)) {
                (REGISTERS, Some(resources), count) => resources.registers = count,
                (FRAME_BYTES | STACK_BYTES, Some(resources), bytes) if bytes != u32::MAX => {
                    resources.stack_bytes = resources.stack_bytes.max(bytes);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_symbols(
        &mut self,
        kinds: &[KindAndOwner],
        owners: &[Option<usize>],
    ) -> Result<(), ParseError> {
        let mut variables = Vec::new();
        for symbol in self.symbols {
            let section = &self.elf.sections[symbol.section].bytes;
            match (kinds[symbol.section].0, owners[symbol.section]) {
                (SectionKind::Text, Some(owner)) => {
                    self.layout.functions[owner].is_kernel |= symbol.is_kernel;
                }
                (SectionKind::Data, None) if symbol.is_variable && !section.is_empty() => {
                    let bytes =
                        elf::within(section, symbol.value, symbol.size).ok_or_else(|| {
                            ParseError::new(
                                symbol.entry.start,
                                "a variable lies outside its section",
                            )
                        })?;
                    variables.push(Variable { name: symbol.name, bytes });
                }
                _ => {}
            }
        }
        variables.retain(|variable| !variable.bytes.is_empty());
        variables.sort_by_key(|variable| variable.bytes.start);
        // An alias adds no bytes.
        variables.dedup_by(|later, earlier| later.bytes.start < earlier.bytes.end);
        self.layout.data = variables;
        Ok(())
    }
}

fn take_record<'a>(records: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let (&[format, attribute, low, high], rest) = records.split_first_chunk()?;
    *records = rest;
    let length = if format == SIZED_RECORD { u16::from_le_bytes([low, high]) } else { 0 };
    Some((attribute, records.split_off(..usize::from(length))?))
}
