//! The files through which other tools find a built library.

use std::path::Path;

use super::flags::Source;
use super::host::HostTools;
use crate::error::Result;
use crate::plan::Plan;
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
pub fn paths(_plan: &Plan) -> Vec<String> {
    vec![]
}

/// Each holds `emit::MARKER`. One whose place is taken by a user's file is left out.
pub fn files(_context: &Context<'_>) -> Result<Vec<(String, Vec<u8>)>> {
    Ok(vec![])
}
