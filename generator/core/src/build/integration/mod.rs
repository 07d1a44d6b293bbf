//! The files through which other tools find a built library.

mod commands;
mod packages;

use std::path::Path;

use kernsmith_plan::Plan;
pub use packages::describe_to_cmake;

use super::flags::Source;
use super::host::HostTools;
use crate::error::Result;
use crate::toolchain::Toolchain;

/// What is known of a build.
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub sources: &'a [Source<'a>],
    pub dir: &'a Path,
    pub toolchain: &'a Toolchain,
    pub host: &'a HostTools,
    pub has_shared_library: bool,
}

/// Every path that `files` may give, within the output folder.
pub fn paths(plan: &Plan) -> Vec<String> {
    [commands::PATH.to_owned()].into_iter().chain(packages::paths(plan)).collect()
}

/// Each holds `emit::MARKER`. One whose place is taken by a user's file is left out.
pub fn files(context: &Context<'_>) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = vec![(commands::PATH.to_owned(), commands::text(context)?)];
    // A build script has no shared library, and cargo does its linking.
    if context.has_shared_library {
        files.extend(packages::files(
            context.plan,
            context.toolchain,
            &commands::resolved(context.dir)?,
        )?);
    }
    Ok(files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect())
}
