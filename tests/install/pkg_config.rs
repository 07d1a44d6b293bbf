//! The `.pc` files of an output folder with an awkward name.

use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{AWKWARD_NAME, expect_exit, kernsmith};

/// Requires that each folder that the package's own flags name is within `out`.
fn assert_names_its_folders(out: &Path) {
    for package in ["t", "t-static"] {
        let mut query = Command::new("pkg-config");
        query.env("PKG_CONFIG_PATH", out.join("lib/pkgconfig"));
        let flags = query.args(["--cflags", "--libs", package]).output().unwrap().stdout;
        let flags = shlex::bytes::split(&flags).unwrap().into_iter();
        let flags: Vec<String> = flags.map(|flag| String::from_utf8(flag).unwrap()).collect();
        for (option, folder) in [("-I", "include"), ("-L", "lib")] {
            let named = flags.iter().find_map(|flag| flag.strip_prefix(option)).map(PathBuf::from);
            let real = named.and_then(|path| path.canonicalize().ok());
            assert_eq!(real, Some(out.join(folder)), "{flags:?}");
        }
    }
}

#[test]
#[ignore = "needs pkg-config"]
fn flags_come_whole_from_any_folder() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let home = folder.path().canonicalize().unwrap();
    let spec = "name: t\narchs: [80]\nkernels:\n  k: {text: 'int f();'}";
    std::fs::write(home.join("spec.yaml"), spec).unwrap();
    let movable = ["o'b", "a b", "a\"b", "a\\b", "a#b$c"];
    for name in movable.into_iter().chain(["o'b c", "a${b}", "a\\ b", AWKWARD_NAME]) {
        expect_exit(0, kernsmith().current_dir(&home).args(["build", "spec.yaml", "-o", name]));
        assert_names_its_folders(&home.join(name));
    }
    for (index, name) in movable.into_iter().enumerate() {
        let moved = home.join(index.to_string());
        std::fs::rename(home.join(name), &moved).unwrap();
        assert_names_its_folders(&moved);
    }
}
