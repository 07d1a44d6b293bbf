//! Wheels.

use kernsmith_binary::inventory::of_bytes;
use kernsmith_binary::limits;
use memchr::memmem;
use zip::CompressionMethod;

use crate::synthetic::*;
use crate::{binaries, bytes_of, find, modules, read, refuse};

const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";

#[test]
fn members_count_packed_and_unpacked() {
    let archive = gnu_archive(&[("a.o", &object(80))], false);
    let files: &Files = &[
        ("p/z.so", &object(90)),
        ("p/host.so", &elf(&[])),
        ("p/k.a", &archive),
        ("p/__init__.py", &[b'#'; 5000]),
        ("p/empty", b""),
    ];
    let contents: usize = files.iter().map(|(_, contents)| contents.len()).sum();
    let zip64 = wheel_with(files, stored().large_file(true));
    for wheel in [&wheel(files), &zip64] {
        let inventory = read(wheel);
        assert_eq!(binaries(&inventory), ["file/p/k.a(a.o)", "file/p/z.so"]);
        assert_eq!(modules(&inventory), ["sm_80 cubin", "sm_90 cubin"]);
        let unpacked = &inventory.unpacked_breakdown;
        assert_eq!(unpacked.iter().map(|part| part.bytes as usize).sum::<usize>(), contents);
        assert_eq!(bytes_of(unpacked, "other files"), 5000);

        let (binary, mut kept) = (&inventory.binaries[1], vec![0; files[0].1.len()]);
        binary.data.read_at(0, &mut kept).unwrap();
        assert!(binary.is_compressed && kept == files[0].1);
    }
    let packed = read(&zip64).breakdown;
    assert_eq!(bytes_of(&packed, "p/k.a"), archive.len());
    assert_eq!(bytes_of(&packed, "zip headers"), zip64.len() - contents);
}

#[test]
fn only_the_largest_members_are_named() {
    let names: Vec<String> = (1..=13).map(|bytes| "x".repeat(bytes)).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), name.as_bytes())).collect();
    let parts = read(&wheel_with(&files, stored())).breakdown;
    assert_eq!((parts.len(), bytes_of(&parts, "other wheel members")), (12, 1 + 2 + 3));
}

#[test]
fn a_damaged_member_is_refused_whatever_it_holds() {
    let wheel = wheel_with(&[("a.txt", b"first"), ("b.txt", b"second")], stored());
    let header = find(&wheel, b"first") + 5;
    refuse(&with(&wheel, find(&wheel, b"second"), 1, 0), header, "checksum");

    let listed: Vec<_> = memmem::find_iter(&wheel, DIRECTORY_ENTRY).collect();
    refuse(&with(&wheel, listed[1] + 24, 4, 7), header, "b.txt");
    refuse(&with(&wheel, listed[1] + 24, 4, 5), header, "b.txt");
    refuse(&with(&wheel, listed[0] + 20, 4, 9), header, "overlap");

    let end = wheel.len() - 22;
    let lacking =
        with(&with(&wheel, end + 8, 4, 1 | 1 << 16), end + 12, 4, (listed[1] - listed[0]) as u64);
    refuse(&lacking, header, "missing from the zip directory");
}

#[test]
fn members_may_have_any_common_compression() {
    for method in [CompressionMethod::Bzip2, CompressionMethod::Xz, CompressionMethod::Zstd] {
        let wheel = wheel_with(&[("a.so", &object(90))], stored().compression_method(method));
        assert_eq!(modules(&read(&wheel)), ["sm_90 cubin"], "{method}");
    }
}

#[test]
fn a_zip_inside_a_truncated_wheel_does_not_pass_for_it() {
    let inner = wheel(&[("a.o", &object(80))]);
    let outer = wheel_with(&[("inner.zip", &inner), ("b.o", &object(90))], stored());
    assert!(of_bytes("file", &outer[..find(&outer, &inner) + inner.len()]).is_err());
}

#[test]
fn declared_sizes_past_the_limits_are_refused() {
    let files = ["a", "b", "c", "d", "e"].map(|name| (name, &b"x"[..]));
    let mut wheel = wheel_with(&files, stored().large_file(true));
    let listed: Vec<_> = memmem::find_iter(&wheel, DIRECTORY_ENTRY).collect();
    // After the fixed fields, the name, and the tag and length of the zip64 field.
    let size = |entry: usize| entry + 46 + 1 + 4;
    let too_large = with(&wheel, size(listed[1]), 8, limits::MEMBER_BYTES + 1);
    refuse(&too_large, listed[1], "past the limit of 8 GiB");
    for &entry in &listed {
        wheel = with(&wheel, size(entry), 8, limits::MEMBER_BYTES);
    }
    refuse(&wheel, listed[4], "past the limit of 32 GiB");
}

#[test]
fn nesting_has_a_limit() {
    let wrap = |inner: Vec<u8>, depth: u32| match depth % 2 {
        0 => wheel(&[("inner", &inner)]),
        _ => bsd_archive(&[("inner", &inner)]),
    };
    assert_eq!(read(&(0..limits::NESTING).fold(object(90), wrap)).modules.len(), 1);
    refuse(&(0..=limits::NESTING).fold(object(90), wrap), 0, "nested past the limit");
}
