//! What nvcc and the linkers write is read, and survives damage.

use std::fs;
use std::process::Command;

use kernsmith_binary::inventory::{of_bytes, of_paths};
use kernsmith_binary::model::Inventory;
use test_support::audit::{exercise, mutate};
use test_support::expect_exit;

use crate::fixtures::{self, Mode};

const USUAL: [&str; 3] = ["sm_80 cubin", "sm_80 ptx", "sm_90 cubin"];

fn bytes(mode: Mode) -> Vec<u8> {
    fs::read(fixtures::path(mode)).unwrap()
}

/// Sorted.
fn modules(inventory: &Inventory) -> Vec<String> {
    exercise::check_inventory(inventory);
    let modules = inventory.modules.iter();
    let mut names: Vec<_> = modules.map(|it| format!("{} {}", it.arch, it.kind.name())).collect();
    names.sort();
    names
}

#[test]
fn a_thin_archive_holds_what_a_whole_one_does() {
    let [whole, thin] = [Mode::Archive, Mode::ThinArchive]
        .map(|mode| of_paths(&[fixtures::path(mode)], &()).unwrap());
    assert_eq!(modules(&whole), USUAL.map(|name| [name; 2]).concat());
    assert_eq!(modules(&thin), modules(&whole));
    assert_eq!((whole.files.len(), thin.files.len()), (1, 3));
    assert_eq!(thin.binaries[1].member.as_deref(), Some("zstd.o"));
}

#[test]
fn a_thin_archive_may_name_an_ordinary_one() {
    let folder = tempfile::tempdir().unwrap();
    let (thin, whole) = (folder.path().join("all.a"), fixtures::path(Mode::Archive));
    expect_exit(0, Command::new("ar").arg("qcT").args([&thin, &whole]));
    let inventory = of_paths(&[thin], &()).unwrap();
    assert_eq!(modules(&inventory), USUAL.map(|name| [name; 2]).concat());
    assert_eq!(inventory.files.len(), 2);
}

#[test]
fn an_executable_needs_no_section_headers() {
    let mut executable = bytes(Mode::Executable);
    // e_shoff, then e_shnum and e_shstrndx.
    executable[40..48].fill(0);
    executable[60..64].fill(0);
    assert_eq!(modules(&of_bytes("stripped", &executable).unwrap()), USUAL);
}

#[test]
fn device_code_is_found_in_the_data_of_an_object() {
    let folder = tempfile::tempdir().unwrap();
    let family = fixtures::compile("family.cubin", &["-cubin", "-arch=sm_100f"]);
    let parts = [bytes(Mode::Cubin), bytes(Mode::Fatbin), fs::read(family).unwrap()];
    fs::write(folder.path().join("data"), parts.join(&b"odd"[..])).unwrap();
    let mut link = Command::new("ld");
    link.args(["-r", "-b", "binary", "data", "-o", "data.o"]).current_dir(&folder);
    expect_exit(0, &mut link);

    let inventory = of_paths(&[folder.path().join("data.o")], &()).unwrap();
    assert_eq!(modules(&inventory), [&["sm_100f cubin"][..], &USUAL, &["sm_90a cubin"]].concat());
    let rest = inventory.breakdown.iter().find(|part| part.name == "host writable data");
    assert_eq!(rest.unwrap().bytes, 2 * 3);
}

#[test]
fn damaged_files_are_read_whole_or_refused() {
    use Mode::*;
    for mode in
        [Uncompressed, Lz4, Zstd, Rdc, Lto, LineInfo, Suffixes, Cubin, Ptx, Archive, SharedLibrary]
    {
        mutate::survive(&format!("{mode:?}"), &bytes(mode), 60);
    }
}
