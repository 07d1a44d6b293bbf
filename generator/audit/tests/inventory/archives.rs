//! Static libraries.

use std::fs;

use kernsmith_binary::inventory::of_paths;

use crate::synthetic::*;
use crate::{binaries, bytes_of, exercise, modules, read, refuse};

#[test]
fn members_are_read_in_either_dialect() {
    let files: &Files = &[
        ("a_name_of_more_than_sixteen_bytes.o", &object(80)),
        ("notes", b"odd"),
        ("host.o", &elf(&[])),
        ("b.o", &object(90)),
    ];
    let contents: usize = files.iter().map(|(_, contents)| contents.len()).sum();
    for archive in [gnu_archive(files, false), bsd_archive(files)] {
        let inventory = read(&archive);
        assert_eq!(binaries(&inventory), [format!("file({})", files[0].0), "file(b.o)".into()]);
        assert_eq!(inventory.binaries[1].member.as_deref(), Some("b.o"));
        assert_eq!(modules(&inventory), ["sm_80 cubin", "sm_90 cubin"]);
        assert_eq!(bytes_of(&inventory.breakdown, "other files"), 3);
        let index = bytes_of(&inventory.breakdown, "archive index and headers");
        assert_eq!(index, archive.len() - contents);
    }
    assert!(read(b"!<arch>\n").binaries.is_empty());
}

#[test]
fn every_faulty_member_is_named() {
    let cut = &fatbin(90)[..40];
    let archive = gnu_archive(&[("a.o", cut), ("b.o", &object(90)), ("c.o", cut)], false);
    let error = refuse(&archive, 0, "a fat binary needs");
    let lines = error.to_string();
    let places: Vec<_> = lines.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(places, ["file(a.o)", "file(c.o)"]);
}

#[test]
fn a_thin_archive_counts_with_its_members_once() {
    let folder = tempfile::tempdir().unwrap();
    let (path, member) = (folder.path().join("k.a"), folder.path().join("objects/a.o"));
    let archive = gnu_archive(&[("objects/a.o", &object(90)), ("k.a", b"itself")], true);
    fs::write(&path, &archive).unwrap();

    let error = of_paths(std::slice::from_ref(&path), &()).unwrap_err();
    assert!(error.message.contains("objects/a.o") && error.offset.is_some(), "{error}");
    refuse(&archive, 0, "audit it where it was built");

    fs::create_dir(member.parent().unwrap()).unwrap();
    fs::write(&member, object(90)).unwrap();
    for length in 9..archive.len() {
        fs::write(&path, &archive[..length]).unwrap();
        assert!(of_paths(std::slice::from_ref(&path), &()).is_err(), "cut to {length} bytes");
    }
    fs::write(&path, &archive).unwrap();
    for named in [&path, folder.path()] {
        let inventory = of_paths(&[named.to_owned()], &()).unwrap();
        exercise::check_inventory(&inventory);
        let files: Vec<_> = inventory.files.iter().map(|file| &file.path).collect();
        assert_eq!(files, [&path, &member]);
        assert_eq!(binaries(&inventory), [format!("{}(objects/a.o)", path.display())]);
        assert_eq!(inventory.binaries[0].member.as_deref(), Some("a.o"));
    }
}
