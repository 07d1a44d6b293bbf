//! A user's machine: a cargo home whose registry is a folder, and no checkout in reach.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use tempfile::TempDir;

use crate::common::{expect_exit, root};

pub struct Sandbox {
    folder: TempDir,
    /// Sandboxes take turns with the `kept` folders.
    _turn: MutexGuard<'static, ()>,
}

/// Stays between runs, so that other people's crates compile once.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install").join(name)
}

impl Sandbox {
    pub fn new() -> Sandbox {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let sandbox = Sandbox { folder: TempDir::new().unwrap(), _turn: turn };
        sandbox.write_cargo_config();
        // This also removes the packages that an earlier run added.
        let mut vendor = Command::new(env!("CARGO"));
        vendor.args(["vendor", "--locked", "--versioned-dirs"]).arg(kept("registry"));
        expect_exit(0, vendor.current_dir(root()));
        forget_own_builds();
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn write_cargo_config(&self) {
        let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
        let optimised = manifest.lines().filter_map(|line| line.split_once(".opt-level = "));
        let unoptimised: String = optimised
            .map(|(name, _)| format!("profile.dev.package.{name}.opt-level = 0\n"))
            .collect();
        let config = format!(
            "source.crates-io.replace-with = 'folder'
             source.folder.directory = {:?}
             profile.dev.debug = false
             {unoptimised}",
            kept("registry")
        );
        fs::create_dir(self.path("cargo")).unwrap();
        fs::write(self.path("cargo/config.toml"), config).unwrap();
    }

    pub fn cargo(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(self.path(folder));
        cargo.env("CARGO_HOME", self.path("cargo")).env("CARGO_TARGET_DIR", kept("target"));
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_TERM_COLOR", "never");
        cargo.env("KERNSMITH_ARCHS", "sm_80").env_remove("DOCS_RS");
        cargo
    }

    /// The command that `cargo install` put in the sandbox.
    pub fn kernsmith(&self, folder: &str, arguments: &[&str]) -> Command {
        let mut kernsmith = Command::new(self.path("cargo/bin/kernsmith"));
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

    /// Adds the package to the registry, and lists its files.
    pub fn publish(&self, name: &str) -> Vec<String> {
        let name = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let package = kept("target/package").join(format!("{name}.crate"));
        let mut tar = Command::new("tar");
        let listing = expect_exit(0, tar.arg("-xvf").arg(&package).current_dir(kept("registry")));
        let sum = expect_exit(0, Command::new("sha256sum").stdin(fs::File::open(package).unwrap()));
        let sums = serde_json::json!({ "files": {}, "package": sum.stdout.split(' ').next() });
        fs::write(kept("registry").join(&name).join(".cargo-checksum.json"), sums.to_string())
            .unwrap();
        listing.stdout.lines().map(|path| path[name.len() + 1..].to_owned()).collect()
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
