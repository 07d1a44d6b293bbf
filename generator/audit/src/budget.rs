//! Checks a report against a limit on its size, and names what takes the most room.

use std::cmp::Reverse;

use crate::estimate::Tally;
use crate::group::group;
use crate::report::{Budget, Group, Report};

const CONTRIBUTORS: usize = 5;

/// Checks the size of the files, which counts every byte whether it was read or not.
pub fn of_files(limit_bytes: u64, report: &Report, groups: &[Group]) -> Budget {
    // A wheel compresses its members again, so kernels' sizes are not parts of its own.
    let groups = if report.unpacked_breakdown.is_empty() { groups } else { &[] };
    let parts = report.breakdown.iter().filter(|part| groups.is_empty() || !part.is_device_code);
    let parts = parts.map(|part| group(part.name.clone(), Tally::uncompressed(part.bytes)));
    let contributors = groups.iter().take(CONTRIBUTORS).cloned().chain(parts);
    check("file", limit_bytes, report.file_bytes, 0, contributors)
}

/// Checks the stored device code. Any unread file fails the check, since it may hold more.
pub fn of_device_code(limit_bytes: u64, report: &Report, groups: &[Group]) -> Budget {
    let contributors = groups.iter().take(CONTRIBUTORS).cloned();
    check("device", limit_bytes, report.device.stored_bytes, unread_bytes(report), contributors)
}

pub fn unread_bytes(report: &Report) -> u64 {
    report.unread.iter().map(|unread| unread.bytes).sum()
}

fn check(
    of: &'static str,
    limit_bytes: u64,
    bytes: u64,
    unread_bytes: u64,
    contributors: impl Iterator<Item = Group>,
) -> Budget {
    let is_over = bytes > limit_bytes;
    let mut contributors: Vec<Group> = contributors.filter(|_| is_over).collect();
    contributors.sort_by_key(|group| Reverse(group.stored_bytes));
    contributors.truncate(CONTRIBUTORS);
    let is_exceeded = is_over || unread_bytes > 0;
    Budget { of, limit_bytes, bytes, unread_bytes, is_exceeded, contributors }
}
