//! Files that are slow to make, and so stay in the target folder.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

/// `name` in a folder that `fill` fills once for each `recipe`.
pub fn cached(name: &str, recipe: impl Hash, fill: impl FnOnce(&Path)) -> PathBuf {
    static FILLED: Mutex<BTreeMap<u64, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let mut hasher = DefaultHasher::new();
    (name, recipe).hash(&mut hasher);
    let key = hasher.finish();
    let cache = crate::target_tmp().join("fixtures");
    let folder = cache.join(format!("{key:016x}"));
    let filled = FILLED.lock().unwrap().entry(key).or_default().clone();
    filled.get_or_init(|| {
        if !folder.exists() {
            fs::create_dir_all(&cache).unwrap();
            let staging = tempfile::tempdir_in(&cache).unwrap();
            fill(staging.path());
            // Another process may have been first.
            assert!(fs::rename(&staging, &folder).is_ok() || folder.exists());
        }
    });
    folder.join(name)
}
