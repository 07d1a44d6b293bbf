//! Measures the cache, and keeps it within its size.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::{Cache, PARTIAL_PREFIX, is_entry_name, is_hex};
use crate::error::{IoContext, Result};
use crate::system;

/// A partial entry of this age belongs to a build that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CacheSize {
    pub entries: usize,
    pub bytes: u64,
}

struct StoredFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
    is_partial: bool,
}

impl CacheSize {
    fn add(&mut self, file: &StoredFile) {
        self.entries += usize::from(!file.is_partial);
        self.bytes += file.bytes;
    }
}

impl Cache {
    pub fn usage(&self) -> Result<CacheSize> {
        let mut usage = CacheSize::default();
        self.files()?.iter().for_each(|file| usage.add(file));
        Ok(usage)
    }

    /// Removes the least recently used entries down to `limit` bytes, and returns what it removed.
    pub fn trim(&self, limit: u64) -> Result<CacheSize> {
        let mut files = self.files()?;
        files.sort_by_key(|file| file.used);
        let total: u64 = files.iter().map(|file| file.bytes).sum();
        let mut removed = CacheSize::default();
        for file in &files {
            let is_abandoned = || file.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
            let is_over = limit == 0 || total - removed.bytes > limit;
            if if file.is_partial { is_abandoned() } else { is_over } {
                system::remove_if_present(&file.path)?;
                removed.add(file);
            }
        }
        Ok(removed)
    }

    /// Lists only files that are placed and named like entries, so that no other is ever removed.
    fn files(&self) -> Result<Vec<StoredFile>> {
        let mut files = Vec::new();
        for (name, shard) in listing(&self.require_folder()?)? {
            if !is_hex(&name, 2) || !shard.is_dir() {
                continue;
            }
            for (name, path) in listing(&shard)? {
                let is_partial = name.starts_with(PARTIAL_PREFIX);
                if (is_partial || is_entry_name(&name))
                    && let Ok(file) = path.symlink_metadata()
                    && file.is_file()
                {
                    let used = file.modified().cannot("read", &path)?;
                    files.push(StoredFile { path, bytes: file.len(), used, is_partial });
                }
            }
        }
        Ok(files)
    }
}

fn listing(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(vec![]),
        result => result.cannot("read", folder)?.flatten(),
    };
    Ok(entries.filter_map(|it| Some((it.file_name().into_string().ok()?, it.path()))).collect())
}
