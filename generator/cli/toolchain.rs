//! Implements `kernsmith toolchain`.

use std::path::Path;

use kernsmith::toolchain::Toolchain;
use serde_json::json;

use crate::args::ToolchainArgs;
use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    toolchain: ToolchainArgs,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install NVIDIA's nvcc, CCCL and CUTLASS with pip (about 300 MB)
    Install,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let toolchain = match args.action {
        None => args.toolchain.find()?,
        Some(Action::Install) => {
            let installed = kernsmith::toolchain::install()?;
            if let Ok(preferred) = args.toolchain.find()
                && preferred.nvcc != installed.nvcc
            {
                output::note(&format!(
                    "note: builds still use {} (from {}); set KERNSMITH_NVCC to change that",
                    preferred.nvcc.display(),
                    preferred.origin
                ));
            }
            installed
        }
    };
    show(&toolchain, args.json)
}

fn show(toolchain: &Toolchain, json: bool) -> Result<(), Failure> {
    let text = |path: &Path| path.display().to_string();
    let archs: Vec<_> = toolchain.supported_sms()?.iter().map(|sm| format!("sm_{sm}")).collect();
    let facts = [
        ("nvcc", Some(text(&toolchain.nvcc))),
        ("version", Some(toolchain.version.to_string())),
        ("origin", Some(toolchain.origin.to_owned())),
        ("include", Some(text(&toolchain.include))),
        ("lib", Some(text(&toolchain.lib))),
        ("cccl", toolchain.cccl.as_deref().map(text)),
        ("cutlass", toolchain.cutlass.as_deref().map(text)),
    ];
    if json {
        let mut object = json!({ "archs": archs });
        for (key, value) in facts {
            object[key] = json!(value);
        }
        return Ok(output::print_json(&object)?);
    }
    let facts = facts.into_iter().chain([("archs", Some(archs.join(" ")))]);
    let rows = facts.map(|(key, value)| [key.to_owned(), value.unwrap_or("not found".into())]);
    Ok(output::print(&output::table(rows, 0))?)
}
