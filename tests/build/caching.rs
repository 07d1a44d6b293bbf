//! What is compiled again, and what is not.

mod search;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use test_support::{expect_exit, kernsmith, snapshot, use_cache};

use crate::pair::{DEEP, Pair, SPEC, expected};
use crate::tools::exports;

#[test]
fn no_change_and_a_second_folder_compile_nothing() {
    let pair = Pair::built();
    let before = snapshot(&pair.0.out);
    pair.set(1);
    pair.assert_builds_from_cache(1);
    assert!(snapshot(&pair.0.out) == before);

    let (mut second, out) = (kernsmith(), pair.0.path("second"));
    use_cache(second.arg("build").arg(&pair.0.spec).arg("-o").arg(&out), &pair.0.cache());
    assert_eq!(pair.counts(second.args(["--launcher", "false"])), [0, 2]);
    assert!(fs::read(out.join("lib/libpair.so")).unwrap() == expected(1)[1]);
}

#[test]
fn a_nested_header_rebuilds_exactly_its_dependents() {
    let pair = Pair::built();
    let deep = pair.0.path(DEEP);
    let written = deep.metadata().unwrap().modified().unwrap();
    pair.set(3);
    // Neither its size nor its time gives the edit away.
    fs::File::open(&deep).unwrap().set_modified(written).unwrap();
    assert_eq!(pair.stale_sources(|it| it), ["left"]);
    pair.set(2);
    pair.assert_builds_from_cache(2);
    assert!(!snapshot(&pair.0.out).keys().any(|path| path.extension() == Some("orig".as_ref())));
}

#[test]
fn a_changed_architecture_flag_or_compiler_rebuilds() {
    let pair = Pair::built();
    let has_both =
        |sources: Vec<String>| ["left", "right"].iter().all(|s| sources.contains(&s.to_string()));
    assert!(has_both(pair.stale_sources(|it| it.args(["--arch", "sm_86"]))));
    assert!(has_both(pair.stale_sources(|it| it.env("NVCC_APPEND_FLAGS", "-lineinfo"))));
    assert!(has_both(pair.stale_sources(|it| it.env("PTXAS_FLAGS", "-O1"))));

    // It reports the same version as the compiler behind it.
    let wrapper = pair.0.path("c++");
    fs::write(&wrapper, "#!/bin/sh\nexec c++ -DOTHER \"$@\"\n").unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(has_both(pair.stale_sources(|it| it.env("NVCC_CCBIN", &wrapper))));

    pair.0.write("spec.yaml", &SPEC.replace("unit: right", "unit: right, flags: [-use_fast_math]"));
    assert_eq!(pair.stale_sources(|it| it), ["right"]);
}

#[test]
fn what_only_one_pass_reads_or_only_looks_for_counts_too() {
    let pair = Pair::warm();
    let options = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&options, "-DOPTION=1").unwrap();
    let flags = format!("-optf={}", options.path().display());
    pair.0.write("spec.yaml", &SPEC.replace("unit: left", "unit: left, archs: [sm_80, sm_86]"));
    let passes = ["__CUDA_ARCH__ == 800", "__CUDA_ARCH__ == 860", "!defined(__CUDA_ARCH__)"];
    let mut deep = "#define VALUE 1\n#if __has_include(\"optional.h\")\n#endif\n".to_owned();
    deep += "#pragma message \"remembered\"\n#include \"limits.h\"\n";
    for (index, pass) in passes.iter().enumerate() {
        deep += &format!("#if {pass}\n#include \"pass{index}.h\"\n#endif\n");
        pair.0.write(&format!("nested/pass{index}.h"), "");
    }
    pair.0.write(DEEP, &deep);
    let mut build = pair.build();
    expect_exit(0, build.env("NVCC_APPEND_FLAGS", &flags));
    let stale = || pair.stale_sources(|it| it.env("NVCC_APPEND_FLAGS", &flags));
    let cached = expect_exit(0, build.args(["--launcher", "false"]));
    cached.assert_stderr_has(&["remembered", pair.0.path(DEEP).to_str().unwrap()]);

    let existing = (0..3).map(|index| pair.0.path(&format!("nested/pass{index}.h")));
    let new = ["nested/optional.h", "nested/limits.h"].map(|name| pair.0.path(name));
    for file in existing.chain(new).chain([options.path().to_owned()]) {
        let old = fs::read(&file);
        fs::write(&file, " ").unwrap();
        assert!(stale().contains(&"left".to_owned()), "{file:?}");
        old.map_or_else(|_| fs::remove_file(&file), |old| fs::write(&file, old)).unwrap();
        assert_eq!(stale(), [""; 0], "{file:?}");
    }
}

#[test]
fn a_removed_kernel_leaves_the_library() {
    let pair = Pair::built();
    pair.0.write("spec.yaml", SPEC.split("  right:").next().unwrap());
    assert_eq!(pair.counts(&mut pair.build()), [0, 1]);
    for (library, flag) in [("lib/libpair.a", "--extern-only"), ("lib/libpair.so", "--dynamic")] {
        let names = exports(&pair.0.out.join(library), flag);
        assert!(names.contains("pair_left") && !names.iter().any(|name| name.contains("right")));
    }
    assert!(!pair.0.out.join("src/right.cu").exists());
}

#[test]
fn a_failing_unit_does_not_cost_the_others_their_objects() {
    let pair = Pair::built();
    let before = snapshot(&pair.0.out);
    let right = fs::read_to_string(pair.0.path("right.cuh")).unwrap();
    // Whichever starts first, one of these rounds has it fail.
    for failing in [DEEP, "right.cuh"] {
        pair.set(3);
        pair.0.write("right.cuh", &right.replace('7', "8"));
        pair.0.write(failing, "#error spoilt on purpose");
        let failed = expect_exit(1, pair.build().args(["-j", "1", "--json"]));
        failed.assert_stderr_has(&[&format!("{failing}:1"), "spoilt on purpose"]);
        assert!(failed.stdout.is_empty() && snapshot(&pair.0.out) == before);
    }
    pair.0.write("right.cuh", &right.replace('7', "8"));
    assert_eq!(pair.counts(&mut pair.build_through("false")), [0, 2]);
}

#[test]
fn the_cache_can_be_inspected_bounded_and_cleared() {
    let pair = Pair::built();
    let mine = pair.0.cache().join("mine");
    fs::write(&mine, "not an entry").unwrap();
    let usage = |arguments: &[&str]| {
        let report = expect_exit(0, pair.cache_command().args(arguments)).json();
        assert_eq!(report["folder"], pair.0.cache().to_str().unwrap());
        report["bytes"].as_u64().unwrap()
    };
    let full = usage(&[]);
    assert!(full > 2 * expected(1)[1].len() as u64);

    // What the last build used is what stays.
    let kept = usage(&["clear", "--keep", &(full - expected(2)[1].len() as u64).to_string()]);
    assert!(0 < kept && kept < full);
    pair.assert_builds_from_cache(1);

    // It has to link again, and so stores something.
    pair.0.write("spec.yaml", &format!("cudart: shared{SPEC}"));
    expect_exit(0, pair.build().env("KERNSMITH_CACHE_SIZE", "100KB"));
    assert!(kept > 100_000 && (1..=100_000).contains(&usage(&[])));
    assert_eq!(usage(&["clear"]), 0);
    assert!(mine.exists());
}
