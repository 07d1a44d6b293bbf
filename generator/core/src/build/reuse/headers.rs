//! Records the headers that an object was made from, and checks that they are still the same.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::Key;
use super::change_time::{Age, Clock};
use super::lookups::{Lookups, StatCache};
use crate::build::digest::{self, Digest};
use crate::build::scratch::Scratch;
use crate::error::Result;

/// The headers that one compile read. A path is relative if it leads through the scratch folder, as
/// those to the user's folders do.
#[derive(Serialize, Deserialize)]
pub struct Inputs {
    digests: BTreeMap<PathBuf, Digest>,
    pub searched: Searched,
}

/// The evidence by which a later build tells that each `#include` would find the same file.
#[derive(Serialize, Deserialize)]
pub enum Searched {
    Traced(Lookups),
    /// The preprocessor has to run again, and its output must have this digest.
    Preprocessed(Digest),
}

impl Inputs {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.digests.keys()
    }
}

impl Searched {
    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        let lookups = if let Searched::Traced(lookups) = self { Some(lookups) } else { None };
        lookups.into_iter().flat_map(Lookups::places)
    }

    /// Lists the paths where a new file would change what is found, if those were traced.
    pub fn sought(&self) -> Vec<PathBuf> {
        match self {
            Searched::Traced(lookups) => lookups.sought(),
            Searched::Preprocessed(_) => Vec::new(),
        }
    }
}

pub struct Headers<'a> {
    scratch: &'a Scratch,
    clock: Clock<'a>,
    pub disk: StatCache<'a>,
    digests: Mutex<HashMap<PathBuf, Option<Digest>>>,
}

impl<'a> Headers<'a> {
    pub fn new(scratch: &'a Scratch) -> Result<Self> {
        let (clock, disk) = (Clock::start(scratch.root())?, StatCache::new(scratch.root()));
        Ok(Headers { scratch, clock, disk, digests: Mutex::default() })
    }

    /// Hashes the headers in `read`, unless one may have changed since the compiler read it.
    pub fn describe(&self, read: &[PathBuf], searched: Searched, key: &Key) -> Option<Inputs> {
        let read = read.iter().filter(|path| **path != key.source);
        let digests = read.map(|path| Some((path.to_owned(), self.digest(path)?)));
        let digests = digests.collect::<Option<BTreeMap<_, _>>>().filter(|all| !all.is_empty())?;

        // The ages are checked after hashing, so that an edit during the hashing is noticed too.
        let all = digests.keys().chain(&key.files);
        let is_settled =
            all.filter(|it| !is_generated(it)).all(|it| self.clock.age(it) == Age::Old);
        is_settled.then_some(Inputs { digests, searched })
    }

    /// Tells whether `inputs` are unchanged, as far as shows without running the preprocessor.
    pub fn are_unchanged(&self, inputs: &Inputs) -> bool {
        inputs.digests.iter().all(|(path, old)| self.digest(path).as_ref() == Some(old))
            && match &inputs.searched {
                Searched::Traced(lookups) => lookups.are_unchanged(&self.disk),
                Searched::Preprocessed(_) => true,
            }
    }

    pub fn edited<'p>(&self, mut all: impl Iterator<Item = &'p PathBuf>) -> Option<&'p PathBuf> {
        all.find(|path| !is_generated(path) && self.clock.age(path) == Age::New)
    }

    fn digest(&self, path: &Path) -> Option<Digest> {
        let mut digests = self.digests.lock().ok()?;
        let read = || digest::of_file(&self.scratch.path(path));
        digests.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

fn is_generated(path: &Path) -> bool {
    path.starts_with("src") || path.starts_with("include")
}
