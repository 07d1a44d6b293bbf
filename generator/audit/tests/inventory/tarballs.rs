//! Tar archives, plain and compressed, and conda packages.

use std::io::Write;
use std::process::{Command, Stdio};

use kernsmith_binary::inventory::of_bytes;
use kernsmith_binary::limits;

use crate::synthetic::*;
use crate::{binaries, bytes_of, modules, read, refuse};

fn bzip2(raw: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(raw).unwrap();
    encoder.finish().unwrap()
}

/// The audit's own xz has no compressor.
fn xz(raw: &[u8]) -> Vec<u8> {
    let script =
        "import lzma, sys; sys.stdout.buffer.write(lzma.compress(sys.stdin.buffer.read()))";
    let mut python = Command::new("python3");
    python.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().unwrap();
    child.stdin.take().unwrap().write_all(raw).unwrap();
    child.wait_with_output().unwrap().stdout
}

/// A header alone.
fn header(kind: tar::EntryType, bytes: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path("member").unwrap();
    header.set_entry_type(kind);
    header.set_size(bytes);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn every_compression_gives_what_the_plain_archive_does() {
    let long = format!("{}/k.so", "lib".repeat(60));
    let library = gnu_archive(&[("a.o", &object(80))], false);
    let plain = tar(&[(&long, &object(90)), ("./k.a", &library), ("README", b"text"), ("e", b"")]);
    let expected = read(&plain);
    assert_eq!(binaries(&expected), [&format!("file/{long}"), "file/k.a(a.o)"]);
    assert_eq!(bytes_of(&expected.breakdown, "other files"), 4);
    assert!(expected.unpacked_breakdown.is_empty() && !expected.binaries[0].is_compressed);

    for compress in [gzip, bzip2, xz, frame] {
        // Parallel compressors write several streams.
        let file = [compress(&plain[..700]), compress(&plain[700..])].concat();
        let inventory = read(&file);
        assert_eq!(binaries(&inventory), binaries(&expected));
        assert_eq!(modules(&inventory), ["sm_90 cubin", "sm_80 cubin"]);
        assert_eq!(inventory.unpacked_breakdown, expected.breakdown);
        assert_eq!(bytes_of(&inventory.breakdown, "compressed files"), file.len());
        assert!(of_bytes("file", &file[..file.len() - 1]).is_err());
        assert_eq!(modules(&read(&compress(&object(90)))), ["sm_90 cubin"]);
    }
}

#[test]
fn a_conda_package_is_read_through_its_zip_and_its_tarballs() {
    let info = frame(&tar(&[("info/index.json", b"{}")]));
    let files = frame(&tar(&[("lib/k.a", &gnu_archive(&[("a.o", &object(90))], false))]));
    let members: &Files =
        &[("metadata.json", b"{}"), ("info.tar.zst", &info), ("pkg.tar.zst", &files)];
    let inventory = read(&wheel_with(members, stored()));
    assert_eq!(binaries(&inventory), ["file/pkg.tar.zst/lib/k.a(a.o)"]);
    assert_eq!(bytes_of(&inventory.breakdown, "pkg.tar.zst"), files.len());
    assert_eq!(bytes_of(&inventory.unpacked_breakdown, "other files"), 4);
}

#[test]
fn a_cut_or_damaged_archive_is_refused() {
    let plain = tar(&[("a", b"first"), ("b.o", &object(90))]);
    refuse(&plain[..1024], 1024, "the tar archive's end");
    refuse(&plain[..1600], 1536, "member \"b.o\" needs");
    refuse(&with(&plain, 1024, 1, b'c'.into()), 1024, "checksum");
    let packed = gzip(&plain);
    refuse(&with(&packed, packed.len() - 8, 4, 0), 0, "checksum");
}

#[test]
fn sizes_and_nesting_past_the_limits_are_refused() {
    let huge = header(tar::EntryType::Regular, limits::MEMBER_BYTES + 1);
    refuse(&gzip(&huge), 0, "past the limit of 8 GiB");
    let name = vec![b'a'; 2 * limits::TAR_HEADER_BYTES as usize];
    let long_name = [header(tar::EntryType::GNULongName, 1 << 32), name].concat();
    refuse(&long_name, 0, "a header is past the limit");
    refuse(&frame(&long_name), 0, "a header is past the limit");
    // A zstd frame with a window of 1 GiB.
    refuse(b"\x28\xb5\x2f\xfd\0\xa0\x09\0\0x", 0, "too much memory");

    let wrap = |inner: Vec<u8>, _| gzip(&inner);
    assert_eq!(read(&(0..limits::NESTING).fold(object(90), wrap)).modules.len(), 1);
    refuse(&(0..=limits::NESTING).fold(object(90), wrap), 0, "nested past the limit");
}
