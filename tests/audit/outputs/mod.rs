//! The command's flags, and what it prints and writes.

mod browser;
mod budgets;
mod crafted;
mod hostile;
mod page;
mod text;

use std::path::Path;
use std::process::Command;

use test_support::kernsmith;

/// `kernsmith audit FILE FLAGS`, as if no terminal had set a width or asked for colour.
fn audit(file: &Path, flags: &[&str]) -> Command {
    let mut command = kernsmith();
    command.arg("audit").arg(file).args(flags).env_remove("COLUMNS").env_remove("CLICOLOR_FORCE");
    command
}
