use std::process::ExitCode;

use clap::{Parser, Subcommand};
use kernsmith_cli::{build, generate, plan, toolchain};

/// Turns short kernel specs into small, fast CUDA libraries
#[derive(Parser)]
#[command(name = "kernsmith", version)]
#[command(after_help = "Exit status: 0 done, 1 the job failed, 2 bad input.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List what would be built; needs no toolkit
    Plan(plan::Args),
    /// Write sources and bindings; needs no toolkit
    Generate(generate::Args),
    /// Generate, compile and link the static and the shared library
    Build(build::Args),
    /// Show or install the CUDA compiler
    Toolchain(toolchain::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Plan(args) => plan::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Build(args) => build::run(args),
        Command::Toolchain(args) => toolchain::run(args),
    };
    result.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}
