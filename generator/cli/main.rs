use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use kernsmith_cli::{
    audit, bench, build, cache, cmake, completions, generate, init, plan, record, slim, toolchain,
    tune, verify,
};

// A large plan is mostly small strings, and the system's allocator adds half to its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Write a starter project that builds as it is
    Init(init::Args),
    /// List what would be built; needs no toolkit
    Plan(plan::Args),
    /// Write sources and bindings; needs no toolkit
    Generate(generate::Args),
    /// Generate, compile and link the static and the shared library
    Build(build::Args),
    /// Build, then check every kernel on the GPU against a reference
    Verify(verify::Args),
    /// Build, then time every kernel on the GPU beside a device copy
    Bench(bench::Args),
    /// Time the candidates on the GPU, and choose the fewest that are fast enough
    Tune(tune::Args),
    /// Explain the size of any CUDA binary, and say what to cut; needs no toolkit
    Audit(audit::Args),
    /// Run any CUDA program, and record which device code it loads
    Record(record::Args),
    /// Write a smaller copy of any CUDA binary, wheel or folder; needs no toolkit
    Slim(slim::Args),
    /// Show or clear the object cache
    Cache(cache::Args),
    /// Show or install the CUDA compiler
    Toolchain(toolchain::Args),
    /// Install the CMake package that gives `kernsmith_add_library`
    Cmake(cmake::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Init(args) => init::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Build(args) => build::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Record(args) => record::run(args),
        Command::Slim(args) => slim::run(args),
        Command::Cache(args) => cache::run(args),
        Command::Toolchain(args) => toolchain::run(args),
        Command::Cmake(args) => cmake::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    };
    result.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}
