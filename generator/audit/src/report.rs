//! The answers, as every output shows them. Serialised, this is `audit --json`.
//!
//! Names come from the binary, and may hold any character.

use kernsmith_binary::model::{Part, Unread};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub version: u32,
    pub files: Vec<Part>,
    pub file_bytes: u64,
    /// Sums to `file_bytes`.
    pub breakdown: Vec<Part>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpacked_breakdown: Vec<Part>,
    /// No figure of device code covers these. Largest first.
    pub unread: Vec<Unread>,
    pub device: Totals,
    /// The same totals for each section that holds device code.
    pub sections: Vec<SectionTotals>,
    pub archs: Vec<ArchTotals>,
    /// Sums to `device.raw_bytes`.
    pub raw_breakdown: Vec<Part>,
    pub by: Vec<Grouping>,
    /// Largest `raw_bytes` first.
    pub duplicates: Vec<Duplicate>,
    /// Largest saving first.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<WhatIf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub containers: usize,
    pub cubins: usize,
    pub ptx: usize,
    pub lto: usize,
    /// With the entries' headers, without the containers'.
    pub stored_bytes: u64,
    pub raw_bytes: u64,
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
}

/// One `--by`.
#[derive(Clone, Debug, Serialize)]
pub struct Grouping {
    pub key: String,
    /// A kernel may count in several groups, as with template arguments.
    pub overlaps: bool,
    /// Largest first.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// Demangled and shortened.
    pub name: String,
    /// The mangled name, if it is one kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Copies, over all architectures and units.
    pub kernels: usize,
    pub stored_bytes: u64,
    /// A module is compressed as a whole, so a part of one has no stored size of its own.
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    /// Only for one kernel.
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
    /// `code` or `data`
    pub kind: &'static str,
    pub arch: String,
    /// All of them: at least 2.
    pub copies: usize,
    pub each_bytes: u64,
    /// Of all but one.
    pub raw_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Such as `repeated_data`.
    pub kind: &'static str,
    pub title: String,
    pub stored_bytes: u64,
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    pub examples: Vec<String>,
    pub remedy: String,
    /// The `--what-if` that measures it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WhatIf {
    pub changes: Vec<String>,
    pub before: Sizes,
    pub after: Sizes,
    /// As for a wheel, which is compressed again.
    pub file_is_estimate: bool,
    pub archs: Vec<Change>,
    /// What matched, and what the figures leave out.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Sizes {
    pub file_bytes: u64,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
}

/// Each list has only what changed, largest change first.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub before: Sizes,
    pub after: Sizes,
    /// In the old files.
    pub unread: Vec<Unread>,
    /// Of the breakdown.
    pub parts: Vec<Change>,
    pub archs: Vec<Change>,
    pub templates: Vec<Change>,
    pub kernels: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub name: String,
    /// `None` for what was added.
    pub before: Option<Share>,
    /// `None` for what was removed.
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
    /// `file`, or `device` for stored device code.
    pub of: &'static str,
    pub limit_bytes: u64,
    pub bytes: u64,
    /// Those that `bytes` should cover, and cannot.
    pub unread_bytes: u64,
    /// Also true if any bytes are unread.
    pub is_exceeded: bool,
    /// The largest; empty unless `bytes` is over the limit.
    pub contributors: Vec<Group>,
}

/// For the treemap. A node's bytes are the sum of its children's, if it has any.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Node {
    pub name: String,
    pub stored_bytes: u64,
    pub stored_is_estimate: bool,
    pub raw_bytes: u64,
    /// Such as a kernel's registers.
    pub detail: String,
    pub children: Vec<Node>,
}
