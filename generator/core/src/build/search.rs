//! Sets up the folders in which nvcc looks for the user's headers and the libraries that they need.
//!
//! nvcc reaches each through a link in the scratch folder, by a relative path. So no shell sees a
//! folder's name, and `__FILE__` is the same wherever the folder lies.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use kernsmith_plan::{Code, Plan};
use kernsmith_spec::Requirement;

use super::flags::NvccSource;
use super::scratch::{Scratch, is_safe_path};
use crate::emit::Kind;
use crate::error::{Error, IoContext, Result};
use crate::system;
use crate::toolchain::Toolchain;

const LINKS: &str = "ks-search";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FolderKind {
    Include,
    /// The folder holds a spec or a Rust module, and is searched only for quoted includes.
    Home,
    Required(Requirement),
}

struct Folder {
    kind: FolderKind,
    /// This is the path as the spec gives it, which may lead through symbolic links.
    given: PathBuf,
    real: PathBuf,
    /// nvcc reaches the folder through this link, which is relative to the scratch folder.
    link: String,
}

pub struct HeaderSearch<'a> {
    scratch: &'a Scratch,
    /// The folders are in the order in which they are searched.
    folders: Vec<Folder>,
    /// The user's headers may include the files that the kernels' `files` describe.
    has_listings: bool,
    /// Each folder is resolved only once, since hundreds of headers lie in a few folders.
    real_folders: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl<'a> HeaderSearch<'a> {
    pub fn new(
        plan: &Plan,
        sources: &[NvccSource<'_>],
        toolchain: &Toolchain,
        scratch: &'a Scratch,
    ) -> Result<Self> {
        let mut wanted: Vec<(FolderKind, PathBuf)> = Vec::new();
        wanted
            .extend(plan.search.include_dirs.iter().map(|dir| (FolderKind::Include, dir.clone())));
        wanted.extend(plan.search.homes.iter().map(|dir| (FolderKind::Home, dir.clone())));
        if sources.iter().any(|source| source.requires(Requirement::Cutlass)) {
            let kind = FolderKind::Required(Requirement::Cutlass);
            wanted.extend(cutlass(plan, toolchain)?.into_iter().map(|dir| (kind, dir)));
        }
        let mut folders = Vec::new();
        for (index, (kind, given)) in wanted.into_iter().enumerate() {
            let link = format!("{LINKS}/{index}");
            let path = scratch.path(&link);
            system::create_parent(&path)?;
            symlink(&given, &path).cannot("create", &path)?;
            let real = fs::canonicalize(&given).unwrap_or_else(|_| given.clone());
            folders.push(Folder { kind, given, real, link });
        }
        let has_listings = !plan.listings.is_empty();
        Ok(HeaderSearch { scratch, folders, has_listings, real_folders: Mutex::default() })
    }

    fn folders(&self, source: &NvccSource<'_>) -> Vec<&Folder> {
        let is_searched = |folder: &&Folder| match folder.kind {
            FolderKind::Include | FolderKind::Home => source.code() != Code::Family,
            FolderKind::Required(requirement) => source.requires(requirement),
        };
        self.folders.iter().filter(is_searched).collect()
    }

    pub fn flags(&self, source: &NvccSource<'_>) -> Vec<String> {
        let mut flags = Vec::new();
        if self.has_listings && source.code() != Code::Family || source.file.kind == Kind::Probe {
            flags.extend(["-Xcompiler=-iquote,include", "-Iinclude"].map(String::from));
        }
        for folder in self.folders(source) {
            let path = folder.path(source);
            // Every `-iquote` comes before every `-I`, so `include_dirs` need both to stay first.
            if matches!(folder.kind, FolderKind::Include | FolderKind::Home) {
                flags.push(format!("-Xcompiler=-iquote,{path}"));
            }
            if folder.kind != FolderKind::Home {
                flags.push(format!("-I{path}"));
            }
        }
        flags
    }

    /// Resolves a path that nvcc printed to the user's own file. A generated file gives `None`.
    pub fn real_path(&self, named: &Path) -> Option<PathBuf> {
        let path = self.scratch.path(named);
        // The file itself may be a link, which its owner may point elsewhere.
        let (folder, mut known) = (path.parent()?, self.real_folders.lock().ok()?);
        let folder = known.entry(folder.into()).or_insert_with(|| fs::canonicalize(folder).ok());
        let real = folder.as_ref()?.join(path.file_name()?);
        (!real.starts_with(self.scratch.root())).then_some(real)
    }

    /// Returns the path by which make or cargo may watch a place where the preprocessor looked, if
    /// that is in the user's folders or in `named`. A folder that holds the spec is left out,
    /// because the project's own build keeps changing it.
    pub fn watchable(&self, place: &Path, named: &[PathBuf]) -> Option<PathBuf> {
        let mut users =
            self.folders.iter().filter(|it| !matches!(it.kind, FolderKind::Required(_)));
        let path = users.find_map(|folder| Some(folder.as_given(folder.within(place)?)));
        let is_named = |place: &&Path| named.iter().any(|folder| place.starts_with(folder));
        let path: PathBuf = path.or_else(|| Some(place).filter(is_named).map(Path::to_owned))?;
        let real = fs::canonicalize(&path).ok()?;
        let mut homes = self.folders.iter().filter(|folder| folder.kind == FolderKind::Home);
        homes.all(|home| !home.real.starts_with(&real)).then_some(path)
    }

    /// Returns the user's path for a header that was not found, if no `watchable` folder would show
    /// its arrival. That is so in the spec's folder, and for a missing include folder.
    pub fn awaited(&self, sought: &Path) -> Option<PathBuf> {
        self.folders.iter().find_map(|folder| {
            let rest = folder.within(sought)?;
            let is_awaited = match folder.kind {
                FolderKind::Home => rest.components().count() == 1,
                FolderKind::Include => rest.as_os_str().is_empty(),
                FolderKind::Required(_) => false,
            };
            is_awaited.then(|| folder.as_given(rest))
        })
    }

    /// Rewrites a tool's output with the user's own paths in place of those in the scratch folder.
    pub fn with_real_paths(&self, output: &str) -> String {
        let mut output = self.scratch.without_own_paths(output);
        for folder in &self.folders {
            let real = folder.real.join("");
            output = output.replace(&format!("{}/", folder.link), &real.to_string_lossy());
        }
        output
    }
}

impl Folder {
    /// Returns the part of `path` below this folder, which nvcc names by its link or its real path.
    fn within<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.link).or(path.strip_prefix(&self.real)).ok()
    }

    /// Returns the user's own path for `rest`. Collecting its components drops a trailing slash.
    fn as_given(&self, rest: &Path) -> PathBuf {
        self.given.join(rest).components().collect()
    }

    fn path(&self, source: &NvccSource<'_>) -> &str {
        // A profiler must find the headers after the links have gone.
        let lasting = self.real.to_str().filter(|_| is_safe_path(&self.real));
        lasting.filter(|_| source.has_line_info()).unwrap_or(&self.link)
    }
}

/// Returns the include folders that CUTLASS needs besides the spec's. The user's own copy replaces
/// the toolchain's, so that two versions never mix.
pub fn cutlass(plan: &Plan, toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
    let own = plan.search.include_dirs.iter().find(|dir| dir.join("cutlass/cutlass.h").is_file());
    let include = own.or(toolchain.cutlass.as_ref()).ok_or_else(|| {
        Error::failed(format!(
            "{} needs CUTLASS, but the toolkit of {} has none\n  \
             help: run `kernsmith toolchain install`, or with pip's toolkit install \
             `kernsmith[cutlass]`; or set CUTLASS_PATH to a checkout of it, or add its `include` \
             folder to `include_dirs`",
            plan.origin,
            toolchain.nvcc.display()
        ))
    })?;
    let utilities = Some(include.join("../tools/util/include")).filter(|dir| dir.is_dir());
    Ok(own.is_none().then(|| include.clone()).into_iter().chain(utilities).collect())
}
