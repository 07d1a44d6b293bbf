//! Writes small files of each format.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub const PTX_KIND: u64 = 1;
pub const CUBIN_KIND: u64 = 2;
pub const LTO_KIND: u64 = 8;
pub const LZ4: u64 = 0x2000;
pub const ZSTD: u64 = 0x8000;
pub const PTX: &[u8] = b"// by hand\n/* .target sm_1 */\n.version 8.0\n.target sm_90a, debug\n\
    .address_size 64\n.global .align 1 .b8 table[3] = {1, 2, 3};\n\
    .visible .entry _Z1kPf(.param .u64 p)\n{\n\tret;\n}\n";

/// Overwrites a little-endian field.
pub fn with(bytes: &[u8], offset: usize, size: usize, value: u64) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    bytes
}

fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn entry(kind: u64, sm: u64, flags: u64, raw: &[u8]) -> Vec<u8> {
    let mut payload = match flags & (LZ4 | ZSTD) {
        LZ4 => lz4_flex::block::compress(raw),
        ZSTD => frame(raw),
        _ => raw.to_vec(),
    };
    let sizes = if payload == raw { [0, 0] } else { [payload.len() as u64, raw.len() as u64] };
    payload.resize(payload.len().next_multiple_of(8), 0);
    let (first, padded) = (kind | 0x0101 << 16 | 64 << 32, payload.len() as u64);
    [words(&[first, padded, sizes[0], sm << 32, 0, flags, 0, sizes[1]]), payload].concat()
}

pub fn frame(raw: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(raw, 3).unwrap()
}

pub fn container(entries: &[Vec<u8>]) -> Vec<u8> {
    let entries = entries.concat();
    [words(&[0x0010_0001_BA55_ED50, entries.len() as u64]), entries].concat()
}

/// A container with one cubin.
pub fn fatbin(sm: u64) -> Vec<u8> {
    container(&[entry(CUBIN_KIND, sm, ZSTD, &cubin(sm))])
}

/// A name, a type, flags and contents.
pub type Section<'a> = (&'a str, u64, u64, &'a [u8]);

pub fn read_only<'a>(name: &'a str, contents: &'a [u8]) -> Section<'a> {
    (name, 1, 2, contents)
}

/// The header, the contents in order, the names, and the table of sections.
pub fn elf(sections: &[Section]) -> Vec<u8> {
    let mut names = vec![0];
    let (mut file, mut table) = (vec![0; 64], vec![0; 64]);
    for &(name, kind, flags, contents) in sections.iter().chain([&(".shstrtab", 3, 0, &[][..])]) {
        let first = names.len() as u64 | kind << 32;
        names.extend(name.bytes().chain([0]));
        let contents = if name == ".shstrtab" { &names } else { contents };
        table.extend(words(&[first, flags, 0, file.len() as u64, contents.len() as u64, 0, 1, 0]));
        file.extend(contents);
    }
    let count = sections.len() as u64 + 2;
    let (identity, kind) = (u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 1 | 62 << 16 | 1 << 32);
    let counts = 64 << 16 | count << 32 | (count - 1) << 48;
    let header = [identity, 0, kind, 0, 0, file.len() as u64, 64 << 32 | 56 << 48, counts];
    file[..64].copy_from_slice(&words(&header));
    [file, table].concat()
}

/// Where the header of the `index`th section given to `elf` lies.
pub fn section_header(elf: &[u8], index: usize) -> usize {
    usize::from_le_bytes(elf[40..48].try_into().unwrap()) + 64 * (index + 1)
}

/// With one segment of code that covers it all.
pub fn executable_without_sections(contents: &[u8]) -> Vec<u8> {
    let header = with(&with(&with(&elf(&[])[..64], 32, 8, 64), 40, 8, 0), 56, 8, 1);
    let bytes = 64 + 56 + contents.len() as u64;
    [header, words(&[1 | 5 << 32, 0, 0, 0, bytes, bytes, 8]), contents.to_vec()].concat()
}

pub fn object(sm: u64) -> Vec<u8> {
    elf(&[(".text", 1, 6, &[0x90; 21]), read_only(".nv_fatbin", &fatbin(sm))])
}

pub fn cubin_with(os_abi: u64, flags: u64, sections: &[Section]) -> Vec<u8> {
    with(&with(&with(&elf(sections), 7, 1, os_abi), 18, 2, 190), 48, 4, flags)
}

pub fn cubin(sm: u64) -> Vec<u8> {
    cubin_with(0x41, sm << 8, &[(".text.k", 1, 6, &[7; 200])])
}

