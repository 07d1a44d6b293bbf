//! Words the verdict on a budget, and fails the command if one is exceeded.

use std::cmp::Reverse;

use anyhow::anyhow;
use kernsmith_audit::report::{Budget, Group, Report, Sizes, Totals};
use kernsmith_binary::model::Part;
use kernsmith_spec::budget::{Limit, Measure};

use super::content::stored;
use super::table::{Role, Row, Table};
use super::terminal::elide;
use super::text::{size, visible};
use crate::Failure;
use crate::output::grouped;

const CONTRIBUTORS: usize = 5;
const NAME_COLUMNS: usize = 100;

/// `groups` divide the device code.
pub fn check(limit: &Limit, report: &Report, groups: &[Group]) -> Budget {
    let Totals { stored_bytes, raw_bytes, .. } = report.device;
    let bytes =
        measured(limit.of, Sizes { file_bytes: report.file_bytes, stored_bytes, raw_bytes });
    let is_over = bytes > limit.bytes;
    let contributors = if is_over { contributors(limit.of, report, groups) } else { vec![] };
    let unread_bytes = unread_bytes(limit.of, report);
    Budget {
        of: limit.of.name(),
        limit_bytes: limit.bytes,
        bytes,
        unread_bytes,
        is_exceeded: is_over || unread_bytes > 0,
        contributors,
    }
}

/// The files' size counts every byte, whether it was read or not.
fn unread_bytes(of: Measure, report: &Report) -> u64 {
    match of {
        Measure::File => 0,
        Measure::Device => report.unread.iter().map(|unread| unread.bytes).sum(),
    }
}

/// Says what a `--what-if` would mean for the limit. The exit status is for the files as they are.
pub fn foresee(limit: &Limit, after: Sizes, report: &Report) -> String {
    let side = match measured(limit.of, after) > limit.bytes {
        true => "over",
        false if unread_bytes(limit.of, report) > 0 => "within, but for what was not read,",
        false => "within",
    };
    format!(
        "That would be {side} the {} budget of {} bytes.",
        limit.of.name(),
        grouped(limit.bytes)
    )
}

fn measured(of: Measure, sizes: Sizes) -> u64 {
    match of {
        Measure::File => sizes.file_bytes,
        Measure::Device => sizes.stored_bytes,
    }
}

fn contributors(of: Measure, report: &Report, groups: &[Group]) -> Vec<Group> {
    let mut all: Vec<Group> = groups.iter().take(CONTRIBUTORS).cloned().collect();
    if of == Measure::File {
        // A wheel compresses its members again, so kernels' sizes are not parts of its own.
        if !report.unpacked_breakdown.is_empty() {
            all.clear();
        }
        let is_covered = |part: &Part| !all.is_empty() && part.is_device_code;
        let parts: Vec<_> = report.breakdown.iter().filter(|it| !is_covered(it)).collect();
        all.extend(parts.into_iter().map(|part| Group {
            name: part.name.clone(),
            symbol: None,
            kernels: 0,
            stored_bytes: part.bytes,
            stored_is_estimate: false,
            raw_bytes: part.bytes,
            resources: Vec::new(),
        }));
    }
    all.sort_by_key(|group| Reverse(group.stored_bytes));
    all.truncate(CONTRIBUTORS);
    all
}

fn verdict(budget: &Budget) -> String {
    let (word, side) = if budget.is_exceeded { ("Over", "over") } else { ("Within", "under") };
    let what = if budget.of == Measure::File.name() { "file size" } else { "stored device code" };
    let (bytes, limit) = (grouped(budget.bytes), grouped(budget.limit_bytes));
    if budget.is_exceeded && budget.bytes <= budget.limit_bytes {
        let unread = grouped(budget.unread_bytes);
        return format!(
            "Budget not met: {unread} bytes were not read, and may take {what} from {bytes} \
             bytes past the limit of {limit}"
        );
    }
    let gap = size(budget.bytes.abs_diff(budget.limit_bytes));
    format!("{word} budget: {what} is {bytes} bytes, {gap} {side} the limit of {limit}")
}

pub fn table(budget: &Budget) -> Table {
    let mut table = Table::new(&verdict(budget), "largest contributors", &["stored"]);
    table.role = if budget.is_exceeded { Role::Alert } else { Role::Answer };
    table.rows.extend(budget.contributors.iter().map(|group| {
        Row::new(&group.name, [stored(group)]).sharing(group.stored_bytes, budget.bytes)
    }));
    table
}

/// The error repeats the contributors, because stdout may have gone to a file.
pub fn enforce(budgets: &[Budget], help: &str) -> Result<(), Failure> {
    let excess = |budget: &Budget| {
        let largest = budget.contributors.iter().map(|group| {
            let name = elide(&visible(&group.name), NAME_COLUMNS);
            format!("\n{:>12}  {name}", stored(group))
        });
        verdict(budget).replacen("Over", "over", 1).replacen("Budget", "budget", 1)
            + &largest.collect::<String>()
    };
    let excesses: Vec<_> = budgets.iter().filter(|it| it.is_exceeded).map(excess).collect();
    if excesses.is_empty() {
        return Ok(());
    }
    Err(anyhow!("{}\n  help: {}", excesses.join("\nerror: "), visible(help)).into())
}
