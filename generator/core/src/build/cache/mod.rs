//! Stores build results in a folder that all of a user's builds share.
//!
//! Each entry is one file that holds its own checksum and appears by a rename. So nothing needs a
//! lock, and an entry that is damaged or has just been removed is only a miss. One key may have
//! several entries, called variants, such as objects compiled from different versions of a header.

mod eviction;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

pub use eviction::CacheSize;

use super::digest::{self, Digest};
use crate::error::{Error, Result};
use crate::system;

const DEFAULT_LIMIT: u64 = 5 << 30;
/// Entries have this subfolder to themselves, since the cache's folder may hold other files too.
/// The number is the version of their format.
const ENTRIES: &str = "kernsmith-1";
const PARTIAL_PREFIX: &str = "partial-";
/// Variants are limited because each edit of a header adds one, and a miss reads them all.
const VARIANTS_PER_KEY: usize = 8;
const VARIANT_LENGTH: usize = 16;
/// A file with this name and content tells backup programs to skip the folder.
const TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

#[derive(Debug)]
pub struct Cache {
    /// The folder is `None` if the user has no home and names no other.
    pub folder: Option<PathBuf>,
    /// The cache is trimmed to this many bytes. Zero turns it off.
    pub limit: u64,
    has_grown: AtomicBool,
    /// A build goes on when a write fails, and warns of the first such failure at its end.
    first_failure: OnceLock<String>,
}

impl Cache {
    pub fn from_environment() -> Result<Cache> {
        let named = env::var_os("KERNSMITH_CACHE_DIR").and_then(|it| path::absolute(it).ok());
        let folder = named.or_else(|| system::user_cache("objects"));
        let limit = system::size_variable("KERNSMITH_CACHE_SIZE")?;
        Ok(Cache::new(folder, limit.unwrap_or(DEFAULT_LIMIT)))
    }

    pub fn new(folder: Option<PathBuf>, limit: u64) -> Cache {
        Cache { folder, limit, has_grown: AtomicBool::new(false), first_failure: OnceLock::new() }
    }

    /// Uses `folder` instead if the usual one cannot be written, as in a sandbox.
    pub(super) fn or_in(self, folder: PathBuf) -> Cache {
        let probe = |entries: PathBuf| {
            fs::create_dir_all(&entries).and_then(|()| tempfile::tempfile_in(entries))
        };
        let works = self.limit == 0 || self.entries().is_some_and(|it| probe(it).is_ok());
        if works { self } else { Cache::new(Some(folder), self.limit) }
    }

    /// Returns the most recently used variant under `key` that `accept` takes.
    pub(super) fn find<T>(&self, key: &str, accept: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        self.variants(key).into_iter().find_map(|path| {
            let bytes = fs::read(&path).ok()?;
            let (sum, content) = bytes.split_at_checked(digest::LENGTH)?;
            let found = (sum == checksum(key, content).as_bytes()).then(|| accept(content))??;
            // Another user's entry cannot be touched, and only ages sooner.
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            Some(found)
        })
    }

    /// Stores `content`. It replaces an entry only if that has the same `key` and `variant`.
    pub(super) fn store(&self, key: &str, variant: &[u8], content: &[u8]) {
        if self.limit == 0 {
            return;
        }
        let Some(shard) = self.shard(key) else {
            let _ = self.first_failure.set("there is no folder for the cache".to_owned());
            return;
        };
        let name = format!("{key}-{}", &digest::of_bytes(variant)[..VARIANT_LENGTH]);
        if let Err(cause) = write(&shard, &name, &[checksum(key, content).as_bytes(), content]) {
            let _ = self.first_failure.set(format!("cannot write in {}: {cause}", shard.display()));
        }
        self.has_grown.store(true, Ordering::Relaxed);
        for old in self.variants(key).into_iter().skip(VARIANTS_PER_KEY) {
            let _ = fs::remove_file(old);
        }
    }

    /// Trims the cache after a build. Returns a warning if something could not be stored.
    pub(super) fn finish(&self) -> Option<String> {
        if self.has_grown.swap(false, Ordering::Relaxed) {
            // The next build tries again to remove whatever this fails to.
            let _ = self.trim(self.limit);
        }
        let help = "set KERNSMITH_CACHE_DIR to a writable folder with room";
        let first_failure = self.first_failure.get()?;
        Some(format!("warning: the next build will compile again: {first_failure}\n  help: {help}"))
    }

    fn entries(&self) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(ENTRIES))
    }

    fn shard(&self, key: &str) -> Option<PathBuf> {
        Some(self.entries()?.join(&key[..2]))
    }

    fn variants(&self, key: &str) -> Vec<PathBuf> {
        let shard = self.shard(key).filter(|_| self.limit > 0);
        let files = shard.into_iter().flat_map(fs::read_dir).flatten().flatten();
        let is_variant = |name: &str| name.starts_with(key) && is_entry_name(name);
        let files = files.filter(|file| file.file_name().to_str().is_some_and(is_variant));
        let mut paths: Vec<PathBuf> = files.map(|file| file.path()).collect();
        paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|it| it.modified()).ok()));
        paths
    }

    /// Returns the entries' folder for `kernsmith cache`, which cannot do without one.
    fn require_folder(&self) -> Result<PathBuf> {
        self.entries().ok_or_else(|| {
            Error::bad_input("the cache has no folder\n  help: set KERNSMITH_CACHE_DIR or HOME")
        })
    }
}

/// The checksum covers the key too, so that an intact entry under the wrong name is a miss.
fn checksum(key: &str, content: &[u8]) -> Digest {
    digest::of_value(&(key, digest::of_bytes(content)))
}

fn is_entry_name(name: &str) -> bool {
    name.split_once('-').is_some_and(|(key, variant)| {
        is_hex(key, digest::LENGTH) && is_hex(variant, VARIANT_LENGTH)
    })
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn write(shard: &Path, name: &str, parts: &[&[u8]]) -> io::Result<()> {
    fs::create_dir_all(shard)?;
    if let Ok(mut tag) = File::create_new(shard.with_file_name(TAG.0)) {
        tag.write_all(TAG.1.as_bytes())?;
    }
    // The umask decides whether other users may share the entry.
    let mode = Permissions::from_mode(0o666);
    let mut file =
        tempfile::Builder::new().prefix(PARTIAL_PREFIX).permissions(mode).tempfile_in(shard)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    // The time that Linux itself gives a file is too coarse to order entries by.
    file.as_file().set_modified(SystemTime::now())?;
    file.persist(shard.join(name)).map(drop).map_err(|failure| failure.error)
}
