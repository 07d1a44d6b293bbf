//! Keeps objects in the cache, and finds those that still hold.

pub mod depfile;
mod headers;
mod key;
mod namesakes;
mod stamps;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use key::{Key, VARIABLES};

use self::headers::{Headers, Inputs};
use super::cache::Cache;
use super::digest::{self, Digest};
use super::scratch::Scratch;
use crate::error::Result;

pub struct Reuse<'a> {
    cache: &'a Cache,
    headers: Headers<'a>,
    /// Most units read the same headers. `None` if those no longer hold.
    verdicts: Mutex<HashMap<Digest, Option<Arc<Inputs>>>>,
}

pub struct Reused {
    pub object: Vec<u8>,
    /// With the paths that nvcc saw.
    pub warnings: String,
}

impl<'a> Reuse<'a> {
    /// From now on, a change to a header is noticed.
    pub fn new(cache: &'a Cache, scratch: &'a Scratch) -> Result<Self> {
        Ok(Reuse { cache, headers: Headers::new(scratch)?, verdicts: Mutex::default() })
    }

    /// An entry is a line of inputs, a line of warnings, and the object.
    pub fn find(&self, key: &Key) -> Option<Reused> {
        self.cache.find(&key.digest, |content| {
            let mut parts = content.splitn(3, |&byte| byte == b'\n');
            let (inputs, warnings, object) = (parts.next()?, parts.next()?, parts.next()?);
            self.verdict(inputs, key)?;
            Some(Reused {
                object: object.to_vec(),
                warnings: serde_json::from_slice(warnings).ok()?,
            })
        })
    }

    /// Does nothing unless every file in `read` is known to be as the compiler found it.
    pub fn keep(&self, key: &Key, read: &[PathBuf], made: &Reused) {
        if let Some(inputs) = self.headers.describe(read, key)
            && let Ok(inputs) = serde_json::to_vec(&inputs)
            && let Ok(warnings) = serde_json::to_vec(&made.warnings)
        {
            let content = [&inputs[..], &warnings, &made.object].join(&b'\n');
            self.cache.store(&key.digest, &inputs, &content);
        }
    }

    /// The headers of every object that `find` has returned.
    pub fn headers_found(&self) -> Vec<PathBuf> {
        let verdicts = self.verdicts.lock().expect("no verdict panics");
        verdicts.values().flatten().flat_map(|inputs| inputs.paths()).cloned().collect()
    }

    /// One of `headers` that has changed since `new`.
    pub fn edited<'p>(&self, headers: impl Iterator<Item = &'p PathBuf>) -> Option<&'p PathBuf> {
        self.headers.edited(headers)
    }

    fn verdict(&self, inputs: &[u8], key: &Key) -> Option<Arc<Inputs>> {
        let judge = || {
            let inputs: Inputs = serde_json::from_slice(inputs).ok()?;
            self.headers.still_hold(&inputs, key).then(|| Arc::new(inputs))
        };
        let case = digest::of_value(&(digest::of_bytes(inputs), &key.folders));
        self.verdicts.lock().expect("no verdict panics").entry(case).or_insert_with(judge).clone()
    }
}
