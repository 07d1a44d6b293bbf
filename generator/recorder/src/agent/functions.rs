//! Names the function at an offset in a library or an executable, from its symbol table.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::identity::{self, SHT_SYMTAB, Section, integer};
use super::mappings::read_range;

const SHT_DYNSYM: u64 = 11;
const STT_FUNC: u8 = 2;
const SYMBOL_BYTES: usize = 24;
const NAME_CHUNK_BYTES: u64 = 512;

struct Function {
    offset: u64,
    bytes: u32,
    /// The name starts this far into the table of strings.
    name: u32,
}

pub struct Functions {
    path: PathBuf,
    /// The functions are sorted by their offsets in the file.
    functions: Vec<Function>,
    strings: Range<u64>,
}

impl Functions {
    /// Reads the full table, or in a stripped file that of the exported functions.
    pub fn of(path: &Path) -> Option<Functions> {
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let read = |range| read_range(&file, range);
        let sections = identity::sections(&read)?;
        let of_kind = |kind| sections.iter().find(|section| section.kind == kind);
        let table = of_kind(SHT_SYMTAB).or(of_kind(SHT_DYNSYM))?;
        let function = |symbol: &[u8]| {
            let Section { range, address, .. } = sections.get(integer(&symbol[6..8]) as usize)?;
            let offset = integer(&symbol[8..16]).checked_sub(*address)?.checked_add(range.start)?;
            let (name, bytes) = (integer(&symbol[..4]) as u32, integer(&symbol[16..]) as u32);
            let is_defined = symbol[4] & 0xf == STT_FUNC && !range.is_empty();
            is_defined.then_some(Function { offset, bytes, name })
        };
        let symbols = identity::table(&read, &table.range)?;
        let mut functions: Vec<_> =
            symbols.chunks_exact(SYMBOL_BYTES).filter_map(function).collect();
        functions.sort_unstable_by_key(|function| function.offset);
        Some(Functions {
            path: path.into(),
            functions,
            strings: sections.get(table.link)?.range.clone(),
        })
    }

    /// Returns the function's names with spaces between them, since a linker may fold several
    /// functions into one. The text is empty if the table does not have it.
    pub fn names_at(&self, offset: u64) -> String {
        let before = &self.functions[..self.functions.partition_point(|it| it.offset <= offset)];
        let start = before.last().map(|last| last.offset);
        let aliases = before.iter().rev().take_while(|it| Some(it.offset) == start);
        if !aliases.clone().any(|it| offset - it.offset < u64::from(it.bytes)) {
            return String::new();
        }
        let Ok(file) = File::open(&self.path) else { return String::new() };
        let mut names: Vec<String> = aliases.filter_map(|it| self.name(&file, it)).collect();
        names.sort();
        names.dedup();
        names.join(" ")
    }

    fn name(&self, file: &File, function: &Function) -> Option<String> {
        let (start, mut name) = (self.strings.start + u64::from(function.name), Vec::new());
        for at in (start..self.strings.end).step_by(NAME_CHUNK_BYTES as usize) {
            let chunk = read_range(file, at..self.strings.end.min(at + NAME_CHUNK_BYTES))?;
            name.extend(chunk.iter().take_while(|byte| **byte != 0));
            if chunk.contains(&0) {
                break;
            }
        }
        String::from_utf8(name).ok()
    }
}
