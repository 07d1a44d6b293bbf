//! Defines what `slim` says it did. Serialised, it is `slim --json`.

use serde::Serialize;

/// This is the version of the JSON format.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub version: u32,
    pub before_bytes: u64,
    pub after_bytes: u64,
    /// Only files that changed, hold device code or have a note are listed. A wheel's are unpacked.
    pub files: Vec<FileReport>,
    /// This is known only after `--compress`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_driver: Option<u32>,
}

impl Report {
    pub(super) fn new(before_bytes: u64, after_bytes: u64, files: Vec<FileReport>) -> Report {
        let oldest_driver = files.iter().filter_map(|file| file.oldest_driver).max();
        Report { version: VERSION, before_bytes, after_bytes, files, oldest_driver }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FileReport {
    pub name: String,
    pub before_bytes: u64,
    pub after_bytes: u64,
    pub before_modules: usize,
    pub after_modules: usize,
    /// These are the containers that serve none of the GPUs, and so are now empty.
    pub unserved_containers: Vec<Unserved>,
    /// The file is one of NVIDIA's closed libraries, and was copied unchanged.
    pub is_nvidia: bool,
    /// Each note is a sentence about what was left as it was, and why.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) oldest_driver: Option<u32>,
    #[serde(skip)]
    pub(crate) changed_modules: Vec<ChangedModule>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unserved {
    /// The binary is the file itself, or a member of it.
    pub binary: String,
    pub offset: u64,
    /// The container had code for these, such as `sm_80` and `compute_100`.
    pub archs: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct ChangedModule {
    pub binary: String,
    pub offset: u64,
    /// This is 0 for a module that was dropped.
    pub stored_bytes: u64,
}

impl FileReport {
    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Counts an archive's member as a part of this file.
    pub(super) fn add_member(&mut self, member: FileReport) {
        self.before_modules += member.before_modules;
        self.after_modules += member.after_modules;
        self.unserved_containers.extend(member.unserved_containers);
        self.oldest_driver = self.oldest_driver.max(member.oldest_driver);
        self.changed_modules.extend(member.changed_modules);
        self.notes.extend(member.notes.iter().map(|note| format!("{}: {note}", member.name)));
    }

    /// Takes back all that was planned for the file.
    pub(super) fn leave_unchanged(&mut self, reason: &str) {
        self.after_bytes = self.before_bytes;
        self.after_modules = self.before_modules;
        self.oldest_driver = None;
        self.unserved_containers.clear();
        self.changed_modules.clear();
        self.notes = vec![format!("It is copied unchanged, because {reason}.")];
    }
}
