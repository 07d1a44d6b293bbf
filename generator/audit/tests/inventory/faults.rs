//! Truncated, corrupt and oversized files.

use kernsmith_binary::inventory::of_bytes;
use kernsmith_binary::limits;

use crate::synthetic::*;
use crate::{find, refuse};

#[test]
fn every_truncation_is_refused_with_an_offset() {
    for (name, file) in delimited_files() {
        for length in 0..file.len() {
            // Without its last padding, or with nothing but its magic, an archive is whole.
            if name == "archive" && (length == 8 || file[length..] == *b"\n") {
                continue;
            }
            let error = of_bytes(name, &file[..length]).err();
            assert!(error.is_some_and(|it| it.offset.is_some()), "{name} cut to {length} bytes");
        }
    }
}

#[test]
fn a_fault_in_a_fat_binary_is_located() {
    let object = object(90);
    let container = find(&object, &fatbin(90));
    let entry = container + 16;
    let cases = [
        (container, 1, 7, container, "should start here"),
        (container + 8, 8, u64::MAX, container, "a fat binary needs"),
        (container + 8, 8, 0, entry, "should start here"),
        (entry + 0x04, 4, 8, entry, "a header of 8 bytes"),
        (entry + 0x08, 8, u64::MAX, entry, "entry needs"),
        (entry + 0x10, 4, 9999, entry, "9999 compressed bytes"),
        (entry + 0x20, 8, 64 | 9 << 32, entry + 64, "source name"),
        (entry + 0x28, 8, 0, entry, "unknown way"),
        (entry + 0x38, 8, limits::MODULE_BYTES + 1, entry, "past the limit of 1 GiB"),
    ];
    for (field, size, value, offset, cause) in cases {
        refuse(&with(&object, field, size, value), offset, cause);
    }
}

#[test]
fn a_fault_in_an_elf_file_is_located() {
    let object = object(90);
    let (text, table) = (section_header(&object, 0), section_header(&object, 0) - 64);
    refuse(&with(&object, text + 32, 8, u64::MAX), 64, "section \".text\" needs");
    refuse(&with(&object, text, 4, 9999), text, "name lies outside");
    refuse(&with(&object, 60, 2, 9999), table, "the table of sections needs");
    refuse(&with(&object, 62, 2, 1), table, "lacks their names");
    refuse(&with(&object, 4, 1, 9), 4, "class");
}

#[test]
fn embedded_device_code_that_is_cut_short_is_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let blocks: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
    let long = frame(&cubin_with(0x41, 90 << 8, &[(".text.k", 1, 6, &blocks)]));
    // The same blocks after a header with a window of 2 MiB, and a size of four bytes.
    let claim = [&long[..4], &[0x80, 0x58], &long[5..]].concat();
    let claim = with(&claim, 6, 4, limits::MODULE_BYTES + 1);
    let cases = [
        (&fatbin(90)[..100], "a fat binary needs"),
        (&long[..long.len() - 9], "cannot decompress"),
        (&frame(&cubin(90)[..100]), "the table of sections"),
        (&claim, "past the limit"),
    ];
    for (part, cause) in cases {
        refuse(&elf(&[read_only(".rodata", &[b"12345", part].concat())]), 64 + 5, cause);
    }
}

#[test]
fn a_file_of_no_known_format_is_refused() {
    refuse(b"", 0, "the file is empty");
    refuse(b"// a comment\nint main() {}\n", 0, "the format is unknown");
    refuse(b".version 8.0\n.address_size 64\n", 0, "no `.target");
}
