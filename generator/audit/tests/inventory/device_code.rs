//! Objects, fat binaries, cubins and PTX.

use kernsmith_binary::fatbin::Compression;

use crate::synthetic::*;
use crate::{bytes_of, find, modules, read};

#[test]
fn entries_keep_their_kind_architecture_and_sizes() {
    let raw = cubin(90);
    let entries = [
        entry(CUBIN_KIND, 90, ZSTD | 0x10_0000, &raw),
        entry(CUBIN_KIND, 100, LZ4 | 0x20_0000, &raw),
        entry(PTX_KIND, 90, 0, &[b' '; 24]),
        with(&entry(LTO_KIND, 80, 0, &[1; 16]), 0x28, 8, ZSTD),
    ];
    let parts = [container(&entries[..2]), vec![0; 2000], container(&[]), container(&entries[2..])];
    let inventory = read(&parts.concat());
    assert_eq!(modules(&inventory), ["sm_90a cubin", "sm_100f cubin", "sm_90 ptx", "sm_80 lto"]);
    let units: Vec<_> = inventory.units.iter().map(|unit| unit.modules.clone()).collect();
    assert_eq!(units, [0..2, 2..2, 2..4]);

    use Compression::{Lz4, None, Zstd};
    let expected = [(Zstd, raw.len()), (Lz4, raw.len()), (None, 24), (None, 16)];
    for ((module, entry), expected) in inventory.modules.iter().zip(&entries).zip(expected) {
        assert_eq!((module.compression, module.raw_bytes as usize), expected);
        assert_eq!(module.stored_bytes(), entry.len() as u64);
    }
    assert_eq!(bytes_of(&inventory.breakdown, "fat binary headers and padding"), 2000 + 3 * 16);
    assert_eq!(bytes_of(&inventory.breakdown, "device code: LTO"), 80);
}

#[test]
fn a_cubin_tells_its_architecture_in_either_abi() {
    let compat = |records| (".nv.compat", 0x7000_0086, 0, records);
    let cases: [(u64, u64, &[Section], &str); 7] = [
        (0x33, 0x50_0550, &[], "sm_80"),
        (0x33, 0x5a_0d5a, &[], "sm_90a"),
        (0x41, 0x640a, &[], "sm_100a"),
        (0x41, 0x6402, &[compat(&[2, 2, 1, 0, 2, 9, 1, 0][..])], "sm_100a"),
        (0x41, 0x6402, &[compat(&[2, 9, 0, 0, 4, 1, 4, 0, 2, 9, 1, 0])], "sm_100"),
        (0x41, 0x7802, &[(".note.nv.tkinfo", 7, 0, b"ptxas\0-arch sm_120f -m 64")], "sm_120f"),
        (0x41, 0x7802, &[(".note.nv.tkinfo", 7, 0, b"ptxas\0-arch sm_120 -m 64")], "sm_120"),
    ];
    for (os_abi, flags, sections, arch) in cases {
        assert_eq!(modules(&read(&cubin_with(os_abi, flags, sections))), [format!("{arch} cubin")]);
    }
}

#[test]
fn ptx_tells_its_architecture_outside_comments() {
    assert_eq!(modules(&read(PTX)), ["sm_90a ptx"]);
    assert_eq!(modules(&read(b".version 7.8 .target texmode_unified,sm_52//\n")), ["sm_52 ptx"]);
}

#[test]
fn host_sections_go_by_their_purpose() {
    let sections: [(Section, &str); 8] = [
        ((".text.f", 1, 6, &[1; 11]), "host code"),
        ((".rodata", 1, 2, &[1; 12]), "host read-only data"),
        ((".data", 1, 3, &[1; 13]), "host writable data"),
        ((".rela.text", 4, 0, &[1; 14]), "relocations"),
        ((".debug_info", 1, 0, &[1; 15]), "host debug information"),
        ((".eh_frame", 1, 2, &[1; 16]), "unwind tables"),
        ((".comment", 1, 0, &[1; 17]), "other sections"),
        ((".bss", 8, 3, &[1; 18]), "outside any section"),
    ];
    let inventory = read(&elf(&sections.map(|(section, _)| section)));
    assert!(inventory.binaries.is_empty() && inventory.unpacked_breakdown.is_empty());
    for (section, name) in sections {
        assert_eq!(bytes_of(&inventory.breakdown, name), section.3.len(), "{name}");
    }
    assert!(inventory.breakdown.is_sorted_by(|a, b| a.bytes >= b.bytes));
}

#[test]
fn overlapping_sections_count_once_and_leave_device_code_whole() {
    let object = object(90);
    let size_of_text = section_header(&object, 0) + 32;
    let inventory = read(&with(&object, size_of_text, 8, object.len() as u64 - 64));
    assert_eq!(modules(&inventory), ["sm_90 cubin"]);
    assert_eq!(inventory.units[0].section, ".nv_fatbin");
}

#[test]
fn the_number_of_sections_may_lie_in_the_first_header() {
    let object = object(90);
    let first = section_header(&object, 0) - 64;
    let object =
        with(&with(&with(&object, 60, 4, 0xffff_0000), first + 32, 8, 4), first + 40, 4, 3);
    assert_eq!(modules(&read(&object)), ["sm_90 cubin"]);
}

#[test]
fn device_code_is_found_among_other_data() {
    let parts =
        [fatbin(75), frame(&cubin(80)), cubin(86), container(&[entry(2, 89, 0, &cubin(89))])];
    let data = [&b"odd"[..], &parts.join(&b"between"[..]), b"end"].concat();
    let object = elf(&[(".data", 1, 3, &data)]);
    let files = [
        (executable_without_sections(&data), "host code"),
        ([elf(&[]), data].concat(), "outside any section"),
        (object, "host writable data"),
    ];
    for (file, rest) in files {
        let inventory = read(&file);
        assert_eq!(modules(&inventory), [75, 80, 86, 89].map(|sm| format!("sm_{sm} cubin")));
        assert_eq!(bytes_of(&inventory.breakdown, rest), 3 + 3 * 7 + 3);
        let bare = &inventory.modules[1];
        assert_eq!(bare.offset as usize, find(&file, &parts[1]));
        assert_eq!(bare.compressed_bytes as usize, parts[1].len());
        assert_eq!(bare.raw_bytes as usize, cubin(80).len());
        assert!(inventory.units[0].is_container && !inventory.units[1].is_container);
    }
}

#[test]
fn a_signature_is_found_across_the_edge_of_a_read() {
    for part in [fatbin(90), cubin(90), frame(&cubin(90))] {
        for before in (256 << 10) - 9..=(256 << 10) + 1 {
            let data = [&vec![1; before][..], &part].concat();
            assert_eq!(read(&elf(&[read_only(".rodata", &data)])).modules.len(), 1, "{before}");
        }
    }
}

#[test]
fn chance_signatures_are_neither_counted_nor_errors() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut data = [frame(b"some other compressed resource"), frame(&elf(&[])), elf(&[])].concat();
    for _ in 0..200 {
        for start in [&fatbin(90)[..8], &frame(&cubin(90))[..4], &cubin(90)[..64]] {
            data.extend(start.iter().copied().chain((0..90).map(|_| random.u8(..))));
        }
    }
    data.extend(&fatbin(90)[..8]);
    let inventory = read(&elf(&[read_only(".rodata", &data)]));
    assert!(inventory.units.is_empty());
    assert_eq!(bytes_of(&inventory.breakdown, "host read-only data"), data.len());
}
