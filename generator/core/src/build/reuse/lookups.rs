//! Records what the preprocessor found at each path that it tried, to check it in later builds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::tracer::Trace;

/// nvcc's own code and its `crt` headers include these names with quotes in every compile.
const SOUGHT_BY_NVCC: [&str; 4] = ["cuda_runtime.h", "limits.h", "crt", "fatbinary_section.h"];

#[derive(Serialize, Deserialize)]
pub struct Lookups {
    /// Each folder maps to the names that it lacked. A missing folder stands for all below it.
    missing: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// These files were found but not included, as by `__has_include`.
    files: BTreeSet<PathBuf>,
    /// Paths to the same folder form a group, since the compiler searches only one of them.
    folders: BTreeSet<BTreeSet<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Missing,
    File,
    Folder { device: u64, inode: u64 },
}

/// Caches the result of `stat`, so that a build examines each path once.
pub struct StatCache<'a> {
    root: &'a Path,
    entries: Mutex<HashMap<PathBuf, Entry>>,
}

impl Lookups {
    /// Returns `None` if a path has appeared or gone since `trace` was made.
    pub fn new(trace: &Trace, included: &[PathBuf], disk: &StatCache<'_>) -> Option<Lookups> {
        let mut missing: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
        for path in &trace.missing {
            let first = path.ancestors().take_while(|it| disk.entry(it) == Entry::Missing);
            let first = first.filter(|step| step.file_name().is_some()).last()?;
            missing.entry(first.parent()?.into()).or_default().insert(first.file_name()?.into());
        }
        let included: BTreeSet<&PathBuf> = included.iter().collect();
        let others = trace.found.iter().filter(|path| !included.contains(path));
        let (files, folders): (Vec<_>, Vec<_>) =
            others.partition(|path| disk.entry(path) == Entry::File);
        let folders = disk.grouped(folders.into_iter())?;
        Some(Lookups { missing, files: files.into_iter().cloned().collect(), folders })
    }

    pub fn are_unchanged(&self, disk: &StatCache<'_>) -> bool {
        let lacks = |folder: &Path, name| disk.entry(&folder.join(name)) == Entry::Missing;
        self.missing.iter().all(|(folder, names)| names.iter().all(|name| lacks(folder, name)))
            && self.files.iter().all(|path| disk.entry(path) == Entry::File)
            && disk.grouped(self.folders.iter().flatten()).as_ref() == Some(&self.folders)
    }

    /// Lists the existing files and folders whose change could change what is found.
    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(self.missing.keys()).chain(self.folders.iter().flatten())
    }

    /// Lists the paths where a new file or folder would change what is found. The names that nvcc's
    /// own code seeks are left out, because a file that hid one would only stop the next compile.
    pub fn sought(&self) -> Vec<PathBuf> {
        let runtimes = self.missing.iter().filter(|(folder, _)| folder.ends_with("include/crt"));
        let runtimes: HashSet<&Path> = runtimes
            .flat_map(|(_, names)| names.iter().map(PathBuf::as_path))
            .chain(SOUGHT_BY_NVCC.map(Path::new))
            .collect();
        let paths = self.missing.iter().flat_map(|(folder, names)| {
            let users = names.iter().filter(|name| !runtimes.contains(name.as_path()));
            users.map(|name| folder.join(name))
        });
        paths.collect()
    }
}

impl<'a> StatCache<'a> {
    pub fn new(root: &'a Path) -> Self {
        StatCache { root, entries: Mutex::default() }
    }

    fn entry(&self, path: &Path) -> Entry {
        let examine = || match fs::metadata(self.root.join(path)) {
            Ok(it) if it.is_dir() => Entry::Folder { device: it.dev(), inode: it.ino() },
            Ok(_) => Entry::File,
            Err(_) => Entry::Missing,
        };
        let mut entries = self.entries.lock().expect("examining does not panic");
        *entries.entry(path.to_owned()).or_insert_with(examine)
    }

    /// Groups the paths that lead to the same folder. Returns `None` if one is not a folder.
    fn grouped<'p>(
        &self,
        folders: impl Iterator<Item = &'p PathBuf>,
    ) -> Option<BTreeSet<BTreeSet<PathBuf>>> {
        let mut groups: HashMap<_, BTreeSet<PathBuf>> = HashMap::new();
        for folder in folders {
            let Entry::Folder { device, inode } = self.entry(folder) else { return None };
            groups.entry((device, inode)).or_default().insert(folder.clone());
        }
        Some(groups.into_values().collect())
    }
}
