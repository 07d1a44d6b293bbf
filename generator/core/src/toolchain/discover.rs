//! Searches for a CUDA toolkit, trying each kind of installation in turn.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Environment, SearchOptions, Toolchain, install, layout};
use crate::error::{Error, Result};

type Candidates = fn(&Environment) -> Vec<PathBuf>;

/// A place is searched only if all before it gave nothing. pip is last because starting Python
/// through a shim takes longer than all the rest of a build that compiles nothing.
const PLACES: [(&str, Candidates); 7] = [
    ("CUDA_HOME", |env| env.path("CUDA_HOME").map(nvcc_under).into_iter().collect()),
    ("CUDA_PATH", |env| env.path("CUDA_PATH").map(nvcc_under).into_iter().collect()),
    ("PATH", |env| env.programs("nvcc")),
    ("/usr/local/cuda", |env| existing([nvcc_under(&env.system_toolkit)])),
    ("conda", |env| existing(env.path("CONDA_PREFIX").map(nvcc_under))),
    (install::ORIGIN, |env| install::installed(env).map_or(vec![], |site| wheel_compilers(&site))),
    ("pip", |env| site_packages(env).iter().flat_map(|site| wheel_compilers(site)).collect()),
];

pub fn find(search: &SearchOptions, env: &Environment) -> Result<Toolchain> {
    let mut toolchain = find_nvcc(search, env)?;
    let has_cutlass = |include: &PathBuf| include.join("cutlass/cutlass.h").is_file();
    if let Some(root) = env.path("CUTLASS_PATH") {
        let include = std::path::absolute(root.join("include")).ok().filter(has_cutlass);
        toolchain.cutlass = Some(include.ok_or_else(|| {
            Error::bad_input(format!(
                "CUTLASS_PATH is `{}`, which has no include/cutlass/cutlass.h\n  \
                 help: name a checkout of CUTLASS, or leave CUTLASS_PATH out",
                root.display()
            ))
        })?);
    }
    let installed = || install::installed(env).map(|site| site.join(layout::CUTLASS_IN_WHEEL));
    toolchain.cutlass = toolchain.cutlass.or_else(|| installed().filter(has_cutlass));
    Ok(toolchain)
}

fn find_nvcc(search: &SearchOptions, env: &Environment) -> Result<Toolchain> {
    if let Some((setting, value)) = explicit_setting(search, env) {
        return Toolchain::inspect(&explicit_nvcc(value, env), setting).map_err(|cause| {
            Error::bad_input(format!(
                "{setting} is `{}`, but {cause}\n  \
                 help: give the path of nvcc 12.0 or later, or leave {setting} out",
                value.display()
            ))
        });
    }
    let mut passed_over = Vec::new();
    for (origin, candidates) in PLACES {
        let is_outdated =
            || install::installed(env).is_some_and(|it| Some(it) != install::folder(env));
        if origin == install::ORIGIN
            && is_outdated()
            && (search.fetch || fetch_allowed(env)?)
            && let Err(cause) = install::install(env)
        {
            passed_over.push(format!("the installed toolchain was not updated: {cause}"));
        }
        for nvcc in candidates(env) {
            match Toolchain::inspect(&nvcc, origin) {
                Ok(found) => return Ok(Toolchain { passed_over, ..found }),
                Err(cause) => passed_over.push(format!("{origin} was passed over: {cause}")),
            }
        }
    }
    if search.fetch || fetch_allowed(env)? {
        return Ok(Toolchain { passed_over, ..install::install(env)? });
    }
    let places = PLACES.map(|(origin, _)| origin).join(", ");
    let notes: String = passed_over.iter().map(|note| format!("\n  note: {note}")).collect();
    Err(Error::failed(format!(
        "found no usable nvcc (tried {places}){notes}\n  \
         help: set CUDA_HOME to a CUDA toolkit, or let Kernsmith install NVIDIA's with pip: \
         set KERNSMITH_FETCH_TOOLCHAIN=1, or give the `kernsmith` command --fetch-toolchain"
    )))
}

fn explicit_setting<'a>(
    search: &'a SearchOptions,
    env: &'a Environment,
) -> Option<(&'static str, &'a Path)> {
    let variable = |name| Some((name, Path::new(env.get(name)?)));
    let flag = search.nvcc.as_deref().map(|nvcc| ("--nvcc", nvcc));
    flag.or_else(|| variable("KERNSMITH_NVCC")).or_else(|| variable("CUDACXX"))
}

/// Resolves a setting, which may be nvcc's path, a toolkit's folder, or a name on `PATH`.
fn explicit_nvcc(value: &Path, env: &Environment) -> PathBuf {
    if value.is_dir() {
        return nvcc_under(value);
    }
    let is_bare_name = value.components().count() == 1;
    let on_path = is_bare_name.then(|| env.programs(value).into_iter().next()).flatten();
    on_path.unwrap_or_else(|| value.to_owned())
}

pub fn fetch_allowed(env: &Environment) -> Result<bool> {
    let value = env.get("KERNSMITH_FETCH_TOOLCHAIN").unwrap_or_default().to_string_lossy();
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(Error::bad_input(format!(
            "KERNSMITH_FETCH_TOOLCHAIN is `{value}`\n  help: set it to 1 or 0"
        ))),
    }
}

fn nvcc_under(toolkit: impl AsRef<Path>) -> PathBuf {
    toolkit.as_ref().join("bin/nvcc")
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter(|path| path.exists()).collect()
}

pub fn site_packages(env: &Environment) -> Vec<PathBuf> {
    // While pip builds a package, it takes the environment's own packages out of `sys.path`.
    const SCRIPT: &str = "import os, sys, sysconfig; \
        paths = dict.fromkeys([*sys.path, sysconfig.get_path('platlib')]); \
        os.write(1, b'\\0'.join(map(os.fsencode, paths)))";
    let output = env.python().and_then(|py| Command::new(py).args(["-c", SCRIPT]).output().ok());
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    let paths = listing.split(|byte| *byte == 0).map(|path| PathBuf::from(OsStr::from_bytes(path)));
    // The empty entry is the working directory, which is no place to take a compiler from.
    paths.filter(|path| path.is_absolute()).collect()
}

/// Lists the nvccs that pip put in `site`, such as `nvidia/cu13/bin/nvcc`, newest first.
pub fn wheel_compilers(site: &Path) -> Vec<PathBuf> {
    let packages = fs::read_dir(site.join("nvidia")).into_iter().flatten().flatten();
    let mut compilers = existing(packages.map(|package| nvcc_under(package.path())));
    compilers.sort_by(|a, b| b.cmp(a));
    compilers
}
