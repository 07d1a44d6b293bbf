//! Implements `kernsmith completions`.

use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;

use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args, command: Command) -> Result<(), Failure> {
    let mut script = Vec::new();
    let mut command = for_completion(&command).version(env!("CARGO_PKG_VERSION"));
    clap_complete::generate(args.shell, &mut command, "kernsmith", &mut script);
    let mut script = String::from_utf8_lossy(&script).into_owned();
    if args.shell == Shell::Bash {
        script += include_str!("../../templates/completions/paths.bash");
    }
    Ok(output::print(&script)?)
}

/// Copies `command` with value hints, and without hidden commands, which clap_complete would offer.
fn for_completion(command: &Command) -> Command {
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set()).map(for_completion);
    Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().cloned().map(with_hint))
        .subcommands(shown)
}

/// Derives a completion hint from the value's name in `--help`, which already says its kind.
fn with_hint(argument: Arg) -> Arg {
    let name = argument.get_value_names().and_then(<[_]>::first).map(|name| name.as_str());
    let hint = match name {
        _ if !argument.get_action().takes_values() => return argument,
        Some("DIR") => ValueHint::DirPath,
        Some("CMD") => ValueHint::CommandName,
        // clap has noticed that the value is a path.
        _ if argument.get_value_hint() == ValueHint::AnyPath => ValueHint::FilePath,
        _ if argument.get_possible_values().is_empty() => ValueHint::Other,
        _ => return argument,
    };
    argument.value_hint(hint)
}
