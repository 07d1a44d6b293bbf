//! The headers that an object was made from, and whether they are still the same.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::Key;
use super::namesakes::{self, Namesakes};
use super::stamps::{Age, Clock};
use crate::build::digest::{self, Digest};
use crate::build::scratch::Scratch;
use crate::error::Result;

/// A path is relative if it leads through the scratch folder, as those to the user's folders do.
#[derive(Serialize, Deserialize)]
pub struct Inputs {
    digests: BTreeMap<PathBuf, Digest>,
    /// What the user's headers ask `__has_include` about.
    probes: BTreeSet<PathBuf>,
    namesakes: BTreeSet<PathBuf>,
}

impl Inputs {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.digests.keys()
    }
}

pub struct Headers<'a> {
    scratch: &'a Scratch,
    clock: Clock<'a>,
    namesakes: Namesakes<'a>,
    digests: Mutex<HashMap<PathBuf, Option<Digest>>>,
}

impl<'a> Headers<'a> {
    pub fn new(scratch: &'a Scratch) -> Result<Self> {
        let (clock, namesakes) = (Clock::start(scratch.root())?, Namesakes::new(scratch.root()));
        Ok(Headers { scratch, clock, namesakes, digests: Mutex::default() })
    }

    /// `None` if one of them may differ from what the compiler read.
    pub fn describe(&self, read: &[PathBuf], key: &Key) -> Option<Inputs> {
        let read = read.iter().filter(|path| **path != key.source);
        let digests = read.map(|path| Some((path.to_owned(), self.digest(path)?)));
        let digests = digests.collect::<Option<BTreeMap<_, _>>>().filter(|all| !all.is_empty())?;
        let texts = users(&digests, key).filter_map(|path| fs::read(self.scratch.path(path)).ok());
        let probes = texts.flat_map(|text| namesakes::probes(&text)).collect();
        let namesakes = self.namesakes(&digests, &probes, key);

        // Last, so that it vouches for the digests as well as for the compiler.
        let all = digests.keys().chain(&namesakes).chain(&key.files);
        let is_settled =
            all.filter(|it| !is_generated(it)).all(|it| self.clock.age(it) == Age::Old);
        is_settled.then_some(Inputs { digests, probes, namesakes })
    }

    pub fn still_hold(&self, inputs: &Inputs, key: &Key) -> bool {
        inputs.digests.iter().all(|(path, old)| self.digest(path).as_ref() == Some(old))
            && self.namesakes(&inputs.digests, &inputs.probes, key) == inputs.namesakes
    }

    pub fn edited<'p>(&self, mut all: impl Iterator<Item = &'p PathBuf>) -> Option<&'p PathBuf> {
        all.find(|path| !is_generated(path) && self.clock.age(path) == Age::New)
    }

    fn namesakes(
        &self,
        headers: &BTreeMap<PathBuf, Digest>,
        probes: &BTreeSet<PathBuf>,
        key: &Key,
    ) -> BTreeSet<PathBuf> {
        // A quoted name is first looked for beside the file that includes it.
        let beside = users(headers, key).filter_map(|header| header.parent());
        let folders = key.folders.iter().map(PathBuf::as_path).chain(beside).collect();
        self.namesakes.of(headers.keys().filter(|it| !is_generated(it)).chain(probes), &folders)
    }

    fn digest(&self, path: &Path) -> Option<Digest> {
        let mut digests = self.digests.lock().ok()?;
        let read = || digest::of_file(&self.scratch.path(path));
        digests.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

fn users<'h>(
    headers: &'h BTreeMap<PathBuf, Digest>,
    key: &'h Key,
) -> impl Iterator<Item = &'h PathBuf> {
    headers.keys().filter(|path| key.folders.iter().any(|folder| path.starts_with(folder)))
}

fn is_generated(path: &Path) -> bool {
    path.starts_with("src") || path.starts_with("include")
}
