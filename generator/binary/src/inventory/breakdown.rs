//! Adds up a file's bytes by what they are for, under names that a user knows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::fatbin::Kind;
use crate::model::Part;

pub const HOST_DEBUG: &str = "host debug information";
pub const STRIPPABLE_SYMBOLS: &str = "symbols that strip removes";
const NAMED_MEMBERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Device(Kind),
    FatbinHeaders,
    Code,
    ReadOnlyData,
    WritableData,
    Symbols,
    StrippableSymbols,
    Relocations,
    Debug,
    Unwind,
    ElfHeaders,
    CoffHeaders,
    OtherSections,
    Padding,
    ArchiveIndex,
    ZipHeaders,
    SmallerMembers,
    TarHeaders,
    Compressed,
    OtherFiles,
    Unread,
}

impl Purpose {
    fn name(self) -> &'static str {
        match self {
            Purpose::Device(Kind::Cubin) => "device code: cubins",
            Purpose::Device(Kind::Ptx) => "device code: PTX",
            Purpose::Device(Kind::Lto) => "device code: LTO",
            Purpose::Device(Kind::Other) => "device code: other",
            Purpose::FatbinHeaders => "fat binary headers and padding",
            Purpose::Code => "host code",
            Purpose::ReadOnlyData => "host read-only data",
            Purpose::WritableData => "host writable data",
            Purpose::Symbols => "symbols and names",
            Purpose::StrippableSymbols => STRIPPABLE_SYMBOLS,
            Purpose::Relocations => "relocations",
            Purpose::Debug => HOST_DEBUG,
            Purpose::Unwind => "unwind tables",
            Purpose::ElfHeaders => "ELF headers",
            Purpose::CoffHeaders => "PE and COFF headers",
            Purpose::OtherSections => "other sections",
            Purpose::Padding => "outside any section",
            Purpose::ArchiveIndex => "archive index and headers",
            Purpose::ZipHeaders => "zip headers",
            Purpose::SmallerMembers => "other wheel members",
            Purpose::TarHeaders => "tar headers and padding",
            Purpose::Compressed => "compressed files",
            Purpose::OtherFiles => "other files",
            Purpose::Unread => "files that were not read",
        }
    }
}

#[derive(Clone, Default)]
pub struct Breakdown {
    purposes: BTreeMap<Purpose, u64>,
    /// Each member of a wheel maps to its compressed size.
    members: BTreeMap<String, u64>,
}

impl Breakdown {
    pub fn add(&mut self, purpose: Purpose, bytes: u64) {
        *self.purposes.entry(purpose).or_default() += bytes;
    }

    pub fn add_member(&mut self, name: String, bytes: u64) {
        *self.members.entry(name).or_default() += bytes;
    }

    pub fn append(&mut self, other: Breakdown) {
        other.purposes.into_iter().for_each(|(purpose, bytes)| self.add(purpose, bytes));
        other.members.into_iter().for_each(|(name, bytes)| self.add_member(name, bytes));
    }

    /// Returns the parts, largest first.
    pub fn into_parts(mut self) -> Vec<Part> {
        let members = std::mem::take(&mut self.members).into_iter();
        let mut parts: Vec<Part> = members.map(|(name, bytes)| Part::new(name, bytes)).collect();
        parts.sort_by_key(|part| Reverse(part.bytes));
        let smaller = parts.split_off(NAMED_MEMBERS.min(parts.len()));
        self.add(Purpose::SmallerMembers, smaller.iter().map(|part| part.bytes).sum());

        let named = |(purpose, bytes): (Purpose, u64)| Part {
            is_device_code: matches!(purpose, Purpose::Device(_)),
            ..Part::new(purpose.name(), bytes)
        };
        parts.extend(self.purposes.into_iter().map(named));
        parts.retain(|part| part.bytes > 0);
        parts.sort_by_key(|part| Reverse(part.bytes));
        parts
    }
}
