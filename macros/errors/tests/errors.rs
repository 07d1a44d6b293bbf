//! Every error of the macros, as rustc shows it. `TRYBUILD=overwrite` rewrites the expected text.

use std::fs;
use std::path::Path;

#[test]
fn errors_point_at_the_offending_token() {
    use_the_plainest_profile();
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// trybuild copies the workspace's profile. Without it the generator compiles faster, and is the
/// build that tests/macros uses too.
fn use_the_plainest_profile() {
    let optimised = include_str!("../../../Cargo.toml").lines();
    let optimised = optimised.filter_map(|line| Some(line.split_once(".opt-level = ")?.0));
    let mut config = "profile.dev.debug = 0\n".to_owned();
    config.extend(optimised.map(|name| format!("profile.dev.package.{name}.opt-level = 0\n")));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tests/trybuild/.cargo");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.toml"), config).unwrap();
}
