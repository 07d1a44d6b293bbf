//! The checked-in sources are what the generator makes today.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kernsmith::spec::Options;
use kernsmith::{emit, pipeline};

/// Given explicitly, so that no variable and no GPU changes the sources.
const ARCH: &str = "sm_80";

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn checked_in_sources_are_fresh() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let out = package.join("out");
    let options = Options { archs: vec![ARCH.into()], ..Options::default() };
    let plan = pipeline::plan_file(&package.join("kernels.yaml"), &options, false).unwrap().plan;

    let mut stale: BTreeSet<PathBuf> = files_under(&out.join("src")).into_iter().collect();
    for file in emit::emit(&plan) {
        let path = out.join(file.path);
        if fs::read_to_string(&path).is_ok_and(|text| text == file.text) {
            stale.remove(&path);
        } else {
            stale.insert(path);
        }
    }
    assert!(
        stale.is_empty(),
        "changed, missing or left over: {stale:#?}\nIn the repository's root, run:\n  cargo run -- \
         generate generated/kernels/kernels.yaml -o generated/kernels/out --arch {ARCH}"
    );
}
