//! `cargo install`, from the packages and from a git URL, and what a new user does next.

use std::fs;
use std::process::Command;

use test_support::{expect_exit, root};

use crate::sandbox::{Sandbox, kept};

const PUBLISHED: [&str; 14] = [
    "kernsmith",
    "kernsmith-audit",
    "kernsmith-binary",
    "kernsmith-cli",
    "kernsmith-families",
    "kernsmith-gpu",
    "kernsmith-harness",
    "kernsmith-kernels",
    "kernsmith-macros",
    "kernsmith-plan",
    "kernsmith-recorder",
    "kernsmith-runtime",
    "kernsmith-rust",
    "kernsmith-spec",
];

#[test]
#[ignore = "compiles Kernsmith several times"]
fn from_the_packages() {
    let sandbox = Sandbox::new();
    sandbox.commit_working_tree("source");
    expect_exit(0, &mut sandbox.cargo("source", &["package", "--workspace"]));
    fs::remove_dir_all(sandbox.path("source")).unwrap();
    for name in PUBLISHED {
        let files = sandbox.publish(name);
        for needed in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(files.iter().any(|file| file == needed), "{name} lacks {needed}");
        }
        let is_bulk =
            |file: &&String| ["tests/", "docs/", "examples/"].iter().any(|it| file.starts_with(it));
        assert_eq!(files.iter().find(is_bulk), None, "{name}");
    }

    expect_exit(
        0,
        &mut sandbox.cargo(".", &["install", "--debug", "--locked", "--path=kernsmith-cli"]),
    );
    the_spec_builds(&sandbox);
    the_crate_builds(&sandbox, concat!("version = \"", env!("CARGO_PKG_VERSION"), "\""));
}

#[test]
#[ignore = "compiles Kernsmith twice"]
fn from_a_git_url() {
    let sandbox = Sandbox::new();
    sandbox.commit_working_tree("source");
    let url = format!("file://{}", sandbox.path("source").display());
    let install = ["install", "--debug", "--locked", "--git", &url, "kernsmith-cli"];
    expect_exit(0, &mut sandbox.cargo(".", &install));
    // Cargo clears its copy of the repository after a while.
    fs::remove_dir_all(kept("cargo/git")).unwrap();

    the_spec_builds(&sandbox);
    let mut head = Command::new("git");
    let commit =
        expect_exit(0, head.args(["rev-parse", "HEAD"]).current_dir(sandbox.path("source")));
    the_crate_builds(&sandbox, &format!("git = {url:?}, rev = {:?}", commit.stdout.trim()));
}

fn the_spec_builds(sandbox: &Sandbox) {
    expect_exit(0, &mut sandbox.kernsmith(".", &["init", "ops"]));
    expect_exit(0, &mut sandbox.kernsmith("ops", &["build", "kernels.yaml", "-o", "out"]));
    let mut audit = sandbox.kernsmith("ops", &["audit", "--json", "out/lib/libops.so"]);
    assert_eq!(expect_exit(0, &mut audit).json()["archs"][0]["kernels"], 4);
}

/// `source` is how the crate must ask for each of Kernsmith's three.
fn the_crate_builds(sandbox: &Sandbox, source: &str) {
    expect_exit(0, &mut sandbox.kernsmith(".", &["init", "--rust", "starter"]));
    let manifest = fs::read_to_string(sandbox.path("starter/Cargo.toml")).unwrap();
    assert_eq!(manifest.matches(&format!("{{ {source}")).count(), 3, "{manifest}");
    // The versions that are compiled already.
    fs::copy(root().join("Cargo.lock"), sandbox.path("starter/Cargo.lock")).unwrap();
    expect_exit(0, &mut sandbox.cargo("starter", &["build"]));
    let symbols = expect_exit(0, Command::new("nm").arg(kept("target/debug/starter"))).stdout;
    assert!(symbols.contains("checked_axpy") && symbols.contains(" starter_gpu_swiglu"));
}
