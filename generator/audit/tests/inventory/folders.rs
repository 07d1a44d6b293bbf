//! Folders, and several paths at once.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use kernsmith_binary::inventory::of_paths;

use crate::synthetic::*;
use crate::{bytes_of, exercise, modules};

#[test]
fn files_count_once_by_their_own_names_and_in_order() {
    let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("lib")).unwrap();
    fs::write(path("lib/libk.so.1"), object(80)).unwrap();
    fs::write(path("notes.cubin"), "text").unwrap();
    fs::write(path("z.txt"), wheel(&[("k", &cubin(90))])).unwrap();
    fs::write(outside.path().join("k"), PTX).unwrap();
    fs::hard_link(path("z.txt"), path("zz")).unwrap();
    symlink("lib/libk.so.1", path("a.so")).unwrap();
    symlink(outside.path().join("k"), path("b")).unwrap();
    symlink("..", path("lib/up")).unwrap();
    symlink("nowhere", path("dangling")).unwrap();
    symlink("loop", path("loop")).unwrap();

    let inventory = of_paths(&[path(""), path("lib"), path("a.so")], &()).unwrap();
    exercise::check_inventory(&inventory);
    let files: Vec<_> = inventory.files.iter().map(|file| file.path.clone()).collect();
    assert_eq!(files, ["lib/libk.so.1", "notes.cubin", "z.txt", "b"].map(path));
    assert_eq!(modules(&inventory), ["sm_80 cubin", "sm_90 cubin", "sm_90a ptx"]);
    assert_eq!(inventory.binaries.iter().map(|it| it.file).collect::<Vec<_>>(), [0, 2, 3]);
    assert_eq!(bytes_of(&inventory.breakdown, "other files"), 4);
    assert_eq!(bytes_of(&inventory.unpacked_breakdown, "other files"), 4);
}

#[test]
fn more_files_than_can_be_open_stay_readable() {
    let (folder, cubin) = (tempfile::tempdir().unwrap(), cubin(90));
    (0..1500).for_each(|index| fs::write(folder.path().join(index.to_string()), &cubin).unwrap());
    let inventory = of_paths(&[folder.path().to_owned()], &()).unwrap();
    assert_eq!(inventory.binaries.len(), 1500);
    assert!(fs::read_dir("/dev/fd").unwrap().count() < 256);
    let mut last = vec![0; cubin.len()];
    inventory.binaries[1499].data.read_at(0, &mut last).unwrap();
    assert_eq!(last, cubin);
}

#[test]
fn every_unreadable_path_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("cut.o"), &object(90)[..100]).unwrap();
    fs::write(path("text"), "text").unwrap();
    let error = of_paths(&[path(""), path("missing"), path("text")], &()).unwrap_err();
    let errors = [&error].into_iter().chain(&error.others);
    let places: Vec<_> = errors.map(|error| Path::new(&error.place)).collect();
    assert_eq!(places, ["cut.o", "missing", "text"].map(path));
}
