//! nvcc's command line, and the launcher that may go before it.

mod launcher;
mod sccache;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::launcher::Launcher;
pub use self::launcher::{VARIABLES, launcher_words};
use super::host::HostTools;
use super::scratch::{HOST_COMPILER_LINK, Scratch, TOOLKIT_LINK};
use super::{Options, flags};
use crate::error::Result;

pub struct Nvcc<'a> {
    scratch: &'a Scratch,
    launcher: Option<Launcher>,
    nvcc: PathBuf,
    ccbin: PathBuf,
}

impl<'a> Nvcc<'a> {
    pub fn new(options: &Options<'_>, host: &HostTools, scratch: &'a Scratch) -> Result<Self> {
        let launcher = Launcher::choose(options.launcher)?;
        // sccache's server goes on running a compiler by the path that it first saw.
        let reach = |program: &Path, link| match &launcher {
            Some(launcher) if launcher.is_sccache() => scratch.reach_for_good(program, link),
            _ => scratch.reach(program, link),
        };
        let nvcc = reach(&options.toolchain.nvcc, TOOLKIT_LINK)?;
        let ccbin = reach(&host.compiler, HOST_COMPILER_LINK)?;
        Ok(Nvcc { scratch, launcher, nvcc, ccbin })
    }

    /// If so, the work may be done by a process that is not a child of this one.
    pub fn has_launcher(&self) -> bool {
        self.launcher.is_some()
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
        let mut command = match &self.launcher {
            Some(launcher) => self.launched(launcher, flags, source),
            None => {
                let mut command = Command::new(&self.nvcc);
                command.arg("-ccbin").arg(&self.ccbin).args(flags).args(["-c", source]);
                command
            }
        };
        let root = self.scratch.root();
        // A launcher's server may outlive the build, and keep its TMPDIR.
        let temporary = if self.has_launcher() { self.scratch.parent() } else { root };
        command.current_dir(root).env("PWD", root).env("TMPDIR", temporary);
        // `blame` reads the host compiler's messages.
        command.env("LANGUAGE", "C");
        command.args(["-MD", "-MF", depfile, "-o", object]);
        Ok(command)
    }

    fn launched(&self, launcher: &Launcher, flags: &[String], source: &str) -> Command {
        let mut command = launcher.command();
        // ccache does not hash these variables, and sccache does not split them as nvcc does.
        let [before, after] = flags::VARIABLES.map(|name| {
            command.env_remove(name);
            env::var(name).unwrap_or_default()
        });
        let own = flags.iter().map(String::as_str);
        let flags: Vec<&str> =
            flags::words(&before).chain(own).chain(flags::words(&after)).collect();
        command.arg(&self.nvcc).arg("-ccbin").arg(&self.ccbin).args(&flags).arg("-c");
        if launcher.is_sccache() {
            sccache::add_source(&mut command, &flags, source);
        } else {
            // Otherwise ccache trusts `nvcc -E`, which leaves out the code for the host alone.
            command.env("CCACHE_DEPEND", "1").env_remove("CCACHE_NODEPEND");
            command.env("CCACHE_DIRECT", "1").env_remove("CCACHE_NODIRECT");
            command.arg(source);
        }
        command
    }
}
