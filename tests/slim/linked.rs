//! Links seeded random libraries and programs, and then slims, loads and calls them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use test_support::audit::{cuobjdump, mutate};
use test_support::expect_exit;

use crate::fixtures::{self, ARRAY, GPUS, UNITS, Unit};
use crate::{audit, bytes, slim};

#[derive(Clone, Copy)]
struct Platform {
    compiler: &'static str,
    /// This is the start of the names of the platform's binutils.
    tools: &'static str,
    /// A program for another processor runs under this command.
    emulator: &'static [&'static str],
    page: u64,
}

const NATIVE: Platform = Platform { compiler: "g++", tools: "", emulator: &[], page: 4096 };
const AARCH64: Platform = Platform {
    compiler: "aarch64-linux-gnu-g++",
    tools: "aarch64-linux-gnu-",
    emulator: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
    page: 65536,
};

const KINDS: [&[&str]; 5] = [&["-shared"], &["-shared"], &["-pie"], &["-no-pie"], &["-static"]];
const OPTIONS: [&str; 8] = [
    "-Wl,--build-id=none",
    "-Wl,--hash-style=both",
    "-Wl,-z,now",
    "-Wl,-z,norelro",
    "-Wl,-z,max-page-size=0x200000",
    "-Wl,--gc-sections",
    "-Wl,--emit-relocs",
    "-s",
];

struct Case {
    platform: Platform,
    folder: tempfile::TempDir,
    units: Vec<&'static Unit>,
    flags: Vec<&'static str>,
    gpus: Vec<usize>,
    strips: bool,
}

