//! The checked-in sources are what the generator makes today.

use std::fs;
use std::path::Path;

use kernsmith::{emit, pipeline};
use kernsmith_spec::Options;

/// Given explicitly, so that no variable and no GPU changes the sources.
const ARCH: &str = "sm_80";
/// What out/.gitignore lets git track.
const TRACKED: [&str; 4] = [
    "include/kernsmith_kernels.h",
    "python/kernsmith_kernels.py",
    "rust/kernsmith_kernels.rs",
    "src/ks_entry_scan.cu",
];

#[test]
fn checked_in_sources_are_fresh() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let out = package.join("out");
    let options = Options { archs: vec![ARCH.into()], ..Options::default() };
    let plan = pipeline::plan_file(&package.join("kernels.yaml"), &options, false).unwrap().plan;

    let files = emit::emit(&plan);
    let is_stale = |path: &&str| {
        let fresh = files.iter().find(|file| file.path == *path).expect(path);
        !fs::read_to_string(out.join(path)).is_ok_and(|text| text == fresh.text)
    };
    let stale: Vec<&str> = TRACKED.into_iter().filter(is_stale).collect();
    assert!(
        stale.is_empty(),
        "changed or missing: {stale:#?}\nIn the repository's root, run:\n  cargo run -- \
         generate generated/kernels/kernels.yaml -o generated/kernels/out --arch {ARCH}"
    );
}
