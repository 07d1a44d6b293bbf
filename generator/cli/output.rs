//! Results go to stdout, and everything else to stderr. Neither panics when its reader has left.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::Context;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

/// Prints a result, with one newline at its end.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

/// Prints to stderr, unless there is nothing to say.
pub fn note(text: &str) {
    if !text.is_empty() {
        // There is nowhere left to report this failure.
        let _ = writeln!(io::stderr().lock(), "{}", text.trim_end());
    }
}

pub fn stderr_has_color() -> bool {
    io::stderr().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
}

/// Formats rows as aligned columns, of which the last `numeric` are set to the right.
pub fn table<const N: usize>(
    rows: impl IntoIterator<Item = [String; N]>,
    numeric: usize,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index + numeric >= N {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Formats a number with thousands separators, as `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Formats a count with its noun, as `1 unit` or `2 units`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}
