//! Writes the files through which CMake, pkg-config and editors find a built library.

mod commands;
mod packages;
mod target_sources;

use std::path::Path;

use kernsmith_plan::Plan;
pub use packages::describe_to_cmake;
pub use target_sources::describe_sources_to_cmake;

use super::flags::NvccSource;
use super::host::HostTools;
use crate::error::Result;
use crate::toolchain::Toolchain;

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub sources: &'a [NvccSource<'a>],
    pub dir: &'a Path,
    pub toolchain: &'a Toolchain,
    pub host: &'a HostTools,
    pub has_both_libraries: bool,
}

/// Lists every path that `files` may return, relative to the output folder.
pub fn paths(plan: &Plan) -> Vec<String> {
    [commands::PATH.to_owned()].into_iter().chain(packages::paths(plan)).collect()
}

/// Returns each file's path and content. The content holds `emit::MARKER`, by which publishing
/// tells it from a user's file of the same name.
pub fn files(context: &Context<'_>) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = vec![(commands::PATH.to_owned(), commands::text(context)?)];
    // The packages describe both libraries.
    if context.has_both_libraries {
        let dir = commands::resolved(context.dir)?;
        files.extend(packages::files(context.plan, context.toolchain, &dir)?);
    }
    Ok(files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect())
}
