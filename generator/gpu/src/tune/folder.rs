//! Guards the folder of one run of `tune`, which may also hold the user's own files.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::BadInput;

pub const INDEX: &str = "candidates.json";
pub const JOURNAL: &str = "times.jsonl";
pub const REPORT: &str = "report.html";

/// templates/report/tuning.html has this tag near its start.
const REPORT_MARK: &str = r#"<meta name="generator" content="kernsmith tune">"#;
const REPORT_HEAD_BYTES: u64 = 1024;

/// The keys that both the index and the journal's first line have.
#[derive(Deserialize)]
#[expect(dead_code, reason = "of some, only the presence matters")]
struct Heading {
    version: u32,
    library: String,
    device: IgnoredAny,
}

/// Refuses a folder in which someone else's file has the name of one that `tune` writes. The
/// candidates' build does the same for its own.
pub fn check_ownership(folder: &Path) -> Result<(), BadInput> {
    let paths = [INDEX, JOURNAL, REPORT].map(|name| folder.join(name));
    let foreign = paths.iter().filter(|path| path.symlink_metadata().is_ok() && !is_ours(path));
    let list: String = foreign.map(|path| format!("\n  {}", path.display())).collect();
    if list.is_empty() {
        return Ok(());
    }
    Err(BadInput(format!(
        "error: refusing to overwrite what Kernsmith did not write:{list}\n  \
         help: move it away, or choose another folder with `-o`"
    )))
}

fn is_ours(path: &Path) -> bool {
    // Opening a pipe would wait for its writer.
    let Some(Ok(file)) = path.is_file().then(|| File::open(path)) else { return false };
    // An empty file is what a crash of the machine leaves.
    if file.metadata().is_ok_and(|it| it.len() == 0) {
        return true;
    }
    if path.ends_with(REPORT) {
        let mut head = Vec::new();
        let read = file.take(REPORT_HEAD_BYTES).read_to_end(&mut head);
        return read.is_ok() && String::from_utf8_lossy(&head).contains(REPORT_MARK);
    }
    // A digest of 32 bytes takes 44 characters of base64.
    let mut values = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    matches!(values.next(), Some(Ok(Heading { library, .. })) if library.len() == 44)
}

/// Locks the folder, since two runs would disturb each other's times.
pub fn lock(folder: &Path) -> anyhow::Result<File> {
    let open = || -> io::Result<File> {
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(".gitignore"), "*\n")?;
        }
        File::options().create(true).append(true).open(folder.join(".lock"))
    };
    let file = open().with_context(|| format!("cannot write in {}", folder.display()))?;
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => {
            Err(anyhow!("another `kernsmith tune` is using {}", folder.display()))
        }
        // Some file systems have no locks.
        _ => Ok(file),
    }
}
