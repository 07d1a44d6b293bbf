//! Generates text from a model of Llama's architecture, on Kernsmith's kernels alone.

mod chat;
mod checkpoint;
mod config;
mod decoder;
mod files;
mod generate;
mod hub;
mod kernels;
mod linear;
mod measure;
mod model;
mod network;
mod sampler;
mod weights;

use clap::Parser;

/// Runs a model of Llama's architecture on the GPU.
#[derive(Parser)]
struct Arguments {
    /// A folder with config.json and safetensors, or OWNER/NAME on the Hugging Face hub.
    model: String,
    /// Use the built-in families for one token's linear layers too, which is slower.
    #[arg(long, global = true)]
    unfused: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Answers or continues a prompt.
    Generate(generate::Generate),
    /// Writes the logits that follow the given tokens.
    Logits(measure::Logits),
    /// Prints how many tokens a second are read and written, as JSON.
    Bench(measure::Bench),
}

fn main() -> anyhow::Result<()> {
    let Arguments { model, unfused, command } = Arguments::parse();
    let model = model::Model::open(&model, !unfused)?;
    match command {
        Command::Generate(command) => command.run(model),
        Command::Logits(command) => command.run(model),
        Command::Bench(command) => command.run(model),
    }
}
