//! Defines the report that every output shows. Serialised, it is `audit --json`.
//!
//! Names come from the binary, and may hold any character.

use std::collections::BTreeSet;

use kernsmith_binary::model::{Part, Unread};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub version: u32,
    pub files: Vec<Part>,
    pub file_bytes: u64,
    /// The parts add up to `file_bytes`.
    pub breakdown: Vec<Part>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpacked_breakdown: Vec<Part>,
    /// No figure for device code covers these files. The largest comes first.
    pub unread: Vec<Unread>,
    /// With a recording, these files hold device code but were mapped by no recorded process.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unmapped: BTreeSet<String>,
    pub device: Totals,
    /// These are the totals of `device` again, for each section that holds device code.
    pub sections: Vec<SectionTotals>,
    pub archs: Vec<ArchTotals>,
    /// The parts add up to `device.raw_bytes`.
    pub raw_breakdown: Vec<Part>,
    pub by: Vec<Grouping>,
    /// The duplicate with the most `raw_bytes` comes first.
    pub duplicates: Vec<Duplicate>,
    /// The finding with the largest saving comes first.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<WhatIf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
}

impl Report {
    /// Cuts each ranked list to `most` rows. Lists that add up to a total stay whole.
    pub fn truncate(&mut self, most: usize) {
        self.by.iter_mut().for_each(|grouping| grouping.groups.truncate(most));
        self.duplicates.truncate(most);
        self.findings.truncate(most);
        if let Some(diff) = &mut self.diff {
            diff.templates.truncate(most);
            diff.kernels.truncate(most);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub containers: usize,
    pub cubins: usize,
    pub ptx: usize,
    pub lto: usize,
    /// Stored bytes include the entries' headers, but not the containers'.
    pub stored_bytes: u64,
    pub raw_bytes: u64,
    #[serde(flatten)]
    pub used: Option<Used>,
}

/// Divides stored bytes of device code by whether a recorded run used them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Used {
    pub used_bytes: u64,
    pub unused_bytes: u64,
}

impl Used {
    /// Without a recording no byte is on either side, and there is nothing to show.
    pub fn if_known(self) -> Option<Used> {
        (self != Used::default()).then_some(self)
    }
}

impl std::ops::AddAssign for Used {
    fn add_assign(&mut self, other: Used) {
        self.used_bytes += other.used_bytes;
        self.unused_bytes += other.unused_bytes;
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SectionTotals {
    pub name: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize)]
pub struct ArchTotals {
    pub arch: String,
    pub kind: &'static str,
    pub count: usize,
    pub kernels: usize,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
    #[serde(flatten)]
    pub used: Option<Used>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Grouping {
    pub key: String,
    /// This is set if a kernel may count in several groups, as with template arguments.
    pub overlaps: bool,
    /// The largest group comes first.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: String,
    /// A group that is one kernel has its mangled name here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Every copy of a kernel counts, over all architectures and units.
    pub kernels: usize,
    pub stored_bytes: u64,
    /// A module is compressed as a whole, so a part of one has no stored size of its own.
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    #[serde(flatten)]
    pub used: Option<Used>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<ArchResources>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ArchResources {
    pub arch: String,
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: u32,
}

/// Code or data with the same bytes, for one architecture, whatever its names.
#[derive(Clone, Debug, Serialize)]
pub struct Duplicate {
    pub name: String,
    /// The kind is `code` or `data`.
    pub kind: &'static str,
    pub arch: String,
    /// The count includes the first copy, so it is at least 2.
    pub copies: usize,
    pub each_bytes: u64,
    /// This is the size of all the copies but one.
    pub raw_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The kind is a stable key, such as `repeated_data`.
    pub kind: &'static str,
    pub title: String,
    pub stored_bytes: u64,
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    pub examples: Vec<String>,
    pub remedy: String,
    /// Giving this text to `--what-if` measures the saving.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<String>,
    /// These flags have `slim` apply the finding. The command replaces them with a whole command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slim: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WhatIf {
    pub changes: Vec<String>,
    pub before: Sizes,
    pub after: Sizes,
    /// The new file size is an estimate if it is a package, or if functions or data are removed.
    pub file_is_estimate: bool,
    pub archs: Vec<Change>,
    /// The notes say what matched, and what the figures leave out.
    pub notes: Vec<String>,
    /// These flags have `slim` write what was predicted. The command replaces them with a whole command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slim: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Sizes {
    pub file_bytes: u64,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
}

/// The result of `--diff`. Each list has only what changed, with the largest change first.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub before: Sizes,
    pub after: Sizes,
    /// These are the old build's unread files. The new build's are in `Report::unread`.
    pub unread: Vec<Unread>,
    /// These are the changes to `Report::breakdown`.
    pub parts: Vec<Change>,
    pub archs: Vec<Change>,
    pub templates: Vec<Change>,
    pub kernels: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub before: Option<Share>,
    pub after: Option<Share>,
    pub stored_is_estimate: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    pub kernels: usize,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Budget {
    /// The limit is on `file` size, or on `device` code as stored.
    pub of: &'static str,
    pub limit_bytes: u64,
    pub bytes: u64,
    /// These bytes could not be read, so `bytes` may be short by as much.
    pub unread_bytes: u64,
    /// A budget also counts as exceeded if any bytes are unread.
    pub is_exceeded: bool,
    /// The largest contributors are listed only if `bytes` is over the limit.
    pub contributors: Vec<Group>,
}

/// A rectangle of the treemap. A node's bytes are the sum of its children's, if it has any.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Node {
    pub name: String,
    pub stored_bytes: u64,
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    pub used: Used,
    /// The detail gives further facts, such as a kernel's registers.
    pub detail: String,
    pub children: Vec<Node>,
}
