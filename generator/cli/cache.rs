//! Implements `kernsmith cache`.

use indicatif::BinaryBytes;
use kernsmith::build::{Cache, CacheSize};
use kernsmith_spec::budget::parse_size;
use serde_json::json;

use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove the entries
    Clear {
        /// Keep this much of what was used last, such as 500MB
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        keep: Option<u64>,
    },
}

pub fn run(args: Args) -> Result<(), Failure> {
    let cache = Cache::from_environment()?;
    let removed = args.action.map(|Action::Clear { keep }| cache.trim(keep.unwrap_or(0)));
    let (removed, usage) = (removed.transpose()?, cache.usage()?);
    let folder = cache.folder.unwrap_or_default().display().to_string();
    if args.json {
        let CacheSize { entries, bytes } = usage;
        return Ok(output::print_json(&json!({
            "folder": folder,
            "entries": entries,
            "bytes": bytes,
            "limit_bytes": cache.limit,
            "removed": removed,
        }))?);
    }
    let amount = |it: CacheSize| {
        let noun = if it.entries == 1 { "entry" } else { "entries" };
        format!("{} in {} {noun}", BinaryBytes(it.bytes), output::grouped(it.entries as u64))
    };
    let limit = match cache.limit {
        0 => "0, which turns the cache off".to_owned(),
        bytes => BinaryBytes(bytes).to_string(),
    };
    let rows = [("folder", folder), ("holds", amount(usage)), ("limit", limit)].into_iter();
    let rows = rows.chain(removed.map(|removed| ("removed", amount(removed))));
    Ok(output::print(&output::table(rows.map(|(name, value)| [name.to_owned(), value]), 0))?)
}
