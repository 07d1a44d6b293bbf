//! Reuses the objects of the previous build in the same folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::compile::Object;
use super::scratch::Scratch;

/// Within the output folder.
pub const FOLDER: &str = ".kernsmith-objects";

/// What an object was made from. It holds the object's own digest, so reading needs no lock.
#[derive(Serialize, Deserialize)]
pub struct Record {
    key: String,
    object: String,
    /// Digests by path, which is relative for what lies in the scratch folder.
    headers: BTreeMap<PathBuf, String>,
    /// Where there was no file, and where one might now be found in place of a header.
    absent: BTreeSet<PathBuf>,
}

impl Record {
    pub fn headers(&self) -> impl Iterator<Item = &PathBuf> {
        self.headers.keys()
    }
}

pub struct Reuse<'a> {
    folder: PathBuf,
    scratch: &'a Scratch,
    started: SystemTime,
    /// Units read mostly the same headers.
    digests: Mutex<HashMap<PathBuf, Option<String>>>,
}

impl<'a> Reuse<'a> {
    pub fn new(dir: &Path, scratch: &'a Scratch) -> Self {
        let (folder, started) = (dir.join(FOLDER), SystemTime::now());
        Reuse { folder, scratch, started, digests: Mutex::default() }
    }

    pub fn key(inputs: &impl Debug) -> String {
        digest(format!("{inputs:?}").as_bytes())
    }

    pub fn find(&self, member: &Path, key: &str) -> Option<(Vec<u8>, Record)> {
        let object = self.folder.join(member.file_name()?);
        let record = fs::read(object.with_extension("json")).ok()?;
        let record: Record = serde_json::from_slice(&record).ok()?;
        let is_current = record.key == key
            && record.headers.iter().all(|(path, old)| self.digest_of(path).as_ref() == Some(old))
            && record.absent.iter().all(|path| self.digest_of(path).is_none());
        let bytes = is_current.then(|| fs::read(object).ok())??;
        (digest(&bytes) == record.object).then_some((bytes, record))
    }

    /// `None` unless every header that the compiler read is known to be as it was then.
    /// `search` has the folders that it searched, in order.
    pub fn record(
        &self,
        key: &str,
        object: &[u8],
        read: &[PathBuf],
        search: &[&str],
    ) -> Option<Record> {
        let mut headers = BTreeMap::new();
        for path in read {
            let path = path.strip_prefix(self.scratch.root()).unwrap_or(path);
            let digest = self.digest_of(path)?;
            let modified = fs::metadata(self.scratch.path(path)).ok()?.modified().ok()?;
            if (self.started..=SystemTime::now()).contains(&modified) {
                return None;
            }
            headers.insert(path.to_owned(), digest);
        }
        let rivals = headers.keys().flat_map(|header| rivals(header, search));
        let absent = rivals.filter(|path| self.digest_of(path).is_none()).collect();
        (!headers.is_empty()).then(|| Record {
            key: key.to_owned(),
            object: digest(object),
            headers,
            absent,
        })
    }

    fn digest_of(&self, path: &Path) -> Option<String> {
        let mut digests = self.digests.lock().ok()?;
        let read = || fs::read(self.scratch.path(path)).ok().map(|bytes| digest(&bytes));
        digests.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

/// The new contents of `FOLDER`, by file name.
pub fn files_to_keep(objects: &[Object]) -> Vec<(PathBuf, Vec<u8>)> {
    let files_of = |object: &Object| {
        let name = Path::new(object.member.file_name()?);
        let record = serde_json::to_vec(object.record.as_ref()?).ok()?;
        Some([(name.to_owned(), object.bytes.clone()), (name.with_extension("json"), record)])
    };
    let ignore_all = (".gitignore".into(), b"*\n".to_vec());
    objects.iter().filter_map(files_of).flatten().chain([ignore_all]).collect()
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The same name in each folder that is searched before the header's own.
fn rivals(header: &Path, search: &[&str]) -> Vec<PathBuf> {
    let within = |(index, folder)| Some((index, header.strip_prefix(folder).ok()?));
    let found = search.iter().enumerate().filter_map(within);
    found
        .flat_map(|(index, name)| search[..index].iter().map(move |f| Path::new(f).join(name)))
        .collect()
}

/// The files that nvcc read. Empty if it did not get as far as listing them.
pub fn read_depfile(path: &Path) -> Vec<PathBuf> {
    let rule = fs::read(path).unwrap_or_default();
    prerequisites(&String::from_utf8_lossy(&rule)).unwrap_or_default()
}

/// The files after the colon of a Makefile rule.
fn prerequisites(rule: &str) -> Option<Vec<PathBuf>> {
    let files = rule.split_once(':')?.1.replace("\\\n", " ").replace("\\ ", "\0");
    Some(files.split_ascii_whitespace().map(|file| file.replace('\0', " ").into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_rule_with_continued_lines_and_escaped_spaces() {
        let files = prerequisites("a.o : a.cu \\\n    /my\\ headers/b.h \\\n    c.h\n").unwrap();
        assert_eq!(files, ["a.cu", "/my headers/b.h", "c.h"].map(PathBuf::from));
    }
}
