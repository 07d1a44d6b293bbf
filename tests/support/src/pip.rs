//! Fetches the peers and their inputs, pinned by hash, into the target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{cached, expect_exit};

/// `name`, among what `pip install` makes of the requirements.
pub fn install(name: &str, requirements: &str) -> PathBuf {
    cached(name, requirements, |folder| {
        let install = ["install", "--no-user", "--no-compile", "--target", "."];
        run(&install, requirements, folder);
    })
}

/// `name`, among the wheels for x86-64 and Python 3.11, whatever runs here.
pub fn download(name: &str, requirements: &str) -> PathBuf {
    download_for(&["manylinux_2_27_x86_64", "manylinux_2_28_x86_64"], name, requirements)
}

pub fn download_for(platforms: &[&str], name: &str, requirements: &str) -> PathBuf {
    cached(name, requirements, |folder| {
        let mut download = vec!["download", "--python-version=3.11"];
        download.extend(platforms.iter().flat_map(|platform| ["--platform", platform]));
        run(&download, requirements, folder);
    })
}

fn run(arguments: &[&str], requirements: &str, folder: &Path) {
    fs::write(folder.join("requirements.txt"), requirements).unwrap();
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip"]).args(arguments).args(["--no-deps", "--only-binary=:all:"]);
    // A requirement with a hash makes pip check them all.
    pip.arg("--requirement=requirements.txt");
    expect_exit(0, pip.current_dir(folder).env("TMPDIR", folder));
}
