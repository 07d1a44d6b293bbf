//! nvcc's command line, and the launcher that may go before it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use super::Options;
use super::host::{self, HostTools};
use super::scratch::{HOST_COMPILER_LINK, Scratch, TOOLKIT_LINK};
use crate::error::Result;

/// Those that name a launcher.
pub const VARIABLES: [&str; 0] = [];

pub struct Nvcc<'a> {
    scratch: &'a Scratch,
    launcher: Vec<OsString>,
    nvcc: PathBuf,
    ccbin: PathBuf,
}

impl<'a> Nvcc<'a> {
    pub fn new(options: &Options<'_>, host: &HostTools, scratch: &'a Scratch) -> Result<Self> {
        Ok(Nvcc {
            scratch,
            launcher: options.launcher.to_vec(),
            nvcc: scratch.reach(&options.toolchain.nvcc, TOOLKIT_LINK)?,
            ccbin: scratch.reach(&host.compiler, HOST_COMPILER_LINK)?,
        })
    }

    /// If so, the work may be done by a process that is not a child of this one.
    pub fn has_launcher(&self) -> bool {
        !self.launcher.is_empty()
    }

    /// Compiles `source` to `object`, and lists the files that it read in `depfile`. All three are
    /// within the scratch folder.
    pub fn command(
        &self,
        flags: &[String],
        source: &str,
        object: &str,
        depfile: &str,
    ) -> Result<Command> {
        let mut command = match self.launcher.split_first() {
            Some((launcher, arguments)) => {
                let mut command = Command::new(host::anchored(launcher.into())?);
                command.args(arguments).arg(&self.nvcc);
                command
            }
            None => Command::new(&self.nvcc),
        };
        let root = self.scratch.root();
        // A launcher's server may outlive the build, and keep its TMPDIR.
        let temporary = if self.has_launcher() { self.scratch.parent() } else { root };
        command.current_dir(root).env("PWD", root).env("TMPDIR", temporary);
        // `blame` reads the host compiler's messages.
        command.env("LANGUAGE", "C");
        command.arg("-ccbin").arg(&self.ccbin).args(flags);
        command.args(["-c", source, "-MD", "-MF", depfile, "-o", object]);
        Ok(command)
    }
}