impl Case {
    fn random(platform: Platform, linker: &[&'static str], random: &mut Rng) -> Case {
        let mut units: Vec<_> = UNITS.iter().filter(|_| random.u8(..4) > 0).collect();
        random.shuffle(&mut units);
        let mut flags = [&linker[..1], KINDS[random.usize(..KINDS.len())]].concat();
        flags.extend(OPTIONS.iter().chain(&linker[1..]).filter(|_| random.u8(..4) == 0));
        // No linker takes both.
        let keeps_relocations = flags.contains(&"-Wl,--emit-relocs");
        flags.retain(|flag| *flag != "-s" || !keeps_relocations);
        let gpus = (0..random.usize(1..3)).map(|_| random.usize(..GPUS.len())).collect();
        let folder = tempfile::tempdir().unwrap();
        Case { platform, folder, units, flags, gpus, strips: random.bool() }
    }

    fn is_library(&self) -> bool {
        self.flags.contains(&"-shared")
    }

    /// Each version of the file has a folder of its own, from which the loader takes a library.
    fn path(&self, version: &str) -> PathBuf {
        fs::create_dir_all(self.folder.path().join(version)).unwrap();
        self.folder.path().join(version).join("libprobe.so")
    }

    fn link(&self) -> PathBuf {
        let (compiler, original) = (self.platform.compiler, self.path("original"));
        let mut link = Command::new(compiler);
        link.args(&self.flags).args(self.units.iter().map(|unit| unit.object(compiler)));
        link.args((!self.is_library()).then(|| fixtures::main_object(compiler)));
        expect_exit(0, link.arg(fixtures::probe_object(compiler)).arg("-o").arg(&original));
        original
    }

    /// A program is linked against a library anew, since linkers read the copy too.
    fn run(&self, file: &Path) -> String {
        let (folder, program) = (file.parent().unwrap(), file.with_file_name("program"));
        if self.is_library() {
            let mut link = Command::new(self.platform.compiler);
            link.arg(fixtures::main_object(self.platform.compiler)).arg(self.flags[0]);
            expect_exit(0, link.arg("-L").arg(folder).args(["-lprobe", "-o"]).arg(&program));
        }
        let mut command = Command::new("env");
        command.args(self.platform.emulator).arg(if self.is_library() { &program } else { file });
        expect_exit(0, command.env("LD_LIBRARY_PATH", folder)).stdout
    }

    /// Keeps those of the original's entries that the driver would choose.
    fn expected(&self, original: &str) -> String {
        let units = self.units.iter().copied().chain([&ARRAY, &ARRAY]);
        let line = |(line, unit): (&str, &Unit)| {
            let is_chosen = |entry: &&str| {
                self.gpus.iter().any(|gpu| entry.split(':').next() == Some(unit.chosen[*gpu]))
            };
            line.split_inclusive(' ').filter(is_chosen).chain(["\n"]).collect::<String>()
        };
        original.lines().zip(units).map(line).chain(["no container, 42\n".into()]).collect()
    }

    /// Each of `tools` changes the file in place, after which it must still run.
    fn check(&self, tools: &[&[&str]]) {
        let (original, copy) = (self.link(), self.path("copy"));
        let mut flags: Vec<_> =
            self.gpus.iter().map(|gpu| format!("--arch={}", GPUS[*gpu])).collect();
        flags.extend(self.strips.then(|| "--strip".into()));
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        let report = slim(&original, &copy, &flags);
        let expected = self.expected(&self.run(&original));
        assert_eq!(self.run(&copy), expected, "{report}");

        // The arrays and the registered containers each lose up to two pages to alignment.
        let device_bytes = |file| audit(file, &[])["device"]["stored_bytes"].as_u64().unwrap();
        let dropped = device_bytes(&original) - device_bytes(&copy);
        // A static executable may have no room for another segment, and then gains only a section.
        let is_static = self.flags.contains(&"-static");
        let lost = if is_static { dropped + 128 } else { 6 * self.platform.page + 2 * (64 << 10) };
        assert!(bytes(&copy) + dropped <= bytes(&original) + lost, "{report}");
        assert_eq!(report["after_bytes"], bytes(&copy));

        let tool = |name: &str| Command::new(format!("{}{name}", self.platform.tools));
        let describe = |file| expect_exit(0, tool("readelf").args(["--all", "--wide"]).arg(file));
        let (before, after) = (describe(&original), describe(&copy));
        assert_eq!(after.stderr, before.stderr);
        // There are three holes at most. In an executable, the zeros of each array's are a segment.
        let [old, new] = [&before, &after].map(|it| it.stdout.matches(" LOAD ").count());
        assert!(new <= old + if self.is_library() { 3 } else { 5 }, "{}", after.stdout);
        assert_eq!(after.stdout.contains(".symtab"), !self.strips && !self.flags.contains(&"-s"));

        slim(&copy, &self.path("again"), &flags);
        assert!(fs::read(self.path("again")).unwrap() == fs::read(&copy).unwrap());
        for (index, words) in tools.iter().enumerate() {
            let changed = self.path(&index.to_string());
            let mut command =
                if words[0] == "strip" { tool("strip") } else { Command::new(words[0]) };
            if words[0] == "patchelf" && self.flags.contains(&"-static") {
                continue;
            }
            fs::copy(&copy, &changed).unwrap();
            assert_eq!(
                expect_exit(0, command.args(&words[1..]).arg(&changed)).stderr,
                "",
                "{words:?}"
            );
            assert_eq!(self.run(&changed), expected, "after {words:?}");
        }
    }
}

/// `linker` is the flag that chooses it, and then options that only it has.
fn check_random_cases(platform: Platform, linker: &[&'static str], tools: &[&[&str]], count: u64) {
    for seed in 0..count {
        let case = Case::random(platform, linker, &mut Rng::with_seed(seed));
        println!("seed {seed}: {:?}", case.flags);
        case.check(tools);
    }
}

const GNU_LD: [&str; 3] = ["-fuse-ld=bfd", "-Wl,-z,noseparate-code", "-Wl,-z,pack-relative-relocs"];
const LLD: [&str; 3] = ["-fuse-ld=lld", "-Wl,--no-rosegment", "-Wl,--apply-dynamic-relocs"];
const STRIP: &[&str] = &["strip"];
const PATCHELF: &[&str] = &["patchelf", "--set-rpath", "$ORIGIN/a/folder/with/a/long/name"];

#[test]
fn files_from_gnu_ld_work_after_slimming() {
    check_random_cases(NATIVE, &GNU_LD, &[STRIP], 30);
}

#[test]
#[ignore = "needs lld and patchelf"]
fn tools_files_from_lld_work_after_slimming_and_patchelf() {
    check_random_cases(NATIVE, &LLD, &[STRIP, PATCHELF], 30);
    check_random_cases(NATIVE, &GNU_LD, &[PATCHELF], 12);
}

#[test]
#[ignore = "needs g++ for aarch64, and qemu-user"]
fn tools_aarch64_files_work_after_slimming() {
    check_random_cases(AARCH64, &GNU_LD[..1], &[STRIP], 12);
}

#[test]
#[ignore = "needs patchelf"]
fn tools_a_library_that_patchelf_rearranged_shrinks_too() {
    let folder = tempfile::tempdir().unwrap();
    let (patched, copy) = (folder.path().join("patched.so"), folder.path().join("copy.so"));
    fs::copy(fixtures::library(&[]), &patched).unwrap();
    expect_exit(0, Command::new("patchelf").args(&PATCHELF[1..]).arg(&patched));
    slim(&patched, &copy, &["--arch=sm_90", "--strip"]);
    assert_eq!(fixtures::targets(&fixtures::probe(&copy)), fixtures::ON_HOPPER);
    assert!(bytes(&copy) * 10 < bytes(&patched) * 6);
}

#[test]
#[ignore = "needs gdb"]
fn tools_gdb_finds_lines_and_frames_in_the_copy() {
    let folder = tempfile::tempdir().unwrap();
    let (copy, program) = (folder.path().join("libprobe.so"), folder.path().join("program"));
    slim(&fixtures::library(&[]), &copy, &["--arch=sm_90"]);
    expect_exit(
        0,
        Command::new("g++").arg(fixtures::main_object("g++")).arg(&copy).arg("-o").arg(&program),
    );
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-ex=catch throw", "-ex=run", "-ex=backtrace"]).arg(&program);
    let outcome = expect_exit(0, &mut gdb);
    assert!(outcome.stdout.contains(" in probe () at source.cpp:"), "{}", outcome.stdout);
    assert!(!outcome.stderr.contains("libprobe"), "{}", outcome.stderr);
}

#[test]
fn cuobjdump_lists_the_kept_cubins() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.so");
    // On this GPU the second unit's container is emptied.
    slim(&fixtures::library(&[]), &copy, &["--arch=sm_89", "--compress=size"]);
    let listed = cuobjdump::dump("--list-elf", &copy);
    let archs: Vec<_> = listed.lines().map(|line| line.rsplit('.').nth(1).unwrap()).collect();
    assert_eq!(archs, ["sm_86", "sm_80"], "{listed}");
    assert!(cuobjdump::dump("-res-usage", &copy).contains(&UNITS[0].kernel()));
}

#[test]
fn each_compression_mode_gives_less_and_names_its_driver() {
    let folder = tempfile::tempdir().unwrap();
    let mut previous = fixtures::library(&[]);
    for mode in ["speed", "balance", "size"] {
        let (copy, again) = (folder.path().join(mode), folder.path().join("again"));
        let report = slim(&fixtures::library(&[]), &copy, &["--compress", mode]);
        assert_eq!(report["oldest_driver"], 580, "nvcc 13 compiled it");
        assert_eq!(
            fixtures::targets(&fixtures::probe(&copy)),
            fixtures::targets(&fixtures::probe(&previous))
        );
        let stored = |file| audit(file, &[])["device"]["stored_bytes"].as_u64().unwrap();
        assert!(stored(&copy) < stored(&previous) && bytes(&copy) <= bytes(&previous), "{mode}");
        slim(&copy, &again, &["--compress", mode]);
        assert!(fs::read(&again).unwrap() == fs::read(&copy).unwrap());
        previous = copy;
    }
}

#[test]
fn mutants_are_slimmed_rightly_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    // Without most of its device code, more of the mutations hit the file's tables.
    let small = folder.path().join("small.so");
    slim(&fixtures::library(&[]), &small, &["--arch=sm_80,sm_86", "--compress=balance"]);
    mutate::survive("library", &fs::read(small).unwrap(), 100);
}