fn member(name: &str, bytes: usize, contents: &[u8]) -> Vec<u8> {
    let header = format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{bytes:<10}`\n", 0, 0, 0, 644);
    [header.as_bytes(), contents, &b"\n"[..contents.len() % 2]].concat()
}

pub type Files<'a> = [(&'a str, &'a [u8])];

/// With a table of long names, and an index that has a symbol for each member.
pub fn gnu_archive(files: &Files, is_thin: bool) -> Vec<u8> {
    let mut names = String::new();
    let mut members = Vec::new();
    for (name, contents) in files {
        let kept = if is_thin { &[] } else { *contents };
        members.push(member(&format!("/{}", names.len()), contents.len(), kept));
        names += &format!("{name}/\n");
    }
    let names = member("//", names.len(), names.as_bytes());
    let mut index = (files.len() as u32).to_be_bytes().to_vec();
    let mut offset = 8 + 60 + 4 + 6 * files.len() + names.len();
    for member in &members {
        index.extend((offset as u32).to_be_bytes());
        offset += member.len();
    }
    index.extend(b"f\0".repeat(files.len()));
    let magic = if is_thin { b"!<thin>\n" } else { b"!<arch>\n" };
    [magic.to_vec(), member("/", index.len(), &index), names, members.concat()].concat()
}

pub fn bsd_archive(files: &Files) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, contents) in [("__.SYMDEF SORTED", &[0; 8][..])].iter().chain(files) {
        let contents = [name.as_bytes(), contents].concat();
        archive.extend(member(&format!("#1/{}", name.len()), contents.len(), &contents));
    }
    archive
}

pub fn wheel(files: &Files) -> Vec<u8> {
    wheel_with(files, SimpleFileOptions::default())
}

pub fn stored() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

pub fn wheel_with(files: &Files, options: SimpleFileOptions) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        zip.start_file(*name, options).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// In GNU's format.
pub fn tar(files: &Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        tar.append_data(&mut header, name, *contents).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(raw: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(raw).unwrap();
    encoder.finish().unwrap()
}

/// A name, characteristics and contents.
pub type CoffSection<'a> = (&'a str, u64, &'a [u8]);
pub const COFF_CODE: u64 = 0x6000_0020;
pub const COFF_READ_ONLY: u64 = 0x4000_0040;

/// What follows `header`: the table of sections, their contents, and the table of long names, at
/// which the field at `symbols_at` points.
fn coff(header: Vec<u8>, symbols_at: usize, sections: &[CoffSection]) -> Vec<u8> {
    let (mut table, mut contents, mut names) = (Vec::new(), Vec::new(), vec![0; 4]);
    let start = header.len() + 40 * sections.len();
    for (name, flags, bytes) in sections {
        let mut short = name.as_bytes().to_vec();
        if name.len() > 8 {
            short = format!("/{}", names.len()).into();
            names.extend(name.bytes().chain([0]));
        }
        short.resize(8, 0);
        let (length, offset) = (bytes.len() as u64, (start + contents.len()) as u64);
        table.extend([short, words(&[length, length | offset << 32, 0, flags << 32])].concat());
        contents.extend(*bytes);
    }
    let header = with(&header, symbols_at, 4, (start + contents.len()) as u64);
    [header, table, contents, with(&names, 0, 4, names.len() as u64)].concat()
}

fn coff_header(sections: &[CoffSection]) -> Vec<u8> {
    with(&[0; 20], 0, 4, 0x8664 | (sections.len() as u64) << 16)
}

pub fn coff_object(sections: &[CoffSection]) -> Vec<u8> {
    coff(coff_header(sections), 8, sections)
}

pub fn big_coff_object(sections: &[CoffSection]) -> Vec<u8> {
    let mut header =
        with(&with(&[0; 56], 0, 8, 0x8664_0002_ffff_0000), 44, 4, sections.len() as u64);
    header[12..28].copy_from_slice(&object::pe::ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID.0);
    coff(header, 48, sections)
}

pub fn dll(sections: &[CoffSection]) -> Vec<u8> {
    let stub = with(&with(&[0; 64], 0, 2, 0x5a4d), 0x3c, 4, 64);
    let header = [stub, b"PE\0\0".to_vec(), with(&coff_header(sections), 16, 2, 240), vec![0; 240]];
    coff(header.concat(), 64 + 4 + 8, sections)
}

/// A file of each format whose own structure tells where it ends.
pub fn delimited_files() -> Vec<(&'static str, Vec<u8>)> {
    let mixed = container(&[
        entry(CUBIN_KIND, 80, 0, &cubin(80)),
        entry(CUBIN_KIND, 90, LZ4, &cubin(90)),
        entry(PTX_KIND, 90, ZSTD, PTX),
        entry(LTO_KIND, 90, 0, b"opaque"),
    ]);
    let embedded = [fatbin(80), frame(&cubin(90)), cubin(100)].join(&b"between"[..]);
    let archive = gnu_archive(&[("a.o", &object(80)), ("b.cubin", &cubin(90))], false);
    let members: &Files = &[("lib/k.a", &archive), ("k.ptx", PTX), ("README", b"text")];
    vec![
        ("cubin", cubin(90)),
        ("object", elf(&[read_only(".nv_fatbin", &mixed), read_only(".rodata", &embedded)])),
        ("executable", executable_without_sections(&embedded)),
        ("fatbin", mixed),
        ("wheel", wheel(members)),
        ("zip64 wheel", wheel_with(members, stored().large_file(true))),
        ("tar.gz", gzip(&tar(members))),
        ("DLL", dll(&[(".nv_fatb", COFF_READ_ONLY, &fatbin(90))])),
        ("COFF object", coff_object(&[("__nv_relfatbin", COFF_READ_ONLY, &fatbin(90))])),
        ("archive", archive),
    ]
}
