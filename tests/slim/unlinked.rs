//! Objects, archives and fat binaries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{expect_exit, toolchain};

use crate::fixtures::{self, ON_HOPPER, UNITS};
use crate::{audit, bytes, slim};

fn objects() -> Vec<PathBuf> {
    UNITS.iter().map(|unit| unit.object("g++")).chain([fixtures::probe_object("g++")]).collect()
}

/// Links all of `input`, and returns the targets in its containers.
fn linked(input: &Path) -> Vec<String> {
    let library = input.with_extension("so");
    let mut link = Command::new("g++");
    link.args(["-shared", "-Wl,--whole-archive"]).arg(input).args(["-Wl,--no-whole-archive", "-o"]);
    expect_exit(0, link.arg(&library));
    fixtures::targets(&fixtures::probe(&library))
}

fn archive(folder: &Path) -> PathBuf {
    let (archive, text) = (folder.join("libunits.a"), folder.join("a text with a long name"));
    fs::write(&text, "odd").unwrap();
    expect_exit(0, Command::new("ar").arg("crs").arg(&archive).args(objects()));
    archive
}

#[test]
fn an_object_of_several_units_links_after_slimming() {
    let folder = tempfile::tempdir().unwrap();
    let (joined, copy) = (folder.path().join("joined.o"), folder.path().join("copy.o"));
    expect_exit(0, Command::new("ld").arg("-r").args(objects()).arg("-o").arg(&joined));
    let report = slim(&joined, &copy, &["--arch=sm_90", "--strip"]);
    // Compiled code may rely on the size of an array, so those in an object stay whole.
    assert_eq!(linked(&copy), [&ON_HOPPER[..5], &["sm_75 sm_90"; 2]].concat());
    assert!(report["files"][0]["notes"].to_string().contains("4 modules"), "{report}");
    let stored = |file| audit(file, &[])["device"]["stored_bytes"].as_u64().unwrap();
    assert!(bytes(&joined) - bytes(&copy) + 64 >= stored(&joined) - stored(&copy));
}

#[test]
fn an_archive_keeps_its_members_and_its_index() {
    let folder = tempfile::tempdir().unwrap();
    let (archive, copy) = (archive(folder.path()), folder.path().join("copy.a"));
    slim(&archive, &copy, &["--arch=sm_90"]);
    assert_eq!(linked(&copy)[..5], ON_HOPPER[..5]);
    for (tool, flag) in [("ar", "t"), ("nm", "--print-armap")] {
        let listing = |file| expect_exit(0, Command::new(tool).arg(flag).arg(file)).stdout;
        assert_eq!(listing(&copy), listing(&archive));
    }

    let text = folder.path().join("a text with a long name");
    expect_exit(0, Command::new("ar").args(["rb", "usual.o"]).arg(&archive).arg(&text));
    slim(&archive, &copy, &["--arch=sm_90"]);
    let printed =
        expect_exit(0, Command::new("ar").arg("p").arg(&copy).arg(text.file_name().unwrap()));
    assert_eq!(printed.stdout, "odd");
}

#[test]
fn a_fat_binary_is_what_nvcc_makes_for_that_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let (copy, rebuilt) = (folder.path().join("copy"), folder.path().join("rebuilt"));
    slim(&UNITS[0].fatbin(), &copy, &["--arch=8.9"]);
    let mut nvcc = Command::new(toolchain().nvcc);
    nvcc.args(["-fatbin", "-DUNIT=usual", "-DWORDS=9000", &fixtures::gencode("sm_86"), "-o"]);
    expect_exit(0, nvcc.arg(&rebuilt).arg(fixtures::source("unit.cu")));
    assert!(fs::read(copy).unwrap() == fs::read(rebuilt).unwrap());
}

#[test]
fn relocatable_code_still_passes_the_device_link() {
    let folder = tempfile::tempdir().unwrap();
    let nvcc = |flags: &[&str]| {
        let mut nvcc = Command::new(toolchain().nvcc);
        expect_exit(0, nvcc.args(flags).current_dir(&folder));
    };
    let targets = ["sm_80", "sm_90", "sm_90a"].map(fixtures::gencode);
    let source = fixtures::source("unit.cu");
    let compile = ["-dc", "-DUNIT=unit", "-DWORDS=99", "-o", "unit.o", source.to_str().unwrap()];
    nvcc(&[&compile[..], &targets.each_ref().map(String::as_str)].concat());
    let report =
        slim(&folder.path().join("unit.o"), &folder.path().join("copy.o"), &["--arch=sm_90"]);
    assert_eq!(report["files"][0]["after_modules"], 2);
    for target in &targets[1..] {
        nvcc(&["-dlink", "-fatbin", "-cudadevrt=none", target, "copy.o", "-o", "linked.fatbin"]);
        assert_eq!(audit(&folder.path().join("linked.fatbin"), &[])["archs"][0]["kernels"], 1);
    }
}

#[test]
#[ignore = "needs nvprune on PATH"]
fn peers_an_archive_is_no_larger_than_nvprunes() {
    let folder = tempfile::tempdir().unwrap();
    let [archive, ours, theirs] =
        ["all.a", "ours.a", "theirs.a"].map(|name| folder.path().join(name));
    let objects = [0, 3, 4].map(|unit| UNITS[unit].object("g++"));
    expect_exit(0, Command::new("ar").arg("crs").arg(&archive).args(objects));
    slim(&archive, &ours, &["--arch=sm_90"]);
    let mut nvprune = Command::new("nvprune");
    expect_exit(0, nvprune.arg(fixtures::gencode("sm_90")).arg(&archive).arg("-o").arg(&theirs));
    println!("{} bytes; nvprune gives {}, of {}", bytes(&ours), bytes(&theirs), bytes(&archive));
    assert!(bytes(&ours) <= bytes(&theirs));
}
