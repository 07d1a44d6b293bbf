//! Words the verdict on a budget, and fails the command if one is exceeded.

use anyhow::anyhow;
use kernsmith_audit::budget;
use kernsmith_audit::report::{Budget, Group, Report, Sizes};
use kernsmith_spec::budget::{Limit, Measure};

use super::content::stored;
use super::table::{Priority, Row, Table};
use super::terminal::elide;
use super::text::{escape_hidden, size};
use crate::Failure;
use crate::output::grouped;

const NAME_COLUMNS: usize = 100;

/// Checks `report` against a limit. `groups` must divide the device code, largest first.
pub fn check(limit: &Limit, report: &Report, groups: &[Group]) -> Budget {
    match limit.of {
        Measure::File => budget::of_files(limit.bytes, report, groups),
        Measure::Device => budget::of_device_code(limit.bytes, report, groups),
    }
}

/// Says what a `--what-if` would mean for the limit. The exit status is for the files as they are.
pub fn what_if_verdict(limit: &Limit, after: Sizes, report: &Report) -> String {
    let (bytes, unread_bytes) = match limit.of {
        Measure::File => (after.file_bytes, 0),
        Measure::Device => (after.stored_bytes, budget::unread_bytes(report)),
    };
    let side = match bytes > limit.bytes {
        true => "over",
        false if unread_bytes > 0 => "within, but for what was not read,",
        false => "within",
    };
    format!(
        "That would be {side} the {} budget of {} bytes.",
        limit.of.name(),
        grouped(limit.bytes)
    )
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
    table.priority = if budget.is_exceeded { Priority::Alert } else { Priority::Answer };
    table.rows.extend(budget.contributors.iter().map(|group| {
        Row::new(&group.name, [stored(group)]).with_share(group.stored_bytes, budget.bytes)
    }));
    table
}

/// The error repeats the contributors, because stdout may have gone to a file.
pub fn enforce(budgets: &[Budget], help: &str) -> Result<(), Failure> {
    let excess = |budget: &Budget| {
        let largest = budget.contributors.iter().map(|group| {
            let name = elide(&escape_hidden(&group.name), NAME_COLUMNS);
            format!("\n{:>12}  {name}", stored(group))
        });
        verdict(budget).replacen("Over", "over", 1).replacen("Budget", "budget", 1)
            + &largest.collect::<String>()
    };
    let excesses: Vec<_> = budgets.iter().filter(|it| it.is_exceeded).map(excess).collect();
    if excesses.is_empty() {
        return Ok(());
    }
    Err(anyhow!("{}\n  help: {}", excesses.join("\nerror: "), escape_hidden(help)).into())
}
