//! Keeps objects in the cache, and finds those whose inputs are unchanged.

mod change_time;
pub mod depfile;
mod headers;
mod key;
mod lookups;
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
    /// Most units read the same headers, so each set is checked once. A changed set is `None`.
    checked_inputs: Mutex<HashMap<Digest, Option<Arc<Inputs>>>>,
}

pub struct Reused {
    pub object: Vec<u8>,
    /// The compiler's warnings still have the paths that nvcc saw, and not the user's own.
    pub warnings: String,
    /// This digest covers all that the object was compiled from, if that is known.
    pub inputs: Option<Digest>,
}

impl<'a> Reuse<'a> {
    /// Starts the clock: a header that changes after this call counts as edited during the build.
    pub fn new(cache: &'a Cache, scratch: &'a Scratch) -> Result<Self> {
        Ok(Reuse { cache, headers: Headers::new(scratch)?, checked_inputs: Mutex::default() })
    }

    /// Finds an object that is still valid. A cache entry is a line of inputs, a line of warnings,
    /// and the object. `preprocess` is called only for an entry whose lookups could not be traced.
    pub fn find(&self, key: &Key, preprocess: impl FnOnce() -> Option<Digest>) -> Option<Reused> {
        let output = LazyCell::new(preprocess);
        self.cache.find(&key.digest, |content| {
            let mut parts = content.splitn(3, |&byte| byte == b'\n');
            let (inputs, warnings, object) = (parts.next()?, parts.next()?, parts.next()?);
            if let Searched::Preprocessed(old) = &self.check_inputs(inputs)?.searched {
                output.as_ref().filter(|&new| new == old)?;
            }
            Some(Reused {
                object: object.to_vec(),
                warnings: serde_json::from_slice(warnings).ok()?,
                inputs: Some(key.with_inputs(inputs)),
            })
        })
    }

    /// Summarises `trace` for the cache. Returns `None` if the disk no longer agrees with it.
    pub fn lookups(&self, trace: &Trace, read: &[PathBuf]) -> Option<Searched> {
        Lookups::new(trace, read, &self.headers.disk).map(Searched::Traced)
    }

    /// Stores the object, but only if every file in `read` is known to be as the compiler found it.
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

    /// Returns the inputs of every object that `find` has returned.
    pub fn inputs_found(&self) -> Vec<Arc<Inputs>> {
        let checked_inputs = self.checked_inputs.lock().expect("checking inputs does not panic");
        checked_inputs.values().flatten().cloned().collect()
    }

    /// Returns one of `headers` that has changed since `Reuse::new`.
    pub fn edited<'p>(&self, headers: impl Iterator<Item = &'p PathBuf>) -> Option<&'p PathBuf> {
        self.headers.edited(headers)
    }

    fn check_inputs(&self, inputs: &[u8]) -> Option<Arc<Inputs>> {
        let judge = || {
            let inputs: Inputs = serde_json::from_slice(inputs).ok()?;
            self.headers.are_unchanged(&inputs).then(|| Arc::new(inputs))
        };
        let case = digest::of_bytes(inputs);
        self.checked_inputs
            .lock()
            .expect("checking inputs does not panic")
            .entry(case)
            .or_insert_with(judge)
            .clone()
    }
}
