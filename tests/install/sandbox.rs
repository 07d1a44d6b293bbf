//! A user's machine: an empty cargo home, and no checkout in reach.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use tempfile::TempDir;
use test_support::{expect_exit, root};

pub struct Sandbox {
    folder: TempDir,
    /// Sandboxes take turns with the `kept` folders.
    _turn: MutexGuard<'static, ()>,
}

/// Has the same path in every run, so that other people's crates compile once.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install").join(name)
}

impl Sandbox {
    pub fn new() -> Sandbox {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if kept("cargo").exists() {
            fs::remove_dir_all(kept("cargo")).unwrap();
        }
        fs::create_dir_all(kept("cargo")).unwrap();
        turn_off_optimisation();
        forget_own_builds();
        Sandbox { folder: TempDir::new().unwrap(), _turn: turn }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn cargo(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(self.path(folder));
        cargo.env("CARGO_HOME", kept("cargo")).env("CARGO_TARGET_DIR", kept("target"));
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_TERM_COLOR", "never");
        cargo.env("KERNSMITH_ARCHS", "sm_80").env_remove("DOCS_RS");
        cargo
    }

    /// The command that `cargo install` put in the sandbox.
    pub fn kernsmith(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut kernsmith = Command::new(kept("cargo/bin/kernsmith"));
        kernsmith.args(arguments).current_dir(self.path(folder));
        kernsmith.env("KERNSMITH_ARCHS", "sm_80").env("KERNSMITH_CACHE_DIR", self.path("objects"));
        kernsmith
    }

    /// Commits the working tree, with its uncommitted changes, to a new repository.
    pub fn commit_working_tree(&self, name: &str) {
        let repository = self.path(name);
        let git = |tree: &Path, arguments: &[&str]| {
            let mut git = Command::new("git");
            git.arg("--git-dir").arg(repository.join(".git")).arg("--work-tree").arg(tree);
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
            expect_exit(0, git.args(arguments).current_dir(tree));
        };
        expect_exit(0, Command::new("git").arg("init").arg(&repository));
        git(&root(), &["add", "--all"]);
        git(&root(), &["commit", "--no-gpg-sign", "--message=Everything"]);
        git(&repository, &["reset", "--hard"]);
    }

    /// Unpacks what `cargo package` made into a folder of that name, which then stands in for the
    /// published crate. Lists its files.
    pub fn publish(&self, name: &str) -> Vec<String> {
        let (folder, version) = (self.path(name), env!("CARGO_PKG_VERSION"));
        fs::create_dir(&folder).unwrap();
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=1", "--show-transformed-names", "-xvf"]);
        tar.arg(kept(&format!("target/package/{name}-{version}.crate")));
        let listing = expect_exit(0, tar.current_dir(&folder)).stdout;
        configure(&format!("patch.crates-io.{name}.path = {folder:?}"));
        listing.lines().map(str::to_owned).collect()
    }
}

fn configure(line: &str) {
    let config = File::options().create(true).append(true).open(kept("cargo/config.toml"));
    writeln!(config.unwrap(), "{line}").unwrap();
}

fn turn_off_optimisation() {
    configure("profile.dev.debug = 0");
    let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    for (name, _) in manifest.lines().filter_map(|line| line.split_once(".opt-level = ")) {
        configure(&format!("profile.dev.package.{name}.opt-level = 0"));
    }
}

/// Cargo trusts that a version in a registry never changes.
fn forget_own_builds() {
    for entry in fs::read_dir(kept("target/debug/.fingerprint")).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("kernsmith") {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
}
