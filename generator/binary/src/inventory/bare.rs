//! Reads cubins and PTX outside any fat binary, where no entry header gives the architecture.

use memchr::memmem;
use object::elf::SHT_LOOS;

use super::elf::{self, Tables};
use super::input::Input;
use crate::error::Result;
use crate::fatbin::{Arch, Compression, Kind, Module};
use crate::limits;

/// A cubin starts as a 64-bit, little-endian ELF file of version 1.
pub const CUBIN_SIGNATURE: &[u8] = b"\x7fELF\x02\x01\x01";
pub const PTX_SIGNATURE: &[u8] = b".version ";
pub const CUBIN_HEADER_BYTES: u64 = 64;
const EM_CUDA: [u8; 2] = 190_u16.to_le_bytes();
/// Cubins up to sm_90 had this OSABI before CUDA 13. The later ABI moved the fields of `e_flags`.
const FIRST_ABI: u8 = 0x33;
/// No more than this is read of a section that describes the target. Real ones are far smaller.
const NOTE_BYTES: u64 = 4096;

pub fn is_cubin(head: &[u8]) -> bool {
    head.starts_with(elf::MAGIC) && head.get(18..20) == Some(&EM_CUDA)
}

/// Reads the cubin at the start of `input`, which may go on after it.
pub fn cubin(input: &Input) -> Result<Module> {
    let tables = elf::tables(input)?;
    if tables.sections.is_empty() {
        return Err(input.corrupt(0, "the cubin has no sections"));
    }
    let mut bytes = tables.headers.iter().map(|range| range.end).max().unwrap_or(0);
    // Some of NVIDIA's own types of section have a size, but no bytes in the file.
    for section in tables.sections.iter().filter(|section| section.kind.0 < SHT_LOOS) {
        bytes = bytes.max(section.range(input)?.end);
    }
    module(input, Kind::Cubin, cubin_arch(input, &tables)?, bytes)
}

fn cubin_arch(input: &Input, tables: &Tables) -> Result<Arch> {
    if tables.os_abi == FIRST_ABI {
        let suffix = (tables.flags & 0x800 != 0).then_some('a');
        return Ok(Arch { sm: tables.flags & 0xff, suffix });
    }
    let contents = |name: &str| match tables.sections.iter().find(|it| it.name == name) {
        Some(section) => {
            let range = section.range(input)?;
            input.read(range.start..range.end.min(range.start + NOTE_BYTES))
        }
        None => Ok(Vec::new()),
    };
    let sm = tables.flags >> 8 & 0xff;
    if tables.flags & 0x8 != 0 || is_arch_specific(&contents(".nv.compat")?) {
        return Ok(Arch { sm, suffix: Some('a') });
    }
    // Only the record of ptxas's options shows that the target is a family, such as `sm_100f`.
    let option = format!("-arch sm_{sm}f");
    let is_family = memmem::find(&contents(".note.nv.tkinfo")?, option.as_bytes()).is_some();
    Ok(Arch { sm, suffix: is_family.then_some('f') })
}

/// Tells whether `.nv.compat` marks the cubin as architecture-specific, as for `sm_90a`. Each
/// record is a format, an attribute and a value. In format 4, the value counts bytes that follow.
fn is_arch_specific(mut records: &[u8]) -> bool {
    while let Some((record, rest)) = records.split_first_chunk() {
        records = match *record {
            [2, 9, 1, 0] => return true,
            [4, _, low, high] => rest.get(u16::from_le_bytes([low, high]).into()..).unwrap_or(&[]),
            _ => rest,
        };
    }
    false
}

pub fn is_ptx(head: &[u8]) -> bool {
    let mut words = words(head);
    words.next() == Some(b".version") && words.next().is_some_and(|it| it[0].is_ascii_digit())
}

/// Describes all of `input` as one PTX module. `head` is its first bytes.
pub fn ptx(input: &Input, head: &[u8]) -> Result<Module> {
    let mut words = words(head).skip(2);
    let arch = (words.next() == Some(b".target")).then(|| words.take(4).find_map(target));
    let missing = || input.corrupt(0, "the PTX has no `.target sm_NN` after its `.version`");
    module(input, Kind::Ptx, arch.flatten().ok_or_else(missing)?, input.len())
}

fn target(word: &[u8]) -> Option<Arch> {
    let word = str::from_utf8(word).ok()?;
    let name = word.strip_prefix("sm_").or(word.strip_prefix("compute_"))?;
    let number = name.strip_suffix(['a', 'f']).unwrap_or(name);
    Some(Arch { sm: number.parse().ok()?, suffix: name[number.len()..].chars().next() })
}

/// Splits PTX into words, skipping comments. No word is empty.
fn words(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b",/".contains(byte);
    std::iter::from_fn(move || {
        loop {
            text = match text {
                [] => return None,
                [b'/', b'/', rest @ ..] => &rest[memchr::memchr(b'\n', rest)?..],
                [b'/', b'*', rest @ ..] => &rest[memmem::find(rest, b"*/")? + 2..],
                [first, rest @ ..] if is_gap(first) => rest,
                _ => return text.split_off(..text.iter().position(is_gap).unwrap_or(text.len())),
            }
        }
    })
}

fn module(input: &Input, kind: Kind, arch: Arch, bytes: u64) -> Result<Module> {
    input.limit(0, "a module", bytes, limits::MODULE_BYTES)?;
    Ok(Module {
        unit: 0,
        kind,
        arch,
        compression: Compression::None,
        offset: 0,
        header_bytes: 0,
        payload_bytes: bytes,
        compressed_bytes: 0,
        raw_bytes: bytes,
        source: None,
    })
}
