//! Defines the error of everything that touches files or runs tools.

use std::path::Path;
use std::{fmt, io};

/// Why a build did not finish. Its message gives the cause and, where there is one, the remedy.
pub struct Error {
    message: String,
    bad_input: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Shortens the report of a failed compile to the line that names its cause.
    pub(crate) fn first_compiler_error(&self) -> String {
        let report = self.to_string();
        let is_cause = |line: &&str| line.contains("error:") || line.contains("error ");
        // A first line such as "nvcc failed" names no cause, and the compiler's own lines follow it.
        let mut causes = report.lines().filter(is_cause);
        causes.find(|line| !line.contains("nvcc failed")).unwrap_or(&report).trim().to_owned()
    }

    /// Makes an error for which the user's input is to blame, and not the machine or a tool.
    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Error { message: message.into(), bad_input: true }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Error { message: message.into(), bad_input: false }
    }

    #[doc(hidden)]
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

// `?` in a build script's `main` prints this form, so it has to be the readable one.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `main` has printed "Error: " already.
        formatter.write_str(self.message.strip_prefix("error: ").unwrap_or(&self.message))
    }
}

impl std::error::Error for Error {}

pub(crate) trait IoContext<T> {
    /// Turns an error into "cannot VERB PATH: CAUSE".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("cannot {verb} {}: {cause}", path.display())))
    }
}
