//! Files in formats that have no reader are searched, or listed.

use kernsmith_binary::model::Inventory;

use crate::synthetic::*;
use crate::{binaries, bytes_of, modules, read, refuse};

const SEVEN_ZIP: &[u8] = b"7z\xbc\xaf\x27\x1c\0\x04 and the rest";

fn unread(inventory: &Inventory) -> Vec<String> {
    let mut all: Vec<_> =
        inventory.unread.iter().map(|it| format!("{}: {}", it.name, it.what)).collect();
    all.sort();
    all
}

#[test]
fn what_may_hide_device_code_is_listed_in_every_kind_of_archive() {
    let packed = gzip(&object(90));
    let files: &Files = &[
        ("a", SEVEN_ZIP),
        ("b", &[b"#!/bin/sh\nexit\n", &packed[..]].concat()),
        ("c", &[elf(&[]), packed.clone()].concat()),
        ("d", &packed[..packed.len() - 9]),
        ("e", &[b"model", &fatbin(90)[..100]].concat()),
        ("picture", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("script", b"#!/bin/sh\n"),
        ("numbers", b"070701,1\n"),
    ];
    let expected = [
        "file/a: a 7z archive",
        "file/b: a script with an archive appended",
        "file/c: an archive appended to a program",
        "file/d: compressed data that cannot be decompressed",
        "file/e: an unknown format with incomplete device code",
    ];
    for archive in [wheel(files), tar(files), gzip(&tar(files))] {
        assert_eq!(unread(&read(&archive)), expected);
    }
    let library = read(&bsd_archive(&files[..1]));
    assert_eq!(bytes_of(&library.breakdown, "files that were not read"), SEVEN_ZIP.len());
    refuse(SEVEN_ZIP, 0, "it is a 7z archive, which is not read");
}

#[test]
fn what_a_tar_archive_does_not_store_as_a_plain_member_is_listed() {
    let joined = [tar(&[("a", b"text")]), tar(&[("b.o", &object(90))])].concat();
    assert_eq!(unread(&read(&joined)), ["file: data after the end of a tar archive"]);

    let mut archive = tar::Builder::new(Vec::new());
    archive.append_pax_extensions([("GNU.sparse.major", &b"1"[..])]).unwrap();
    archive.get_mut().extend(tar(&[("holes", &[1; 700]), ("b.o", &object(90))]));
    let sparse = archive.into_inner().unwrap();
    for file in [gzip(&sparse), sparse] {
        let inventory = read(&file);
        assert_eq!(unread(&inventory), ["file/holes: a sparse member of a tar archive"]);
        assert_eq!(binaries(&inventory), ["file/b.o"]);
    }
}

#[test]
fn device_code_is_found_in_a_format_that_is_unknown() {
    let engine = [b"ftrt\0\0\0\0", &fatbin(80)[..], b"weights", &cubin(90)].concat();
    for file in [wheel(&[("model.plan", &engine)]), engine] {
        let inventory = read(&file);
        assert_eq!(modules(&inventory), ["sm_80 cubin", "sm_90 cubin"]);
        assert!(inventory.unread.is_empty());
    }
}

#[test]
fn ptx_is_found_among_a_programs_strings() {
    let module = PTX[crate::find(PTX, b".version")..].trim_ascii_end();
    let stub = b".version 8.0\n.target sm_%d\n\0.version 8.0\n.target sm_80\n.entry k() {\0";
    let strings = [stub, PTX, PTX, b"called `unwrap` on {}; sorry", PTX, b"\0\xff"].concat();
    let inventory = read(&elf(&[read_only(".rodata", &strings)]));
    assert_eq!(modules(&inventory), ["sm_90a ptx"; 3]);
    assert_eq!(bytes_of(&inventory.breakdown, "device code: PTX"), 3 * module.len());

    let source = [b"KERNEL = '''", module, b"'''\n"].concat();
    assert_eq!(modules(&read(&wheel(&[("k.py", &source)]))), ["sm_90a ptx"]);
}
