//! Locates the headers and libraries in each kind of CUDA installation.

use std::env::consts::ARCH;
use std::fs;
use std::path::{self, Path, PathBuf};

use crate::error::{Error, IoContext, Result};

pub const CUTLASS_IN_WHEEL: &str = "cutlass_library/source/include";

pub struct Layout {
    pub include: PathBuf,
    pub lib: PathBuf,
    pub cccl: Option<PathBuf>,
    pub cutlass: Option<PathBuf>,
}

/// Follows links to nvcc, which looks for its parts beside the path that it was called by. A link
/// to another program is kept, because ccache goes by the link's name.
pub fn resolve(nvcc: &Path) -> Result<PathBuf> {
    let real = fs::canonicalize(nvcc).cannot("find", nvcc)?;
    if real.ends_with("nvcc") { Ok(real) } else { path::absolute(nvcc).cannot("find", nvcc) }
}

pub fn locate(nvcc: &Path) -> Result<Layout> {
    beside(nvcc).or_else(|| beside(&behind_wrapper(nvcc)?)).ok_or_else(|| {
        Error::failed(format!(
            "the toolkit of {} lacks the CUDA runtime (cuda_runtime.h and libcudart)",
            nvcc.display()
        ))
    })
}

fn beside(nvcc: &Path) -> Option<Layout> {
    let root = nvcc.parent()?.parent()?;
    // NVIDIA calls Arm servers `sbsa`.
    let targets = if ARCH == "aarch64" { vec!["sbsa", ARCH] } else { vec![ARCH] };
    let bases = targets.iter().map(|target| root.join(format!("targets/{target}-linux")));
    let bases: Vec<PathBuf> = bases.chain([root.to_owned()]).collect();
    let under_bases = |names: &[&str]| -> Vec<PathBuf> {
        bases.iter().flat_map(|base| names.iter().map(|name| base.join(name))).collect()
    };

    let include = holding(under_bases(&["include"]), "cuda_runtime.h")?;
    let debian = format!("lib/{ARCH}-linux-gnu");
    let lib = under_bases(&["lib64", "lib", &debian]).into_iter().find(|lib| has_cudart(lib))?;
    let cccl = holding([include.join("cccl"), include.clone()], "cuda/std/version");
    let from_wheel = root.ancestors().nth(2).map(|s| s.join(CUTLASS_IN_WHEEL));
    let cutlass =
        holding(from_wheel.into_iter().chain([root.join("include")]), "cutlass/cutlass.h");
    Some(Layout { include, lib, cccl, cutlass })
}

fn holding(folders: impl IntoIterator<Item = PathBuf>, file: &str) -> Option<PathBuf> {
    folders.into_iter().find(|folder| folder.join(file).is_file())
}

fn has_cudart(folder: &Path) -> bool {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"libcudart"))
}

/// Finds the real nvcc that a script or a compiler cache runs.
fn behind_wrapper(wrapper: &Path) -> Option<PathBuf> {
    let arguments = ["--dryrun", "-E", "-x", "cu", "/dev/null"];
    let steps = super::query_nvcc(wrapper, &arguments).ok()?;
    let folder = steps.lines().find_map(|line| line.strip_prefix("#$ _HERE_="))?;
    Some(Path::new(folder).join("nvcc"))
}
