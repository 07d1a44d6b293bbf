//! Builds nvcc's command line, with the launcher (such as ccache) that may go before it.

mod launcher;
mod sccache;
pub mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use self::launcher::Launcher;
pub use self::launcher::{VARIABLES, launcher_words};
use super::flags::NvccSource;
use super::host::HostTools;
use super::scratch::{HOST_COMPILER_LINK, Scratch, TOOLKIT_LINK};
use super::{Options, flags};
use crate::error::Result;

pub struct Nvcc<'a> {
    scratch: &'a Scratch,
    launcher: Option<Launcher>,
    nvcc: PathBuf,
    /// This is set if `nvcc` is a link to ccache, which then acts as a launcher.
    is_ccache: bool,
    ccbin: PathBuf,
    /// These flags go after all of the user's, so that they cannot be overridden.
    last_flags: Vec<&'static str>,
}

impl<'a> Nvcc<'a> {
    pub fn new(options: &Options<'_>, host: &HostTools, scratch: &'a Scratch) -> Result<Self> {
        variables::check()?;
        let launcher = Launcher::choose(options.launcher)?;
        // sccache's server goes on running a compiler by the path that it first saw.
        let safe_path = |program: &Path, link| match &launcher {
            Some(launcher) if launcher.is_sccache() => scratch.persistent_safe_path(program, link),
            _ => scratch.safe_path(program, link),
        };
        let nvcc = safe_path(&options.toolchain.nvcc, TOOLKIT_LINK)?;
        let ccbin = safe_path(&host.compiler, HOST_COMPILER_LINK)?;
        // Symbols can be made local, and device code measured, only in machine code.
        let mut last_flags = vec!["-Xcompiler=-fno-lto"];
        if !host.is_clang() {
            // GCC would name a system header by where its links lead today.
            last_flags.push("-Xcompiler=-fno-canonical-system-headers");
        }
        let is_ccache = fs::canonicalize(&nvcc).is_ok_and(|real| real.ends_with("ccache"));
        Ok(Nvcc { scratch, launcher, nvcc, is_ccache, ccbin, last_flags })
    }

    /// Launchers know how to cache an object, and nothing else that nvcc makes.
    pub fn without_launcher(self) -> Self {
        Nvcc { launcher: None, is_ccache: false, ..self }
    }

    /// Runs another copy of nvcc, whose path must be safe.
    pub fn at(self, nvcc: PathBuf) -> Self {
        Nvcc { nvcc, ..self }
    }

    pub fn check_launcher(&self) -> Result<()> {
        self.launcher.as_ref().map_or(Ok(()), Launcher::check_exists)
    }

    /// Under a launcher, the work may be done by a process that is not a child of this one.
    pub fn has_launcher(&self) -> bool {
        self.launcher.is_some() || self.is_ccache
    }

    /// Compiles `source` to `SOURCE.o`, and lists what it read in `SOURCE.d`, within the scratch
    /// folder. A launcher is told `preprocessed`, the digest of the preprocessor's output.
    pub fn command(
        &self,
        flags: &[String],
        source: &NvccSource<'_>,
        preprocessed: Option<&str>,
    ) -> Command {
        let (phase, source) = (source.phase(), &source.file.path);
        let mut command = if self.has_launcher() {
            self.launched(flags, source, preprocessed)
        } else {
            let mut command = self.direct(flags);
            command.args([phase, source]);
            command
        };
        command.args(["-MD", "-MF", &format!("{source}.d"), "-o", &format!("{source}.o")]);
        command
    }

    /// Only preprocesses `source`, and leaves a `.ii` file for each pass in `folder`.
    pub fn preprocessor(&self, flags: &[String], source: &str, folder: &str) -> Command {
        let mut command = self.direct(flags);
        command.args(["-M", "--keep", "--keep-dir", folder, source]);
        command
    }

    /// Returns a command that runs nvcc with `flags` in the scratch folder, without any launcher.
    pub fn direct(&self, flags: &[String]) -> Command {
        let mut command = self.in_scratch(Command::new(&self.nvcc), self.scratch.root());
        let [_, variable] = flags::VARIABLES;
        let mut appended = env::var_os(variable).unwrap_or_default();
        appended.push(format!(" {}", self.last_flags(flags).join(" ")));
        command.env(variable, appended).arg("-ccbin").arg(&self.ccbin).args(flags);
        command
    }

    fn launched(&self, flags: &[String], source: &str, preprocessed: Option<&str>) -> Command {
        let command = self.launcher.as_ref().map_or_else(
            || Command::new(&self.nvcc),
            |launcher| {
                let mut command = launcher.command();
                command.arg(&self.nvcc);
                command
            },
        );
        // A launcher's server may outlive the build, and keep its TMPDIR.
        let mut command = self.in_scratch(command, self.scratch.parent());
        // ccache does not hash these variables, and sccache does not split them as nvcc does.
        let [before, after] = flags::VARIABLES.map(|name| {
            command.env_remove(name);
            env::var(name).unwrap_or_default()
        });
        let (own, last) = (flags.iter().map(String::as_str), self.last_flags(flags));
        let mut flags: Vec<&str> =
            flags::words(&before).chain(own).chain(flags::words(&after)).collect();
        flags.extend(last);
        command.arg("-ccbin").arg(&self.ccbin).args(&flags);
        if self.launcher.as_ref().is_some_and(Launcher::is_sccache) {
            sccache::add_source(command.arg("-c"), &flags, source);
        } else {
            // Outside depend mode ccache trusts `nvcc -E`, which leaves out host-only code.
            command.env("CCACHE_DEPEND", "1").env_remove("CCACHE_NODEPEND");
            command.env("CCACHE_DIRECT", "1").env_remove("CCACHE_NODIRECT");
            // In depend mode ccache checks only the headers that it knows, and misses a new one.
            match preprocessed {
                Some(digest) => command.arg(format!("-DKERNSMITH_PREPROCESSED={digest}")),
                None => command.env("CCACHE_RECACHE", "1").env_remove("CCACHE_NORECACHE"),
            };
            command.args(["-c", source]);
        }
        command
    }

    fn last_flags(&self, flags: &[String]) -> Vec<&'static str> {
        let mut last = self.last_flags.clone();
        // nvcc puts the options that it forwards after those of `-Xcompiler`.
        if variables::forwards_unknown_options(flags) {
            last.push("-fno-lto");
        }
        last
    }

    fn in_scratch(&self, mut command: Command, temporary: &Path) -> Command {
        let root = self.scratch.root();
        command.current_dir(root).env("PWD", root).env("TMPDIR", temporary);
        // `blame` parses the host compiler's messages, so they must be in English.
        command.env("LANGUAGE", "C");
        command
    }
}
