//! Keeps objects in the cache, and finds those that still hold.

pub mod depfile;
mod headers;
mod key;
mod lookups;
mod stamps;
mod tracer;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use headers::Searched;
pub use key::{Key, VARIABLES};
pub use tracer::{Trace, Tracer};

use self::headers::{Headers, Inputs};
use self::lookups::Lookups;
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
    /// The digest of all that it was compiled from, if that is known.
    pub inputs: Option<Digest>,
}

impl<'a> Reuse<'a> {
    /// From now on, a change to a header is noticed.
    pub fn new(cache: &'a Cache, scratch: &'a Scratch) -> Result<Self> {
        Ok(Reuse { cache, headers: Headers::new(scratch)?, verdicts: Mutex::default() })
    }

    /// An entry is a line of inputs, a line of warnings, and the object. `preprocess` is called
    /// only for one whose lookups could not be traced.
    pub fn find(&self, key: &Key, preprocess: impl FnOnce() -> Option<Digest>) -> Option<Reused> {
        let output = LazyCell::new(preprocess);
        self.cache.find(&key.digest, |content| {
            let mut parts = content.splitn(3, |&byte| byte == b'\n');
            let (inputs, warnings, object) = (parts.next()?, parts.next()?, parts.next()?);
            if let Searched::Preprocessed(old) = &self.verdict(inputs)?.searched {
                output.as_ref().filter(|&new| new == old)?;
            }
            Some(Reused {
                object: object.to_vec(),
                warnings: serde_json::from_slice(warnings).ok()?,
                inputs: Some(key.with_inputs(inputs)),
            })
        })
    }

    /// `None` if the disk no longer agrees with `trace`.
    pub fn lookups(&self, trace: &Trace, read: &[PathBuf]) -> Option<Searched> {
        Lookups::new(trace, read, &self.headers.disk).map(Searched::Traced)
    }

    /// Does nothing unless every file in `read` is known to be as the compiler found it.
    pub fn keep(&self, key: &Key, read: &[PathBuf], searched: Searched, made: &mut Reused) {
        if let Some(inputs) = self.headers.describe(read, searched, key)
            && let Ok(inputs) = serde_json::to_vec(&inputs)
            && let Ok(warnings) = serde_json::to_vec(&made.warnings)
        {
            let content = [&inputs[..], &warnings, &made.object].join(&b'\n');
            self.cache.store(&key.digest, &inputs, &content);
            made.inputs = Some(key.with_inputs(&inputs));
        }
    }

    /// The inputs of every object that `find` has returned.
    pub fn inputs_found(&self) -> Vec<Arc<Inputs>> {
        let verdicts = self.verdicts.lock().expect("no verdict panics");
        verdicts.values().flatten().cloned().collect()
    }

    /// One of `headers` that has changed since `new`.
    pub fn edited<'p>(&self, headers: impl Iterator<Item = &'p PathBuf>) -> Option<&'p PathBuf> {
        self.headers.edited(headers)
    }

    fn verdict(&self, inputs: &[u8]) -> Option<Arc<Inputs>> {
        let judge = || {
            let inputs: Inputs = serde_json::from_slice(inputs).ok()?;
            self.headers.still_hold(&inputs).then(|| Arc::new(inputs))
        };
        let case = digest::of_bytes(inputs);
        self.verdicts.lock().expect("no verdict panics").entry(case).or_insert_with(judge).clone()
    }
}
