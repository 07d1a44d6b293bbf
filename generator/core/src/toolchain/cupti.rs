//! Finds or installs CUPTI, NVIDIA's profiling library, which `kernsmith record` listens through.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Environment, discover, install};
use crate::error::{Error, Result};

const REQUIREMENTS: &str = include_str!("cupti.txt");
/// This names the installation's folder, so it must change whenever the requirements do.
const RELEASE: &str = "cupti-13.0.85";
const VARIABLE: &str = "KERNSMITH_CUPTI";
/// NVIDIA's installers, Debian and conda each keep the library in one of these folders of a toolkit.
const IN_TOOLKIT: [&str; 5] =
    ["extras/CUPTI/lib64", "lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"];

/// Lists the libraries to try, best first. `program` is the command that is to be recorded.
pub fn find(program: &Path, fetch: bool, env: &Environment) -> Result<Vec<PathBuf>> {
    if let Some(named) = env.path(VARIABLE) {
        let found = if named.is_file() { vec![named.clone()] } else { libraries_in(&named) };
        return Some(found).filter(|found| !found.is_empty()).ok_or_else(|| {
            Error::bad_input(format!(
                "{VARIABLE} is `{}`, where there is no libcupti.so\n  \
                 help: name that library or its folder, or leave {VARIABLE} out",
                named.display()
            ))
        });
    }
    // The program's own packages come first, since it may load CUPTI itself and expect that version.
    let program = env.programs(program).into_iter().next().unwrap_or(program.to_owned());
    let prefixes = [program.parent().map(|bin| bin.join("..")), env.path("VIRTUAL_ENV")];
    let mut sites: Vec<PathBuf> =
        prefixes.iter().flatten().flat_map(|it| site_packages_under(it)).collect();
    sites.extend(discover::site_packages(env));
    let mut folders: Vec<PathBuf> = sites.iter().flat_map(|site| wheel_folders(site)).collect();

    let of_nvcc = env.programs("nvcc").into_iter().flat_map(fs::canonicalize);
    let of_nvcc = of_nvcc.filter_map(|nvcc| Some(nvcc.ancestors().nth(2)?.to_owned()));
    let named =
        ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(|it| env.path(it));
    for toolkit in named.chain(of_nvcc).chain([env.system_toolkit.clone(), "/usr".into()]) {
        folders.extend(IN_TOOLKIT.map(|folder| toolkit.join(folder)));
    }
    folders.extend(install::folder_of(RELEASE, env).iter().flat_map(|site| wheel_folders(site)));

    let mut found = Vec::new();
    for library in folders.iter().flat_map(|folder| libraries_in(folder)) {
        found.extend((!found.contains(&library)).then_some(library));
    }
    if found.is_empty() && (fetch || discover::fetch_allowed(env)?) {
        let site = install::once(RELEASE, "CUPTI (about 40 MB)", env, |staging| {
            install::pip_install(REQUIREMENTS, staging, "packages", env)
        })?;
        found.extend(wheel_folders(&site).iter().flat_map(|folder| libraries_in(folder)));
    }
    Some(found).filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::failed(format!(
            "found no CUPTI, which recording needs, in pip's packages or in a CUDA toolkit\n  \
             help: give --fetch-toolchain to install NVIDIA's with pip, or set {VARIABLE} to \
             libcupti.so"
        ))
    })
}

/// Lists a folder's entries, with the name that sorts last, and so the newest version, first.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listed.map(|entry| entry.path()).collect();
    paths.sort_by(|one, other| other.cmp(one));
    paths
}

fn site_packages_under(prefix: &Path) -> Vec<PathBuf> {
    entries(&prefix.join("lib")).iter().map(|python| python.join("site-packages")).collect()
}

/// CUDA 13's wheels share `nvidia/cu13`, and earlier ones have `nvidia/cuda_cupti`.
fn wheel_folders(site: &Path) -> Vec<PathBuf> {
    entries(&site.join("nvidia")).iter().map(|package| package.join("lib")).collect()
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let is_cupti = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libcupti.so"))
    };
    entries(folder).into_iter().filter(is_cupti).flat_map(fs::canonicalize).collect()
}
