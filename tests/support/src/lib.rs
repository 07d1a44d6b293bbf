//! What the end-to-end tests share.

#[cfg(feature = "audit")]
pub mod audit;
mod cached;
pub mod host;
pub mod pip;
pub mod rust;
pub mod stand_in;
pub mod tensor_cores;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, fs};

pub use cached::cached;
pub use kernsmith::toolchain::Toolchain;
use tempfile::TempDir;

/// The repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}

/// Cargo tells these paths only to a test's own code, so they are found from the test's program,
/// which is in `target/PROFILE/deps`.
fn profile_folder() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

/// `target/tmp`
pub fn target_tmp() -> PathBuf {
    profile_folder().with_file_name("tmp")
}

/// The binary, deaf to the developer's architectures, launcher and cache.
pub fn kernsmith() -> Command {
    let mut command = Command::new(profile_folder().join("kernsmith"));
    for variable in kernsmith_spec::arch::ENVIRONMENT {
        command.env_remove(variable);
    }
    use_cache(&mut command, &target_tmp().join("objects"));
    command
}

pub fn use_cache(command: &mut Command, folder: &Path) {
    command.env("KERNSMITH_CACHE_DIR", folder).env_remove("KERNSMITH_CACHE_SIZE");
    command.env_remove("CMAKE_CUDA_COMPILER_LAUNCHER").env_remove("RUSTC_WRAPPER");
    command.env_remove("KERNSMITH_LAUNCHER");
}

/// The toolchain that the binary finds. Downloads one only under `KERNSMITH_FETCH_TOOLCHAIN=1`.
pub fn toolchain() -> Toolchain {
    static FOUND: OnceLock<Toolchain> = OnceLock::new();
    let find = || kernsmith::toolchain::find(&Default::default()).expect("this test needs nvcc");
    FOUND.get_or_init(find).clone()
}

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect("stdout is JSON and nothing else")
    }

    #[track_caller]
    pub fn assert_stderr_has(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr);
        }
    }
}

/// Runs `command` and requires that exit status.
#[track_caller]
pub fn expect_exit(status: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}\n{stderr}");
    Outcome { stdout, stderr }
}

/// A folder name that would break, or run something in, a shell command that it was pasted into.
pub const AWKWARD_NAME: &str = "my größe; $(echo x) `echo y` \"a' b,c";

/// Every file under `dir`, by relative path, with its bytes and when it was written.
pub fn snapshot(dir: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let mut files = BTreeMap::new();
    let mut folders = vec![dir.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                let file = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
                files.insert(path.strip_prefix(dir).unwrap().to_owned(), file);
            }
        }
    }
    files
}

/// A temporary folder with a spec and an output folder in it, both on an awkward path.
pub struct Project {
    pub folder: TempDir,
    pub spec: PathBuf,
    pub out: PathBuf,
}

impl Project {
    pub fn new(spec: &str) -> Project {
        let folder = tempfile::tempdir_in(target_tmp()).unwrap();
        let home = folder.path().join(AWKWARD_NAME);
        fs::create_dir(&home).unwrap();
        let project = Project { folder, spec: home.join("spec.yaml"), out: home.join("out") };
        fs::write(&project.spec, spec).unwrap();
        project
    }

    /// A path in the spec's folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.spec.with_file_name(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Its own, and empty at first.
    pub fn cache(&self) -> PathBuf {
        self.folder.path().join("the cache")
    }

    /// `kernsmith COMMAND SPEC -o OUT`
    pub fn command(&self, command: &str) -> Command {
        let mut kernsmith = kernsmith();
        kernsmith.arg(command).arg(&self.spec).arg("-o").arg(&self.out);
        use_cache(&mut kernsmith, &self.cache());
        kernsmith
    }
}
