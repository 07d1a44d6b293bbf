//! Installs NVIDIA's pinned wheels with pip.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::{Environment, Toolchain, discover};
use crate::error::{Error, IoContext, Result};
use crate::system;

pub const ORIGIN: &str = "kernsmith toolchain install";

const REQUIREMENTS: &str = include_str!("requirements.txt");
/// CUDA 13.0 declares `rsqrt` in a way that glibc contradicts from 2.42, and a later nvcc writes
/// PTX that driver 580 cannot read. So `MATH_HEADERS` come from the later wheel that this names.
/// The rest of that wheel does not fit the code that nvcc 13.0 generates.
const MATH_REQUIREMENTS: &str = include_str!("math-headers.txt");
const MATH_HEADERS: [&str; 2] =
    ["nvidia/cu13/include/crt/math_functions.h", "nvidia/cu13/include/crt/math_functions.hpp"];
/// This names the installation's folder, so it must change whenever the requirements do.
const RELEASE: &str = "nvcc-13.0.88-math-13.2.86-cutlass-4.2.0";
const STAGING_PREFIX: &str = ".installing-";

fn cache(env: &Environment) -> Option<PathBuf> {
    let xdg = env.get("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let user_cache = xdg.or_else(|| Some(env.path("HOME")?.join(".cache")));
    env.path("KERNSMITH_TOOLCHAIN_DIR").or_else(|| Some(user_cache?.join("kernsmith/toolchain")))
}

/// Returns the pinned toolchain's folder, which exists only once the installation is complete.
pub fn folder(env: &Environment) -> Option<PathBuf> {
    folder_of(RELEASE, env)
}

pub fn folder_of(release: &str, env: &Environment) -> Option<PathBuf> {
    Some(cache(env)?.join(format!("{release}-{ARCH}")))
}

/// Returns the pinned toolchain's folder, or else the last one that another Kernsmith installed.
pub fn installed(env: &Environment) -> Option<PathBuf> {
    folder(env).filter(|pinned| pinned.exists()).or_else(|| {
        let entries = fs::read_dir(cache(env)?).ok()?.flatten();
        let is_release = |name: &str| name.starts_with("nvcc-") && name.ends_with(ARCH);
        let others = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_release));
        let last = others.max_by_key(|entry| entry.metadata().and_then(|it| it.modified()).ok());
        Some(last?.path())
    })
}

/// Returns the folder of `release`. If that is missing, `fill` first makes it within a staging folder.
pub fn once(
    release: &str,
    what: &str,
    env: &Environment,
    fill: impl FnOnce(&Path) -> Result<PathBuf>,
) -> Result<PathBuf> {
    let (cache, folder) = cache(env).zip(folder_of(release, env)).ok_or_else(|| {
        Error::bad_input(
            "there is no folder to install the toolchain in\n  \
             help: set KERNSMITH_TOOLCHAIN_DIR or HOME",
        )
    })?;
    let _lock = system::lock_folder(&cache)?;
    if !folder.exists() {
        remove_abandoned(&cache);
        let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&cache);
        let staging = staging.cannot("write to", &cache)?;
        eprintln!("Installing NVIDIA's {what} in {}", folder.display());
        fs::rename(fill(staging.path())?, &folder).cannot("create", &folder)?;
    }
    Ok(folder)
}

pub fn install(env: &Environment) -> Result<Toolchain> {
    let folder = once(RELEASE, "compiler (about 300 MB)", env, |staging| {
        let packages = download(staging, env)?;
        inspect(&packages).map(|_| packages)
    })?;
    inspect(&folder).map_err(|cause| {
        Error::failed(format!("{cause}\n  help: delete {} and install again", folder.display()))
    })
}

fn inspect(packages: &Path) -> Result<Toolchain> {
    match discover::wheel_compilers(packages).first() {
        Some(nvcc) => Toolchain::inspect(nvcc, ORIGIN),
        None => Err(Error::failed(format!("{} holds no nvcc", packages.display()))),
    }
}

/// Removes staging folders. The caller holds the lock, so each was left by a killed process.
fn remove_abandoned(cache: &Path) {
    for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            // A folder that cannot be removed only takes up space.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn download(staging: &Path, env: &Environment) -> Result<PathBuf> {
    if OS != "linux" || !["x86_64", "aarch64"].contains(&ARCH) {
        return Err(Error::failed(format!(
            "Kernsmith has no pinned toolchain for {OS} on {ARCH}\n  \
             help: install a CUDA toolkit and set CUDA_HOME"
        )));
    }
    let packages = pip_install(REQUIREMENTS, staging, "packages", env)?;
    let later = pip_install(MATH_REQUIREMENTS, staging, "math", env)?;
    for header in MATH_HEADERS {
        let path = packages.join(header);
        fs::rename(later.join(header), &path).cannot("replace", &path)?;
    }
    Ok(packages)
}

/// Unpacks the wheels that `pinned` lists into a new folder of `staging`, and returns that.
pub fn pip_install(pinned: &str, staging: &Path, name: &str, env: &Environment) -> Result<PathBuf> {
    let packages = staging.join(name);
    let requirements = packages.with_extension("txt");
    system::write_with_parents(&requirements, pinned.as_bytes())?;
    let status = pip(env)?
        .args(["install", "--require-hashes", "--no-deps", "--only-binary=:all:"])
        .args(["--no-user", "--no-compile", "--disable-pip-version-check", "--target"])
        .arg(&packages)
        .arg("--requirement")
        .arg(&requirements)
        // pip unpacks wheels in TMPDIR first, and /tmp may be too small for them.
        .env("TMPDIR", staging)
        // pip must not write to our stdout, which is for results or for cargo.
        .stdout(io::stderr())
        .status()
        .cannot("run", Path::new("pip"))?;
    if !status.success() {
        return Err(Error::failed(format!(
            "pip failed ({status}), and nothing was installed\n  \
             help: its messages are above; PIP_INDEX_URL and pip's other settings apply"
        )));
    }
    Ok(packages)
}

fn pip(env: &Environment) -> Result<Command> {
    let as_module = |python: &Path| {
        let mut command = Command::new(python);
        command.args(["-m", "pip"]);
        command
    };
    let has_pip = |python: &PathBuf| {
        let mut probe = as_module(python);
        probe.arg("--version").stdout(Stdio::null()).stderr(Stdio::null());
        probe.status().is_ok_and(|status| status.success())
    };
    let on_path = || ["pip3", "pip"].iter().flat_map(|name| env.programs(name)).next();
    let module = env.python().filter(has_pip).map(|python| as_module(&python));
    module.or_else(|| on_path().map(Command::new)).ok_or_else(|| {
        Error::failed(
            "installing the toolchain needs pip, and there is none on PATH\n  help: install it \
             (Debian's package is python3-pip), or set CUDA_HOME to a CUDA toolkit",
        )
    })
}
