//! Chooses the command that goes before nvcc.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::build::host;
use crate::error::{Error, Result};
use crate::system;
use crate::toolchain::Environment;

const OWN_VARIABLE: &str = "KERNSMITH_LAUNCHER";
const CMAKE_VARIABLE: &str = "CMAKE_CUDA_COMPILER_LAUNCHER";
const CARGO_VARIABLE: &str = "RUSTC_WRAPPER";

/// The first of these variables that names a launcher is used.
pub const VARIABLES: [&str; 3] = [OWN_VARIABLE, CMAKE_VARIABLE, CARGO_VARIABLE];

/// Earlier versions can pair the host code of one compile with the device code of another.
const OLDEST_SCCACHE: (u32, u32) = (0, 10);

pub struct Launcher {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// This variable named the launcher. It is `None` if the caller did.
    variable: Option<&'static str>,
}

/// Splits a launcher into program and arguments. `text` is a file's path, or words quoted as for a
/// shell. Blank text gives one empty word, which asks for no launcher whatever the variables say.
pub fn launcher_words(text: &OsStr) -> std::result::Result<Vec<OsString>, &'static str> {
    if Path::new(text).is_file() {
        return Ok(vec![text.to_owned()]);
    }
    let words = shlex::bytes::split(text.as_bytes()).ok_or("a quote is not closed")?;
    if words.is_empty() {
        return Ok(vec![OsString::new()]);
    }
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

impl Launcher {
    /// Uses `given`, or the launcher that the environment names if `given` is empty.
    pub fn choose(given: &[OsString]) -> Result<Option<Launcher>> {
        let (words, variable) = match given {
            [] => from_variables()?,
            _ => (given.to_vec(), None),
        };
        let Some((program, arguments)) = words.split_first().filter(|(it, _)| !it.is_empty())
        else {
            return Ok(None);
        };
        let program = host::absolute_if_path(program.into())?;
        let launcher = Launcher { program, arguments: arguments.to_vec(), variable };
        match launcher.outdated_sccache() {
            None => Ok(Some(launcher)),
            // The wrapper was set for rustc, not for nvcc, so being too old for nvcc is no error.
            Some(_) if variable == Some(CARGO_VARIABLE) => Ok(None),
            Some(version) => Err(launcher.too_old(version)),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    /// Looks at the last word, so that `env NAME=VALUE sccache` and the like count too.
    pub fn is_sccache(&self) -> bool {
        names_sccache(self.arguments.last().map_or(self.program.as_os_str(), |last| last))
    }

    /// Returns sccache's version if it is too old. Failing to run it is left for the first compile
    /// to report, since a build that compiles nothing needs no launcher.
    fn outdated_sccache(&self) -> Option<(u32, u32)> {
        let answer =
            self.is_sccache().then(|| system::run(self.command().arg("--version")))?.ok()?;
        let mut numbers = answer.strip_prefix("sccache ")?.split('.').map(|part| part.parse().ok());
        Some((numbers.next()??, numbers.next()??)).filter(|&version| version < OLDEST_SCCACHE)
    }

    pub fn check_exists(&self) -> Result<()> {
        let program = &self.program;
        if program.is_absolute() && system::is_executable(program)
            || !Environment::current().programs(program).is_empty()
        {
            return Ok(());
        }
        Err(Error::failed(format!(
            "the launcher{} is `{}`, but there is no such program\n  \
             help: install it, or build with no launcher",
            self.origin(),
            program.display()
        )))
    }

    fn origin(&self) -> String {
        self.variable.map(|name| format!(" in {name}")).unwrap_or_default()
    }

    fn too_old(&self, (major, minor): (u32, u32)) -> Error {
        let origin = self.origin();
        let (oldest_major, oldest_minor) = OLDEST_SCCACHE;
        Error::failed(format!(
            "the launcher{origin} is sccache {major}.{minor}, which can return wrong objects \
             for nvcc\n  help: install sccache {oldest_major}.{oldest_minor} or later, or \
             build with no launcher"
        ))
    }
}

fn from_variables() -> Result<(Vec<OsString>, Option<&'static str>)> {
    if let Some(text) = env::var_os(OWN_VARIABLE) {
        let words = launcher_words(&text).map_err(|cause| {
            Error::bad_input(format!("{OWN_VARIABLE} is `{}`, in which {cause}", text.display()))
        })?;
        return Ok((words, Some(OWN_VARIABLE)));
    }
    let items = cmake_list(&env::var_os(CMAKE_VARIABLE).unwrap_or_default());
    if !items.is_empty() {
        return Ok((items, Some(CMAKE_VARIABLE)));
    }
    // Other wrappers of rustc know no other compiler.
    let wrapper = env::var_os(CARGO_VARIABLE).filter(|wrapper| names_sccache(wrapper));
    Ok((wrapper.into_iter().collect(), Some(CARGO_VARIABLE)))
}

fn names_sccache(program: &OsStr) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "sccache")
}

/// Splits a CMake list: `;` separates items, `\;` is a semicolon, and empty items are dropped.
fn cmake_list(text: &OsStr) -> Vec<OsString> {
    let mut items: Vec<Vec<u8>> = Vec::new();
    for part in text.as_bytes().split(|&byte| byte == b';') {
        match items.last_mut().filter(|item| item.ends_with(b"\\")) {
            Some(item) => {
                item.pop();
                item.push(b';');
                item.extend(part);
            }
            None => items.push(part.to_vec()),
        }
    }
    items.into_iter().filter(|item| !item.is_empty()).map(OsString::from_vec).collect()
}
