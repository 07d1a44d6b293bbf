//! Finds the files that an `#include` might find in place of the ones that it did.
//!
//! The compiler lists paths, not the names that led to them. So every ending of every path counts
//! as a name, and the set of files that answer to those names must stay the same.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub struct Namesakes<'a> {
    /// Where relative paths start.
    root: &'a Path,
    /// Spares asking for each name in each folder.
    listings: Mutex<HashMap<PathBuf, Vec<OsString>>>,
}

impl<'a> Namesakes<'a> {
    pub fn new(root: &'a Path) -> Self {
        Namesakes { root, listings: Mutex::default() }
    }

    pub fn of<'p>(
        &self,
        headers: impl Iterator<Item = &'p PathBuf>,
        folders: &BTreeSet<&Path>,
    ) -> BTreeSet<PathBuf> {
        let mut by_start: HashMap<&OsStr, Vec<&Path>> = HashMap::new();
        for header in headers.filter(|_| !folders.is_empty()) {
            let mut parts = header.components();
            while let (name, Some(start)) = (parts.as_path(), parts.next()) {
                by_start.entry(start.as_os_str()).or_default().push(name);
            }
        }
        let mut listings = self.listings.lock().expect("listing does not panic");
        let mut found = BTreeSet::new();
        for folder in folders {
            let listing = listings.entry(folder.into()).or_insert_with(|| self.list(folder));
            let names = listing.iter().filter_map(|start| by_start.get(&**start)).flatten();
            let paths = names.map(|name| folder.join(name));
            found.extend(paths.filter(|path| self.root.join(path).is_file()));
        }
        found
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).chain(["..".into()]).collect()
    }
}

/// The names in each `__has_include(…)`. One that found nothing leaves no other trace.
pub fn probes(header: &[u8]) -> Vec<PathBuf> {
    let name = |after: &str| {
        let argument = after.trim_start().strip_prefix('(')?.trim_start();
        Some(argument.strip_prefix(['<', '"'])?.split_once(['>', '"'])?.0.into())
    };
    String::from_utf8_lossy(header).split("__has_include").skip(1).filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ending_of_a_path_is_looked_for() {
        let root = tempfile::tempdir().unwrap();
        for file in ["a/vector", "a/bits/x.h", "a/bits/y.h", "b/x.h", "b/other/x.h", "up.h"] {
            crate::system::write_with_parents(&root.path().join(file), b"").unwrap();
        }
        let headers = ["/usr/c++/vector", "/usr/c++/bits/x.h", "c/../up.h"].map(PathBuf::from);
        let found =
            Namesakes::new(root.path()).of(headers.iter(), &["a", "b"].map(Path::new).into());
        let expected = ["a/vector", "a/bits/x.h", "b/x.h", "a/../up.h", "b/../up.h"];
        assert_eq!(found, expected.map(PathBuf::from).into());
    }

    #[test]
    fn reads_both_kinds_of_probe() {
        let text =
            b"#if defined(__has_include) && __has_include( <a/b.h>) || __has_include (\"c.h\")";
        assert_eq!(probes(text), ["a/b.h", "c.h"].map(PathBuf::from));
    }
}
